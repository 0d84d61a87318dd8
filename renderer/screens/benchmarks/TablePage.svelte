<!-- The tabs of one table. The page is made anew whenever the table is updated. -->
<script lang="ts">
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import { plural } from '../../../core/system/units.ts';
  import Tabs from '../../components/Tabs.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import ChartsTab from './ChartsTab.svelte';
  import FilesTab from './FilesTab.svelte';
  import RowsTab from './RowsTab.svelte';
  import SqlTab from './SqlTab.svelte';
  import SummaryTab from './SummaryTab.svelte';
  import type { TableView } from './table-view.svelte.ts';

  let { record, tab, view }: { record: TableRecord; tab: string; view: TableView } = $props();

  const problems = $derived(record.sources.reduce((sum, source) => sum + source.problems, 0));
  const tabs = $derived({
    charts: 'Charts',
    rows: 'Rows',
    summary: 'Summary',
    sql: 'SQL',
    files: problems > 0 ? `Files: ${plural(problems, 'problem')}` : 'Files',
  });
  const needsFilled = $derived(tab === 'rows' || tab === 'summary');
  // It waits for the rows' own query, which the user is waiting for. A bad filter is reported there.
  const filling = live(
    () => [view.selection, needsFilled],
    async (signal) => {
      if (!needsFilled) return [];
      if (view.filters.length > 0) await new Promise((resolve) => setTimeout(resolve, 250));
      return call('benchmarks.filled', view.selection, { signal });
    },
    0,
  );
  const filled = $derived(filling.result?.length ? filling.result : record.columns.map(({ name }) => name));
</script>

<Tabs label="Views" {tabs} current={tab} routeOf={(name) => routes.table(record.name, name)} />
{#if tab === 'rows'}
  <RowsTab {view} {record} {filled} />
{:else if tab === 'summary'}
  <SummaryTab {view} {record} {filled} />
{:else if tab === 'sql'}
  <SqlTab {view} />
{:else if tab === 'files'}
  <FilesTab {record} {problems} />
{:else}
  <ChartsTab {view} {record} />
{/if}
