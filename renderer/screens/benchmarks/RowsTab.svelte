<!-- A table's rows, with the columns that the user has chosen. -->
<script lang="ts">
  import Columns from '@lucide/svelte/icons/columns-3';
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import { formatInteger, plural } from '../../../core/system/units.ts';
  import ColumnsDialog from './ColumnsDialog.svelte';
  import ExportButton from './ExportButton.svelte';
  import FilterBar from './FilterBar.svelte';
  import PagedGrid from './PagedGrid.svelte';
  import type { TableView } from './table-view.svelte.ts';

  let { view, record, filled }: { view: TableView; record: TableRecord; filled: string[] } = $props();

  /** Unless the user ticks more. */
  const MOST_COLUMNS = 80;
  /** What one reads first, ahead of the table's own order. */
  const FRONT =
    /^(machine|gpu_name|workload|model|run_name|params|budget|val_loss|best_val|test_case|concurrency|batch_size|common_(?!concurrency)\w+(?<!_from))$/;
  const names = $derived(
    record.columns.map(({ name }) => name).sort((a, b) => Number(FRONT.test(b)) - Number(FRONT.test(a))),
  );
  const byDefault = $derived(new Set(names.filter((name) => filled.includes(name)).slice(0, MOST_COLUMNS)));
  const columns = $derived(
    names.filter((name) => (Object.hasOwn(view.shown, name) ? view.shown[name] : byDefault.has(name))),
  );
  const query = $derived({
    ...view.selection,
    columns: columns.length > 0 ? columns : ['source_file'],
    sort: view.sort,
  });
  let total = $state<number>();
  let choosing = $state(false);
</script>

<FilterBar {view} {record}>
  {#if total !== undefined}<span class="muted figures" data-testid="rows">{plural(total, 'row')}</span>{/if}
  <button onclick={() => (choosing = true)}>
    <Columns size={15} />{formatInteger(columns.length)} of {plural(names.length, 'column')}
  </button>
  <ExportButton what={query} />
</FilterBar>
<PagedGrid label="Rows" {query} onsort={(sort) => (view.sort = sort)} bind:total />
{#if choosing}
  <ColumnsDialog
    title="Columns"
    {names}
    filled={names.filter((name) => filled.includes(name))}
    ticked={columns}
    ontick={(changed, isTicked) =>
      (view.shown = { ...view.shown, ...Object.fromEntries(changed.map((name) => [name, isTicked])) })}
    onclose={() => (choosing = false)}
  />
{/if}
