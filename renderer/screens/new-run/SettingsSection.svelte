<!-- Presets, the common settings, and the rest folded away. -->
<script lang="ts">
  import { PRESETS } from '../../../core/train/presets.ts';
  import {
    FIELDS,
    SETTING_NAMES,
    withDefaults,
    type SettingName,
    type SettingProblem,
    type Settings,
  } from '../../../core/train/settings.ts';
  import Field from '../../components/Field.svelte';
  import { draft } from './draft.svelte.ts';

  let { problems, planned }: { problems: SettingProblem[]; planned: Settings | undefined } = $props();

  const COMMON: SettingName[] = [
    'nLayer',
    'nHead',
    'nEmbd',
    'blockSize',
    'tokenizer',
    'vocabSize',
    'steps',
    'unit',
    'batchSize',
    'lr',
    'dropout',
  ];
  const RARE = SETTING_NAMES.filter((name) => !COMMON.includes(name));
  const effective = $derived(planned ?? withDefaults(draft.settings));
</script>

{#snippet setting(name: SettingName)}
  {const { label, help, choices } = $derived(FIELDS[name])}
  {#if !draft.applies(name)}
    <!-- Left out until the choice that it belongs to is made. -->
  {:else if draft.isInherited(name)}
    <Field {label} help="Fixed by the checkpoint." value={String(planned?.[name] ?? '')} disabled />
  {:else}
    <Field
      {label}
      {help}
      choices={choices?.map(String)}
      placeholder={String(effective[name])}
      problem={problems.find((problem) => problem.name === name)?.hint}
      bind:value={draft.texts[name]}
    />
  {/if}
{/snippet}

<section class="panel stack">
  <h2>Model and training</h2>
  {#if draft.initFrom}
    <div class="row sunken">
      <p class="grow truncate" title={draft.initFrom}>Starts from {draft.initFrom}</p>
      <button type="button" class="quiet" onclick={() => (draft.initFrom = '')}>Start from scratch</button>
    </div>
  {:else}
    <div class="presets" role="group" aria-label="Presets">
      {#each PRESETS as preset (preset.id)}
        <button type="button" aria-pressed={draft.matches(preset)} onclick={() => draft.usePreset(preset)}>
          {preset.name}
          <span class="muted small">{preset.description}</span>
        </button>
      {/each}
    </div>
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
        label="Run folder"
        help="The full path at which to keep the run."
        placeholder="In the workspace"
        bind:value={draft.out}
      />
    </div>
  </details>
</section>

<style>
  .presets {
    display: grid;
    grid-template-columns: repeat(4, minmax(0, 1fr));
    gap: var(--space-2);
  }
  .presets button {
    flex-direction: column;
    align-items: start;
    justify-content: start;
    gap: 2px;
    height: auto;
    padding: var(--space-2) 10px;
    font-weight: 580;
    text-align: left;
    white-space: normal;
  }
  .presets span {
    font-weight: 400;
    line-height: 1.35;
  }
  .presets button[aria-pressed='true'] {
    border-color: var(--accent);
    background: var(--accent-wash);
    box-shadow: inset 0 0 0 1px var(--accent);
  }
  .fields {
    display: grid;
    grid-template-columns: repeat(auto-fill, minmax(160px, 1fr));
    gap: var(--space-3) var(--space-4);
    margin-top: var(--space-1);
  }
  details .fields {
    margin-top: var(--space-3);
  }
</style>
