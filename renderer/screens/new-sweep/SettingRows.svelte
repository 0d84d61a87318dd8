<!-- The settings in which a recipe, a decay or a stage differs from the rest of the form. -->
<script lang="ts">
  import { sort } from 'd3-array';
  import {
    FIELDS,
    isSwitch,
    type SettingName,
    type Settings,
  } from '../../../core/train/settings/settings.ts';
  import AddButton from './AddButton.svelte';
  import RemoveButton from './RemoveButton.svelte';
  import { settingText, type ReadChange, type SettingRow } from './change-texts.ts';

  interface Props {
    rows: SettingRow[];
    owner: string;
    /** In the order in which new rows take them. */
    allowed: SettingName[];
    /** What a new row starts from. */
    shared: Settings;
    problems: ReadChange['problems'];
  }
  let { rows = $bindable(), owner, allowed, shared, problems }: Props = $props();
  const id = $props.id();

  const unused = $derived(allowed.filter((name) => !rows.some((row) => row.name === name)));
  const rowFor = (name: SettingName) => ({
    name,
    text: Number.isNaN(shared[name]) ? '' : settingText(shared[name]),
  });
  const choicesOf = (name: SettingName) =>
    isSwitch(FIELDS[name]) ? ['true', 'false'] : !FIELDS[name].takesPath && FIELDS[name].choices?.map(String);
</script>

<div class="stack settings" data-list>
  {#each rows as row, at (row)}
    {const { label, help } = $derived(FIELDS[row.name])}
    {const problem = $derived(problems[`setting ${at}`]?.hint)}
    {const choices = $derived(choicesOf(row.name))}
    {const shown = $derived({
      'aria-label': `${label} of ${owner}`,
      'aria-invalid': problem !== undefined,
      'aria-describedby': `${id}-${at}`,
      title: help,
    })}
    <div class="setting" data-row>
      <select
        aria-label="Setting {at + 1} of {owner}"
        bind:value={() => row.name, (name) => Object.assign(row, rowFor(name))}
      >
        {#each sort([row.name, ...unused], (name) => FIELDS[name].label) as name (name)}
          <option value={name}>{FIELDS[name].label}</option>
        {/each}
      </select>
      {#if choices}
        <select {...shown} bind:value={row.text}>
          {#each choices as choice (choice)}<option>{choice}</option>{/each}
        </select>
      {:else}
        <input {...shown} class="figures" autocomplete="off" spellcheck="false" bind:value={row.text} />
      {/if}
      <RemoveButton label="{label} of {owner}" onremove={() => rows.splice(at, 1)} />
      <p id="{id}-{at}" class={['small', { unseen: !problem }]}>{problem ?? help}</p>
    </div>
  {/each}
  {#if unused.length > 0}
    <div data-adds>
      <AddButton quiet label="Change a setting" onadd={() => rows.push(rowFor(unused[0]))} />
    </div>
  {/if}
</div>

<style>
  .settings {
    gap: var(--space-1);
  }
  .setting {
    position: relative;
    display: grid;
    grid-template-columns: minmax(0, 1fr) minmax(0, 1fr) auto;
    align-items: center;
    gap: 2px var(--space-2);
  }
  p {
    grid-column: 1 / -1;
    color: var(--bad);
  }
</style>
