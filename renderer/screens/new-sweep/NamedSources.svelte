<!-- Further numbers to read from an external trainer, each under a name. -->
<script lang="ts">
  import Field from '../../components/Field.svelte';
  import RemoveButton from './RemoveButton.svelte';
  import type { NamedSource } from './command-texts.ts';

  let { rows = $bindable(), noun, help }: { rows: NamedSource[]; noun: string; help: string } = $props();
</script>

{#each rows as row, at (row)}
  {const label = $derived(`${noun} ${at + 1}`)}
  {const isTwice = $derived(rows.slice(0, at).some(({ name }) => name && name.trim() === row.name.trim()))}
  <div class="row" data-row>
    <div class="fields grow">
      <Field
        {label}
        {help}
        placeholder="Its name"
        problem={isTwice ? 'Give each a name of its own.' : undefined}
        bind:value={row.name}
      />
      <Field
        label="{label}: read from"
        choices={[
          ['pattern', 'A pattern in the log'],
          ['csv', 'A column of a CSV'],
        ]}
        bind:value={row.how}
      />
      {#if row.how === 'csv'}
        <Field label="{label}: file" placeholder={'{out}/metrics.csv'} bind:value={row.text} />
        <Field label="{label}: column" bind:value={row.column} />
      {:else}
        <Field label="{label}: pattern" placeholder="name=(\S+)" bind:value={row.text} />
      {/if}
    </div>
    <div class="tools"><RemoveButton label={label.toLowerCase()} onremove={() => rows.splice(at, 1)} /></div>
  </div>
{/each}

<style>
  .row {
    align-items: start;
  }
  .tools {
    margin-top: 25px;
  }
</style>
