<!-- The trunk and its branches, and what they cost against separate runs. -->
<script lang="ts">
  import type { BudgetPlan } from '../../../core/sweep/design/budgets.ts';
  import type { Design } from '../../../core/sweep/design/design.ts';
  import { planFigure } from '../../../core/sweep/results/figures.ts';
  import type { DryRun } from '../../../core/sweep/start.ts';
  import { formatBytes, formatCompact, formatInteger, plural } from '../../../core/system/units.ts';
  import { stepsIntoSchedule } from '../../../core/train/settings/schedule.ts';
  import Notes from '../../components/Notes.svelte';
  import Chart from '../../components/chart/Chart.svelte';

  let { design, plan, own }: { design: Design; plan: DryRun['plan'] | undefined; own: boolean } = $props();

  const budgets = $derived(design.budgets as BudgetPlan);
  const { unit, warmup, batchSize, blockSize } = $derived(design.settings);
  const models = $derived(plan?.trunks.flatMap(({ model }) => model ?? []) ?? []);
  const startStep = $derived(plan && 'own' in plan.trainer ? plan.trainer.own.startStep : 0);
  function inUnit(steps: number): number {
    if (!own || unit === 'steps') return steps;
    const perStep = batchSize * blockSize;
    return unit === 'tokens'
      ? steps * perStep
      : steps / Math.ceil((models.at(0)?.tokensTrain ?? Infinity) / perStep);
  }
  const amount = (value: number) => (value < 1e6 ? formatInteger(value) : formatCompact(value));
  const bars = $derived([
    { label: 'This sweep', cost: budgets.cost },
    { label: 'Separate runs', cost: budgets.costSeparate },
  ]);
  const facts = $derived.by(() => {
    const counts = models.map(({ parameters }) => parameters);
    const sizes = [Math.min(...counts), Math.max(...counts)].map(formatCompact);
    const branches = design.wanted.length;
    return [
      `${plural(design.trunks.length, 'trunk')}, ${formatInteger(branches)} ${branches === 1 ? 'branch' : 'branches'}`,
      counts.length > 0 && `${sizes[0] === sizes[1] ? sizes[0] : sizes.join(' to ')} parameters`,
      plan?.preview && `≈ ${formatBytes(plan.preview.memoryBytes)} of memory`,
    ].filter(Boolean);
  });
</script>

<Chart
  compact
  {...planFigure(
    budgets.branches,
    { ...design.settings, lr: design.trunks[0].lr },
    inUnit(warmup),
    inUnit(stepsIntoSchedule(design.settings, startStep)),
  )}
  height={150}
/>
<p class="muted small figures" data-testid="branch points">
  Branches at {budgets.branches.map(({ branch }) => formatInteger(branch)).join(' · ')}
</p>
<div class="costs figures">
  {#each bars as { label, cost }, index (label)}
    <span>{label}</span>
    <div class={['bar', { ours: index === 0 }]} style:width="{(100 * cost) / budgets.costSeparate}%"></div>
    <strong data-testid={label}>{amount(cost)}</strong>
  {/each}
</div>
<p class="muted small figures">
  {Math.round(100 * (1 - budgets.cost / budgets.costSeparate))} % fewer {unit} for each trunk. {facts.join(
    ' · ',
  )}.
</p>
<Notes notes={plan?.notes ?? design.notes} />
{#if plan?.existing}
  {const { name, remote } = $derived(plan.existing)}
  <Notes
    notes={[
      `This adds to the sweep “${name}”, which is in that folder${remote ? ' and stays on its servers' : ''}.`,
    ]}
  />
{/if}

<style>
  .costs {
    display: grid;
    grid-template-columns: auto 1fr auto;
    align-items: center;
    gap: var(--space-1) var(--space-3);
  }
  .bar {
    height: 10px;
    border-radius: 2px;
    background: var(--line-strong);
  }
  .ours {
    background: var(--accent);
  }
  strong {
    font-weight: 580;
    text-align: right;
  }
</style>
