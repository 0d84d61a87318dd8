<!-- What the run will be, before it starts. -->
<script lang="ts">
  import { formatTick } from '../../../core/charts/ticks.ts';
  import type { EnginePreview } from '../../../core/engines/select.ts';
  import { formatBytes, formatCompact, formatInteger } from '../../../core/system/units.ts';
  import type { RunPlan } from '../../../core/train/plan.ts';
  import { learningRateAt } from '../../../core/train/settings/schedule.ts';
  import Figures from '../../components/Figures.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import { METRICS } from '../../lib/words/metric-labels.ts';
  import SourceUses from './SourceUses.svelte';

  let { plan, remote }: { plan: RunPlan & { forecast: EnginePreview }; remote: boolean } = $props();

  const CURVE_POINTS = 400;
  const MANY_EPOCHS = 30;

  // WebGPU does not tell a GPU's memory.
  const isGpuUnknown = $derived(remote || plan.forecast.adapter?.software === false);
  const about = $derived(plan.corpus.exact ? '' : '≈ ');
  const curve = $derived.by(() => {
    const { startStep, totalSteps, warmupStart, warmup, decayStart } = plan.schedule;
    const spread = Array.from({ length: CURVE_POINTS + 1 }, (_, i) =>
      Math.round(startStep + ((totalSteps - 1 - startStep) * i) / CURVE_POINTS),
    );
    const corners = [warmupStart + warmup - 1, decayStart].filter(
      (step) => step >= startStep && step < totalSteps,
    );
    const steps = [...spread, ...corners].sort((a, b) => a - b).filter((step, i, all) => step !== all[i - 1]);
    return {
      label: 'Learning rate',
      colour: 0,
      x: steps.map((step) => step + 1),
      y: steps.map((step) => learningRateAt(plan.schedule, step)),
    };
  });
  const goesOn = $derived(plan.schedule.warmupStart < plan.schedule.startStep);
  /** The tail of a decay would fill the chart by itself, and look like a whole one. */
  const peak = $derived({
    ...curve,
    label: 'Peak',
    colour: 'ink',
    look: 'dashed',
    y: curve.x.map(() => plan.schedule.peak),
  } as const);
</script>

<Figures
  columns={2}
  items={[
    {
      label: 'Parameters',
      value: formatCompact(plan.parameters),
      detail: `vocabulary of ${formatInteger(plan.corpus.vocabSize)}`,
    },
    {
      label: 'Memory',
      value: `≈ ${formatBytes(plan.memoryBytes)}`,
      detail: isGpuUnknown ? 'less on a small GPU' : `of ${formatBytes(plan.forecast.hardware.memoryBytes)}`,
    },
    {
      label: 'Training tokens',
      value: about + formatCompact(plan.corpus.tokensTrain),
      detail: `${formatCompact(plan.corpus.tokensVal)} to validate`,
    },
    {
      label: 'Epochs',
      value: about + formatCompact(plan.epochs),
      detail: `${formatCompact(plan.tokensSeen)} tokens seen`,
    },
  ]}
/>
{#if plan.uses.length > 1}<SourceUses uses={plan.uses} {about} />{/if}
<Chart
  compact
  {...METRICS.learningRate}
  xLabel="Step"
  height={130}
  lines={goesOn ? [curve, peak] : [curve]}
/>
{#if goesOn}
  {const { startStep } = $derived(plan.schedule)}
  <Notice>
    The schedule goes on from step {formatInteger(startStep)}, at a rate of {formatTick(
      learningRateAt(plan.schedule, startStep),
    )}. To begin with the whole warmup, tick “New schedule”.
  </Notice>
{/if}
<Notes notes={[...plan.notes, ...plan.advice]} />
{#if plan.epochs > MANY_EPOCHS}
  <Notice>
    The model will see this text {formatInteger(plan.epochs)} times, and may memorize it. More text, or fewer steps,
    would help.
  </Notice>
{/if}
