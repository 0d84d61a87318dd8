<!-- The ticked runs on one chart, and the settings in which they differ. -->
<script lang="ts">
  import { PALETTE_SIZE } from '../../../core/charts/figure.ts';
  import { runTokens, totalTokens, type Curve, type RunSeries } from '../../../core/metrics/series.ts';
  import { formatList, plural } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import ExportMetrics from '../../components/training/ExportMetrics.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { METRICS } from '../../lib/words/metric-labels.ts';
  import SettingsDiff from './SettingsDiff.svelte';
  import { runList } from './run-list.svelte.ts';

  const AXES = {
    Steps: (curve: Curve) => curve.step,
    Tokens: (curve: Curve, series: RunSeries) =>
      curve.step.map((step) => totalTokens(series, step) ?? runTokens(series, step)),
    Seconds: (curve: Curve) => curve.seconds,
  };
  let metric = $state<keyof typeof METRICS>('valLoss');
  let axis = $state<keyof typeof AXES>('Steps');

  const runs = $derived(runList.compared.slice(0, PALETTE_SIZE));
  const labelOf = (run: RunRow) =>
    runs.some((other) => other.id !== run.id && other.name === run.name)
      ? `${run.name} ${run.id.slice(-4)}`
      : run.name;
  const fetched = live(
    () => runs,
    async (signal) =>
      Object.fromEntries(
        await Promise.all(
          runs.map(
            async ({ id }) => [id, await call('runs.series', { id, points: 500 }, { signal })] as const,
          ),
        ),
      ),
    400,
  );
  const lines = $derived(
    runs.flatMap((run, colour) => {
      const series = fetched.result?.[run.id];
      return series
        ? {
            label: labelOf(run),
            colour,
            x: AXES[axis](series[metric], series),
            y: series[metric].value,
            eachPoint: series[metric].eachPoint,
            sparse: metric === 'valLoss',
          }
        : [];
    }),
  );
  const mixedTokenizers = $derived.by(() => {
    const hashes = runs.map(({ id }) => fetched.result?.[id]?.tokenizerHash);
    if (new Set(hashes.filter(Boolean)).size > 1) return true;
    // Where a run has no hash yet, its settings may tell.
    const kinds = runs.map(({ task }) => `${task?.settings.tokenizer} ${task?.settings.vocabSize}`);
    return hashes.includes(null) && new Set(kinds).size > 1;
  });
  const uncounted = $derived(runs.filter(({ id }) => fetched.result?.[id]?.startTokens === null));

  const exporting = new Task<void>();
  const problem = $derived(fetched.problem ?? exporting.problem);
</script>

<section class="panel stack" aria-label="Comparison">
  <div class="row">
    <select aria-label="Metric" bind:value={metric}>
      {#each Object.entries(METRICS) as [key, { title }] (key)}<option value={key}>{title}</option>{/each}
    </select>
    <span class="muted">against</span>
    <select aria-label="Against" bind:value={axis}>
      {#each Object.keys(AXES) as name (name)}<option>{name}</option>{/each}
    </select>
    <span class="grow"></span>
    <ExportMetrics ids={runList.compared.map(({ id }) => id)} {exporting} />
    <button onclick={() => runList.ticked.clear()}>Clear</button>
  </div>
  {#if problem}<Notice {problem} />{/if}
  {#if runList.compared.length > runs.length}<Notice>
      The chart shows the first {plural(runs.length, 'run')} that you ticked. The export has them all.
    </Notice>{/if}
  {#if mixedTokenizers && (metric === 'loss' || metric === 'valLoss')}<Notice>
      These runs have different tokenizers, so their losses per token are not comparable.
    </Notice>{/if}
  {#if axis === 'Tokens' && uncounted.length > 0}<Notice>
      For {formatList(uncounted.map(labelOf), PALETTE_SIZE)}, tokens count from the run's own start: it is not
      known how many its checkpoint had trained on.
    </Notice>{/if}
  <Chart {...METRICS[metric]} xLabel={axis} height={250} {lines} />
  {#if runs.length > 1}<SettingsDiff {runs} {labelOf} />{/if}
</section>

<style>
  select {
    width: auto;
  }
</style>
