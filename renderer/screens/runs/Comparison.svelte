<!-- The ticked runs on one chart, and the settings in which they differ. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { PALETTE_SIZE } from '../../../core/charts/figure.ts';
  import type { Curve, RunSeries } from '../../../core/metrics/series.ts';
  import { plural } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { saveCsv } from '../../lib/save-file.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { METRICS } from '../../lib/words/metric-labels.ts';
  import SettingsDiff from './SettingsDiff.svelte';
  import { runList } from './run-list.svelte.ts';

  const AXES = {
    Steps: (curve: Curve) => curve.step,
    Tokens: (curve: Curve, { tokensPerStep }: RunSeries) => curve.step.map((step) => step * tokensPerStep),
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
            sparse: metric === 'valLoss',
          }
        : [];
    }),
  );
  const mixedTokens = $derived(
    runs.some(
      ({ task }) =>
        task?.settings.tokenizer !== runs[0].task?.settings.tokenizer ||
        task?.settings.vocabSize !== runs[0].task?.settings.vocabSize,
    ),
  );

  const exporting = new Task<void>();
  const problem = $derived(fetched.problem ?? exporting.problem);
  const exportMetrics = () =>
    exporting.run(async (context) =>
      saveCsv(
        'metrics',
        await call('runs.metricsCsv', { ids: runList.compared.map(({ id }) => id) }, context),
      ),
    );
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
    <button disabled={exporting.busy} onclick={exportMetrics}><Download size={14} />Export metrics</button>
    <button onclick={() => runList.ticked.clear()}>Clear</button>
  </div>
  {#if problem}<Notice {problem} />{/if}
  {#if runList.compared.length > runs.length}<Notice>
      The chart shows the first {plural(runs.length, 'run')} that you ticked. The export has them all.
    </Notice>{/if}
  {#if mixedTokens && (metric === 'loss' || metric === 'valLoss')}<Notice>
      These runs have different tokenizers, so their losses per token are not comparable.
    </Notice>{/if}
  <Chart {...METRICS[metric]} xLabel={axis} height={250} {lines} />
  {#if runs.length > 1}<SettingsDiff {runs} {labelOf} />{/if}
</section>

<style>
  select {
    width: auto;
  }
</style>
