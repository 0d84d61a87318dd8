<!-- Presets, the common settings, and the rest folded away. -->
<script lang="ts">
  import { PRESETS } from '../../../core/train/settings/presets.ts';
  import {
    SETTING_NAMES,
    withDefaults,
    type SettingName,
    type SettingProblem,
    type Settings,
  } from '../../../core/train/settings/settings.ts';
  import Field from '../../components/Field.svelte';
  import PresetButtons from '../../components/training/PresetButtons.svelte';
  import SettingField from '../../components/training/SettingField.svelte';
  import StartsFrom from '../../components/training/StartsFrom.svelte';
  import { draft } from './draft.svelte.ts';

  let { problems, planned }: { problems: SettingProblem[]; planned: Settings | undefined } = $props();

  const COMMON: SettingName[] = [
    'arch',
    'nLayer',
    'nHead',
    'nEmbd',
    'blockSize',
    'tokenizer',
    'vocabSize',
    'steps',
    'unit',
    'batchSize',
    'optimizer',
    'lr',
    'newSchedule',
    'dropout',
  ];
  const RARE = SETTING_NAMES.filter((name) => !COMMON.includes(name));
  const effective = $derived(planned ?? withDefaults(draft.settings));
</script>

{#snippet setting(name: SettingName)}
  <SettingField form={draft} {name} {problems} {effective} />
{/snippet}

<section class="panel stack">
  <h2>Model and training</h2>
  {#if draft.initFrom}
    <StartsFrom form={draft} />
  {:else}
    <PresetButtons presets={PRESETS} form={draft} />
  {/if}
  <div class="fields">
    {#each COMMON as name (name)}{@render setting(name)}{/each}
    <Field
      label="Name"
      help="What lists call the run."
      placeholder="That of the text"
      bind:value={draft.name}
    />
  </div>
  <details>
    <summary>More settings</summary>
    <div class="fields">
      {#each RARE as name (name)}{@render setting(name)}{/each}
      <Field
        label="Encoding"
        help="For files that are not Unicode, such as windows-1251."
        placeholder="Automatic"
        bind:value={draft.encoding}
      />
      <Field
        label="Output folder"
        help="The full path at which to keep the run."
        placeholder="In the workspace"
        bind:value={draft.out}
      />
    </div>
  </details>
</section>
