<!-- A run's progress and its headline numbers. -->
<script lang="ts">
  import { isActive } from '../../../core/jobs/store/job-state.ts';
  import {
    formatCompact,
    formatDuration,
    formatInteger,
    formatLoss,
    MISSING,
    plural,
  } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import type { TrainTask } from '../../../core/train/run/files.ts';
  import { WAITING_TEXTS } from '../../../core/train/waiting.ts';
  import Figures from '../../components/Figures.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import GpuFigures from './GpuFigures.svelte';

  let { run, task }: { run: RunRow; task: TrainTask } = $props();
  const { progress, state } = $derived(run);

  const waitingFor = $derived.by(() => {
    if (state === 'queued' && !run.remote)
      return `Queued. ${run.needs.length > 0 ? 'It waits for its trunk.' : 'Runs on this machine go one at a time.'}`;
    if (state !== 'running' || progress?.phase === 'training') return null;
    if (progress?.phase === 'tokenizing')
      return `Tokenizing the text, once.${progress.secondsLeft === null ? '' : ` ${formatDuration(progress.secondsLeft)} left.`}`;
    return progress?.waitingFor ? WAITING_TEXTS[progress.waitingFor] : 'Starting the engine.';
  });
  const elapsed = $derived(formatDuration(progress?.elapsedSeconds));
</script>

<section class="panel stack" aria-label="Progress">
  <Figures
    columns={6}
    items={[
      {
        label: 'Step',
        value: progress ? formatInteger(progress.step) : MISSING,
        detail: `of ${progress?.totalSteps ? formatInteger(progress.totalSteps) : MISSING}`,
      },
      { label: 'Training loss', value: formatLoss(progress?.loss), detail: 'last 20 steps' },
      {
        label: 'Validation loss',
        value: formatLoss(progress?.lastVal),
        detail: `best ${formatLoss(progress?.bestVal)}`,
      },
      {
        label: 'Tokens/s',
        value: formatCompact(progress?.tokensPerSecond),
        detail: `${run.engine}, ${task.engine.gpu ? 'GPU' : 'CPU'}`,
      },
      state === 'running'
        ? {
            label: 'Time left',
            value: formatDuration(progress?.phase === 'tokenizing' ? null : progress?.secondsLeft),
            detail: `${elapsed} so far`,
          }
        : { label: 'Time', value: elapsed, detail: 'of training' },
      {
        label: 'Parameters',
        value: formatCompact(progress?.parameters),
        detail: `${plural(task.settings.nLayer, 'layer')}, width ${task.settings.nEmbd}`,
      },
    ]}
  />
  {#if progress?.gpu}<GpuFigures
      gpu={progress.gpu}
      batchSize={task.settings.batchSize}
      hasPeak={!task.engine.adapter}
    />{/if}
  {#if isActive(state)}
    <ProgressBar
      label="Progress"
      fraction={state === 'queued' ? 0 : progress?.phase === 'starting' ? null : progress?.fraction}
    />
  {/if}
  {#if waitingFor}<p class="muted small" role="status">{waitingFor}</p>{/if}
</section>
