<!-- The budgets, what they are crossed with, and the settings that all trunks share. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { SWEEP_HELP, withSweepDefaults } from '../../../core/sweep/design/shared-settings.ts';
  import { SWEEP_PRESETS } from '../../../core/sweep/design/presets.ts';
  import {
    SETTING_NAMES,
    settingProblems,
    withDefaults,
    type SettingName,
    type Settings,
  } from '../../../core/train/settings/settings.ts';
  import Field from '../../components/Field.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import PresetButtons from '../../components/training/PresetButtons.svelte';
  import SettingField from '../../components/training/SettingField.svelte';
  import CheckpointChoice from './CheckpointChoice.svelte';
  import type { List } from './grid-texts.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft, inherited }: { draft: SweepDraft; inherited?: Settings } = $props();
  const COMMON: SettingName[] = [
    'decayRatio',
    'minDecay',
    'decayType',
    'warmup',
    'newSchedule',
    'arch',
    'optimizer',
    'batchSize',
    'blockSize',
  ];
  const RARE = SETTING_NAMES.filter((name) => !COMMON.includes(name) && name !== 'unit');
  const help: Partial<Record<SettingName, string>> = $derived({
    ...SWEEP_HELP,
    warmup: draft.own ? undefined : 'In the budgets’ unit. No branch may fall inside it.',
  });
  const rateHelp = $derived(
    draft.variants.recipe.some(({ settings }) => settings.some(({ name }) => name === 'lr'))
      ? 'For a recipe that has no rate of its own.'
      : draft.branchesOff
        ? 'Where each decay starts.'
        : 'Each size is trained at each rate.',
  );
  const lowest = $derived(Math.min(...(draft.parsed.rates.value ?? [withDefaults({}).lr])));
  const problems = $derived(settingProblems({ ...draft.settings, lr: lowest > 0 ? lowest : undefined }));
  const effective = $derived(inherited ?? withDefaults(withSweepDefaults(draft.settings, !draft.own)));

  // These two change what Start does, so they are not folded away while they are set.
  const isOpen = untrack(() => Boolean(draft.out || draft.only));

  function problemOf(list: List) {
    const { problem } = draft.parsed[list];
    return problem && `${problem.message} ${problem.hint}`;
  }
</script>

{#snippet setting(name: SettingName)}
  <SettingField form={draft} {name} {problems} {effective} help={help[name]} />
{/snippet}

{#snippet list(name: List, label: string, line: string, placeholder?: string)}
  {#if draft.isListUsed(name)}
    <Field {label} help={line} {placeholder} problem={problemOf(name)} bind:value={draft.lists[name]} />
  {:else}
    <Field
      {label}
      help={name === 'sizes' ? 'Fixed by the checkpoint.' : 'Varied under “Compare”.'}
      value=""
      disabled
    />
  {/if}
{/snippet}

<section class="panel stack">
  <div class="row">
    <h2 class="grow">Budgets and models</h2>
    {#if draft.own && !draft.initFrom}
      <PickButton
        kind="folder"
        label="Use a checkpoint"
        onpick={([folder]) => draft.chooseCheckpoint(folder)}
      />
    {/if}
  </div>
  {#if !draft.own}
    <!-- Its preset is with its command. -->
  {:else if draft.initFrom}
    <CheckpointChoice {draft} />
  {:else}
    <PresetButtons presets={SWEEP_PRESETS} form={draft} />
  {/if}
  <div class="fields lists">
    {@render list(
      'budgets',
      'Budgets',
      `${draft.branchesOff ? 'The lengths of the decays' : 'Total lengths, decay included'}. 2k is 2000.`,
    )}
    {@render setting('unit')}
    {@render list(
      'sizes',
      'Model sizes',
      'Each as hidden-depth-heads. The full scaling law needs three.',
      '128-4-4',
    )}
    {@render list(
      'rates',
      'Learning rates',
      rateHelp,
      draft.branchesOff ? 'The run’s, at that step' : '3e-4',
    )}
  </div>
  <div class="fields">
    {#each COMMON as name (name)}{@render setting(name)}{/each}
    {@render list(
      'seeds',
      'Seeds',
      'Several give a mean and its spread.',
      draft.own && draft.initFrom ? 'The checkpoint’s' : '1337',
    )}
    <Field
      label="Name"
      help="What lists call the sweep."
      placeholder={draft.edited?.name ?? (draft.own ? 'That of the text' : 'sweep')}
      bind:value={draft.name}
    />
  </div>
  <details open={isOpen}>
    <summary>More settings</summary>
    <div class="fields">
      {#each RARE as name (name)}{@render setting(name)}{/each}
      {#if draft.own}
        <Field
          label="Encoding"
          help="For files that are not Unicode."
          placeholder="Automatic"
          bind:value={draft.encoding}
        />
      {/if}
      <Field
        label="Output folder"
        help="A full path. A sweep that is there is added to."
        placeholder="In the workspace"
        bind:value={draft.out}
      />
      <Field
        label="What to run"
        help="The decays alone need a trunk that exists."
        choices={[
          ['', 'Trunk and decays'],
          ['trunk', 'Trunk only'],
          ['decay', 'Decays only'],
        ]}
        bind:value={draft.only}
      />
    </div>
  </details>
</section>

<style>
  .lists {
    grid-template-columns: minmax(0, 3fr) minmax(0, 2fr);
  }
</style>
