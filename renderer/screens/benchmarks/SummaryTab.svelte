<!-- Statistics of one metric for each group of rows. -->
<script lang="ts">
  import { columnLabel } from '../../../core/benchmarks/query/figures.ts';
  import { numberFormatColumns } from '../../../core/benchmarks/query/number-formats.ts';
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import ColumnsDialog from './ColumnsDialog.svelte';
  import ExportButton from './ExportButton.svelte';
  import FilterBar from './FilterBar.svelte';
  import LocalGrid from './LocalGrid.svelte';
  import type { TableView } from './table-view.svelte.ts';

  let { view, record, filled }: { view: TableView; record: TableRecord; filled: string[] } = $props();

  const USUAL_GROUPS = ['model', 'gpu_name', 'test_case', 'common_concurrency', 'batch_size'];
  const USUAL_METRICS = ['common_tokens_per_s', 'common_items_per_s', 'common_latency_ms', 'common_ttft_ms'];
  const isFilled = (name: string) => filled.includes(name);
  const numbers = $derived(record.columns.flatMap(({ name, type }) => (type === 'VARCHAR' ? [] : name)));
  const metrics = $derived([...new Set([...USUAL_METRICS, ...numbers])].filter(isFilled));
  const metric = $derived(metrics.find((name) => name === view.metric) ?? metrics.at(0));
  const groups = $derived(
    view.groups ?? [...USUAL_GROUPS, ...numberFormatColumns(record.columns)].filter(isFilled),
  );
  const query = $derived(
    metric === undefined ? undefined : { ...view.selection, groups, metric, mix: view.mix },
  );
  const summary = live(
    () => query,
    async (signal) => query && call('benchmarks.summary', query, { signal }),
    0,
  );
  let choosing = $state(false);
</script>

<FilterBar {view} {record}>
  {#if query}<ExportButton what={query} />{/if}
</FilterBar>
<div class="row">
  <select aria-label="Metric" bind:value={() => metric, (name) => (view.metric = name)}>
    {#each metrics as name (name)}<option value={name}>{columnLabel(name)}</option>{/each}
  </select>
  <button class="groups" onclick={() => (choosing = true)}>
    <span class="truncate">Group by {groups.join(', ') || '…'}</span>
  </button>
  <label class="row mix">
    <input type="checkbox" bind:checked={view.mix} />Pool row kinds and metric families
  </label>
</div>
{#if summary.problem}<Notice problem={summary.problem} />{:else if summary.result}<LocalGrid
    label="Summary"
    {...summary.result}
  />{:else if !query}<p class="muted">No rows.</p>{/if}
{#if choosing}
  <ColumnsDialog
    title="Group by"
    names={record.columns.map(({ name }) => name)}
    {filled}
    ticked={groups}
    ontick={(changed, isTicked) =>
      (view.groups = [...groups.filter((name) => !changed.includes(name)), ...(isTicked ? changed : [])])}
    onclose={() => (choosing = false)}
  />
{/if}

<style>
  select {
    flex: none;
    width: 210px;
  }
  .groups {
    flex: 0 1 auto;
    min-width: 0;
  }
  .mix {
    flex: none;
  }
</style>
