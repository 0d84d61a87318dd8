<!-- Further numbers to read from an external trainer, each under a name. -->
<script lang="ts">
  import Field from '../../components/Field.svelte';
  import RemoveButton from './RemoveButton.svelte';
  import SourceFields from './SourceFields.svelte';
  import { READ_FROM, type NamedSource } from './command-texts.ts';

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
      <Field label="{label}: read from" choices={READ_FROM} bind:value={row.how} />
      <SourceFields {label} series="eval/name" pattern="name=(\S+)" bind:source={rows[at]} />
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
