<!-- The budgets, what they are crossed with, and the settings that all trunks share. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { SWEEP_HELP, withSweepDefaults } from '../../../core/sweep/design/design.ts';
  import { SWEEP_PRESETS } from '../../../core/sweep/design/presets.ts';
  import {
    SETTING_NAMES,
    settingProblems,
    withDefaults,
    type SettingName,
  } from '../../../core/train/settings/settings.ts';
  import Field from '../../components/Field.svelte';
  import PresetButtons from '../../components/training/PresetButtons.svelte';
  import SettingField from '../../components/training/SettingField.svelte';
  import StartsFrom from '../../components/training/StartsFrom.svelte';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft }: { draft: SweepDraft } = $props();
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
  const lowest = $derived(Math.min(...(draft.parsed.rates.value ?? [withDefaults({}).lr])));
  const problems = $derived(settingProblems({ ...draft.settings, lr: lowest > 0 ? lowest : undefined }));
  const effective = $derived(withDefaults(withSweepDefaults(draft.settings, !draft.own)));

  // These two change what Start does, so they are not folded away while they are set.
  const isOpen = untrack(() => Boolean(draft.out || draft.only));

  function problemOf(list: keyof typeof draft.parsed) {
    const { problem } = draft.parsed[list];
    return problem && `${problem.message} ${problem.hint}`;
  }
</script>

{#snippet setting(name: SettingName)}
  <SettingField form={draft} {name} {problems} {effective} help={help[name]} />
{/snippet}

<section class="panel stack">
  <h2>Budgets and models</h2>
  {#if !draft.own}
    <!-- Its preset is with its command. -->
  {:else if draft.initFrom}
    <StartsFrom form={draft} />
  {:else}
    <PresetButtons presets={SWEEP_PRESETS} form={draft} />
  {/if}
  <div class="fields lists">
    <Field
      label="Budgets"
      help="Total lengths, decay included. 2k is 2000."
      problem={problemOf('budgets')}
      bind:value={draft.lists.budgets}
    />
    {@render setting('unit')}
    <Field
      label="Model sizes"
      help="Each as hidden-depth-heads. The full scaling law needs three."
      placeholder="128-4-4"
      problem={problemOf('sizes')}
      bind:value={draft.lists.sizes}
    />
    <Field
      label="Learning rates"
      help="Each size is trained at each rate."
      placeholder="3e-4"
      problem={problemOf('rates')}
      bind:value={draft.lists.rates}
    />
  </div>
  <div class="fields">
    {#each COMMON as name (name)}{@render setting(name)}{/each}
    <Field
      label="Seeds"
      help="Several give a mean and its spread."
      placeholder="1337"
      problem={problemOf('seeds')}
      bind:value={draft.lists.seeds}
    />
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
        label="Stages"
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
