<!-- The values that a row must have to be fitted. All must hold, as with `--where`. -->
<script lang="ts">
  import Plus from '@lucide/svelte/icons/plus';
  import X from '@lucide/svelte/icons/x';
  import { tick } from 'svelte';
  import Field from '../../components/Field.svelte';

  interface Props {
    filters: { column: string; value: string }[];
    fields: string[];
  }
  let { filters = $bindable(), fields }: Props = $props();
  let list: HTMLElement;

  async function change(next: Props['filters']) {
    filters = next.length > 0 ? next : [{ column: '', value: '' }];
    await tick();
    [...list.querySelectorAll('select')].at(-1)?.focus();
  }
</script>

<div class="stack" bind:this={list}>
  {#each filters as filter, index (filter)}
    <div class="filter" role="group" aria-label="Filter {index + 1}">
      <Field
        label={index === 0 ? 'Only rows where' : 'And where'}
        choices={[['', index === 0 ? 'All rows' : 'Choose a column'], ...fields]}
        bind:value={filter.column}
      />
      <Field label="Has the value" disabled={!filter.column} bind:value={filter.value} />
      <div class="row actions">
        {#if filters.length > 1 || filter.column}
          <button
            class="quiet"
            aria-label="Remove filter {index + 1}"
            title="Remove"
            onclick={() => change(filters.toSpliced(index, 1))}
          >
            <X size={14} />
          </button>
        {/if}
        {#if index === filters.length - 1}
          <button disabled={!filter.column} onclick={() => change([...filters, { column: '', value: '' }])}>
            <Plus size={14} />Add a filter
          </button>
        {/if}
      </div>
    </div>
  {/each}
</div>

<style>
  .filter {
    display: grid;
    grid-template-columns: repeat(5, minmax(0, 1fr));
    gap: var(--space-4);
    align-items: start;
  }
  .actions {
    grid-column: span 3;
    /* Level with the inputs, under the fields' labels. */
    margin-top: calc(1lh + var(--space-1));
  }
</style>
