<!-- The trunk and its branches, and what they cost against separate runs. -->
<script lang="ts">
  import type { Design } from '../../../core/sweep/design/design.ts';
  import { planTree } from '../../../core/sweep/design/tree.ts';
  import type { DryRun } from '../../../core/sweep/start.ts';
  import {
    formatBytes,
    formatCompact,
    formatInteger,
    formatList,
    plural,
  } from '../../../core/system/units.ts';
  import Notes from '../../components/Notes.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import PlanTree from './PlanTree.svelte';
  import { alikeTrunks, scheduleFigure } from './plan-view.ts';

  let { design, plan, own }: { design: Design; plan: DryRun['plan'] | undefined; own: boolean } = $props();

  const tree = $derived(planTree(design));
  const groups = $derived(alikeTrunks(tree));
  const points = $derived([...new Set(design.wanted.map(({ branch }) => branch))].sort((a, b) => a - b));
  /** Without variants or stages, the chart shows all of the tree. */
  const isPlain = $derived(!design.vary && !design.decays && !design.stages);
  const per = $derived(groups.length === 1 ? tree.trunks.length : 1);
  const uncounted = $derived(
    tree.trunks[0].branches[0].stages.flatMap(({ name, length }) => (length === null ? `“${name}”` : [])),
  );
  const { unit, batchSize, blockSize } = $derived(design.settings);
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
    { label: 'This sweep', cost: tree.cost },
    { label: 'Separate runs', cost: tree.costSeparate },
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

<Chart compact {...scheduleFigure(design, tree, inUnit, startStep)} height={150} />
{#if !design.isAllDecay}
  <p class="muted small figures" data-testid="branch points">
    Branches at {points.map(formatInteger).join(' · ')}
  </p>
{/if}
<details open={!isPlain}>
  <summary>The tree</summary>
  <PlanTree {groups} {unit} />
</details>
<div class="costs figures">
  {#each bars as { label, cost }, index (label)}
    <span>{label}</span>
    <div class={['bar', { ours: index === 0 }]} style:width="{(100 * cost) / tree.costSeparate}%"></div>
    <strong data-testid={label}>{amount(cost / per)}</strong>
  {/each}
</div>
<p class="muted small figures">
  {#if design.isAllDecay}
    In {unit} after the checkpoint, which is trained already.
  {:else}
    {Math.round(100 * (1 - tree.cost / tree.costSeparate))} % fewer {unit}
    {groups.length === 1 ? 'for each trunk' : 'in all'}.
  {/if}
  {#if uncounted.length > 0}Without {formatList(uncounted)}, whose length is not known in {unit}.{/if}
  {facts.join(' · ')}.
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
