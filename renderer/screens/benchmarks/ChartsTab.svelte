<!-- The charts of one experiment: a ranking, a trend, and throughput against latency. -->
<script lang="ts">
  import type { Experiment } from '../../../core/benchmarks/query/comparison.ts';
  import {
    columnLabel,
    MAX_SERIES,
    rankedSeries,
    ranking,
    tradeoffFigure,
    trendFigure,
  } from '../../../core/benchmarks/query/figures.ts';
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import { formatInteger, plural } from '../../../core/system/units.ts';
  import Field from '../../components/Field.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import FilterBar from './FilterBar.svelte';
  import RankingChart from './RankingChart.svelte';
  import type { TableView } from './table-view.svelte.ts';

  let { view, record }: { view: TableView; record: TableRecord } = $props();

  const comparing = live(
    () => [view.selection, view.charted],
    (signal) => call('benchmarks.comparison', { ...view.selection, ...view.charted }, { signal }),
    0,
  );
  const idOf = ({ key, kind }: Experiment) => JSON.stringify({ key, kind });
  const labelled = (names: string[]) => names.map((name): [string, string] => [name, columnLabel(name)]);

  function describe({ key: [workload, family, model], kind, gpus, rows }: Experiment): string {
    // The lab's serving families only repeat the kind of rows.
    const parts = [
      workload === 'unknown' ? null : workload,
      family?.startsWith('serving_') ? null : family,
      model,
    ];
    return `${[...new Set(parts)].filter(Boolean).join(', ') || family}: ${formatInteger(rows)} ${rows === 1 ? kind.replace(/s$/, '') : kind}${gpus ? ` on ${plural(gpus, 'GPU')}` : ''}`;
  }
</script>

<FilterBar {view} {record} />
{#if comparing.problem}
  <Notice problem={comparing.problem} />
{:else if comparing.result}
  {const found = $derived(comparing.result)}
  {const series = $derived(rankedSeries(found).length)}
  <div class="choices">
    <Field
      label="Experiment"
      choices={found.experiments.map((each) => [idOf(each), describe(each)])}
      bind:value={
        () => idOf(found.experiment), (id) => (view.charted = { experiment: JSON.parse(id) as Experiment })
      }
    />
    <Field
      label="Metric"
      choices={labelled(found.metrics)}
      bind:value={
        () => found.metric, (metric) => (view.charted = { ...view.charted, metric, best: undefined })
      }
    />
    <Field
      label="Best"
      choices={[
        ['highest', 'Highest'],
        ['lowest', 'Lowest'],
      ]}
      bind:value={
        () => found.best, (best) => (view.charted = { ...view.charted, metric: found.metric, best })
      }
    />
    <Field
      label="X axis"
      choices={[...(found.axis === null ? [['', 'None'] as [string, string]] : []), ...labelled(found.axes)]}
      bind:value={() => found.axis ?? '', (axis) => (view.charted = { ...view.charted, axis })}
    />
  </div>
  <Notes
    notes={[
      ...(series > MAX_SERIES
        ? [`These are the best ${MAX_SERIES} of ${formatInteger(series)} series. A filter shows others.`]
        : []),
      ...(found.isCut
        ? ['There are too many points to chart them all. Add a filter, or chart against a setting.']
        : []),
    ]}
  />
  <div class="panel"><RankingChart ranking={ranking(found)} /></div>
  <div class="pair">
    {#each [trendFigure(found), tradeoffFigure(found)].filter((figure) => figure !== null) as figure (figure.title + figure.yLabel + figure.logX)}
      <div class="panel"><Chart {...figure} height={240} /></div>
    {/each}
  </div>
{:else if comparing.result === null}
  <p class="muted">
    No rows are left to chart. Failed runs are charted only when you choose them as the kind of rows.
  </p>
{/if}

<style>
  .choices {
    display: grid;
    grid-template-columns: minmax(0, 2.4fr) minmax(0, 1.1fr) 104px minmax(0, 1.1fr);
    gap: var(--space-4);
  }
</style>
