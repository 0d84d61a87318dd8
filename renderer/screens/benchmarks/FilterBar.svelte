<!-- The filters, which the charts, the rows and the summary share. -->
<script lang="ts">
  import ListFilter from '@lucide/svelte/icons/list-filter';
  import X from '@lucide/svelte/icons/x';
  import type { Snippet } from 'svelte';
  import { OPERATORS, SQL_OPERATORS } from '../../../core/benchmarks/query/operators.ts';
  import type { Filter } from '../../../core/benchmarks/query/requests.ts';
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import type { TableView } from './table-view.svelte.ts';

  let { view, record, children }: { view: TableView; record: TableRecord; children?: Snippet } = $props();

  const names = $derived(record.columns.map(({ name }) => name));
  let draft = $state<Filter>();
  const takesValue = ({ operator }: Filter) => operator in SQL_OPERATORS || operator === 'contains';
  const words = (filter: Filter) =>
    `${filter.column} ${filter.operator} ${takesValue(filter) ? filter.value : ''}`.trim();
  const suggested = live(
    () => draft?.column,
    async (signal) =>
      draft ? call('benchmarks.choices', { ...view.selection, column: draft.column }, { signal }) : [],
    0,
  );

  /** Where the value must be a number. Integers and infinity go as typed, since a double would round a long integer. */
  const typed = $derived.by(() => {
    const isNumeric = record.columns.some(({ name, type }) => name === draft?.column && type !== 'VARCHAR');
    if (!draft || !isNumeric || !(draft.operator in SQL_OPERATORS)) return {};
    return /^[+-]?(\d+|inf)$/.test(draft.value.trim()) ? {} : readTypedNumber(draft.value);
  });

  function add() {
    const filter = $state.snapshot(draft as Filter);
    view.filters = [...view.filters, { ...filter, value: String(typed.value ?? filter.value) }];
    draft = undefined;
  }
</script>

<div class="row bar">
  <select aria-label="Kind of rows" bind:value={view.kind}>
    <option value="">All kinds of rows</option>
    <option value="repetitions">Repetitions</option>
    <option value="aggregates">Aggregates</option>
    <option value="failed">Failed runs</option>
  </select>
  {#each view.filters as filter, index (index)}
    <button
      class="chip"
      aria-label="Remove the filter {words(filter)}"
      onclick={() => (view.filters = view.filters.toSpliced(index, 1))}
    >
      <span class="truncate">{words(filter)}</span><X size={13} />
    </button>
  {/each}
  <button
    onclick={() =>
      (draft = { column: names.includes('gpu_name') ? 'gpu_name' : names[0], operator: 'is', value: '' })}
  >
    <ListFilter size={15} />Filter
  </button>
  <span class="grow"></span>
  {@render children?.()}
</div>
{#if draft}
  <Dialog
    title="Only rows where"
    confirm="Apply"
    disabled={takesValue(draft) && (draft.value === '' || typed.problem !== undefined)}
    onconfirm={add}
    onclose={() => (draft = undefined)}
  >
    <Field label="Column" choices={names} bind:value={draft.column} />
    <Field label="Operator" choices={[...OPERATORS]} bind:value={draft.operator} />
    {#if takesValue(draft)}<Field
        label="Value"
        suggestions={suggested.result}
        problem={typed.problem}
        bind:value={draft.value}
      />{/if}
  </Dialog>
{/if}

<style>
  .bar {
    flex-wrap: wrap;
  }
  select {
    width: auto;
  }
  .chip {
    max-width: 320px;
    border-color: transparent;
    background: var(--accent-wash);
    color: var(--accent);
  }
</style>
