<!-- A run's figures, curves, samples and files, kept up to date while it trains. -->
<script lang="ts">
  import type { Curve } from '../../../core/metrics/series.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import type { TrainTask } from '../../../core/train/run/files.ts';
  import { trainCommand } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import CopyButton from '../../components/CopyButton.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import ExportMetrics from '../../components/training/ExportMetrics.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { METRICS } from '../../lib/words/metric-labels.ts';
  import Checkpoints from './Checkpoints.svelte';
  import RunFigures from './RunFigures.svelte';
  import RunLog from './RunLog.svelte';
  import Samples from './Samples.svelte';
  import JobSeries from './series/JobSeries.svelte';

  let { run, task }: { run: RunRow; task: TrainTask } = $props();
  const { id } = $derived(run);

  const SMALL_CHARTS = [
    { metric: 'learningRate', label: 'Learning rate', colour: 2 },
    { metric: 'gradientNorm', label: 'Norm', colour: 3 },
    { metric: 'tokensPerSecond', label: 'Tokens/s', colour: 5 },
  ] as const;

  const series = live(
    () => run,
    (signal) => call('runs.series', { id, points: 1000 }, { signal }),
  );
  const detail = live(
    () => run,
    (signal) => call('runs.detail', { id }, { signal }),
  );
  const curves = $derived(series.result);
  const exporting = new Task<void>();
  const problem = $derived(series.problem ?? detail.problem ?? exporting.problem);
  const line = (label: string, colour: number, curve: Curve | undefined) => ({
    label,
    colour,
    x: curve?.step ?? [],
    y: curve?.value ?? [],
    eachPoint: curve?.eachPoint,
  });
  const bySource = $derived(
    (curves?.valBySource ?? []).map(({ name, curve }, at) => ({
      ...line(name, 2 + at, curve),
      sparse: true,
      look: 'dashed' as const,
    })),
  );
</script>

{#if problem}<Notice {problem} />{/if}
<Notes notes={detail.result?.notes ?? []} />
<RunFigures {run} {task} />
<div class="grid">
  <div class="panel wide">
    <Chart
      title="Loss"
      xLabel="Step"
      yLabel={METRICS.loss.yLabel}
      height={270}
      lines={[
        line('Training', 0, curves?.loss),
        { ...line('Validation', 1, curves?.valLoss), sparse: true },
        ...bySource,
      ]}
    />
  </div>
  <Samples samples={curves?.samples ?? []} />
  {#each SMALL_CHARTS as { metric, label, colour } (metric)}
    <div class="panel">
      <Chart
        compact
        {...METRICS[metric]}
        xLabel="Step"
        height={130}
        lines={[line(label, colour, curves?.[metric])]}
      />
    </div>
  {/each}
</div>
<!-- One sidecar reads both, and the charts above come first. -->
{#if curves}<JobSeries {run} />{/if}
<div class="grid">
  <div class="wide"><RunLog {id} attempt={run.attempt} ofTrainer /></div>
  <Checkpoints {run} {task} checkpoints={detail.result?.checkpoints ?? []} />
</div>
<section class="panel stack">
  <div class="row">
    <h2>Set-up</h2>
    <span class="grow muted small truncate folder">{run.folder}</span>
    <CopyButton text={run.folder} label="Copy the folder's path" />
    <ExportMetrics ids={[id]} {exporting} />
  </div>
  <CommandLine command={trainCommand(task)} />
</section>

<style>
  .grid {
    display: grid;
    grid-template-columns: repeat(3, minmax(0, 1fr));
    gap: var(--space-4);
  }
  .wide {
    grid-column: span 2;
  }
  .grid > .panel {
    padding-block: var(--space-3) var(--space-2);
  }
  .folder {
    text-align: right;
  }
</style>
