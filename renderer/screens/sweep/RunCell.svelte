<!-- A trunk, a branch or a stage in the grid: its loss once it has one, and else its state. It leads to its job. -->
<script lang="ts">
  import TriangleAlert from '@lucide/svelte/icons/triangle-alert';
  import type { JobView } from '../../../core/sweep/results/report.ts';
  import { formatLoss } from '../../../core/system/units.ts';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import { routes } from '../../lib/router.svelte.ts';

  interface Props {
    job: JobView | null;
    diverged: boolean;
    valLoss?: number | null;
    stableLoss?: number | null;
    /** A stage's name. */
    stage?: string;
    /** What the pointer is told besides the job's name. */
    detail?: string;
  }
  let { job, diverged, valLoss = null, stableLoss = null, stage, detail }: Props = $props();
</script>

<svelte:element
  this={job?.id ? 'a' : 'div'}
  class="cell"
  href={job?.id ? routes.run(job.id) : undefined}
  title={[job?.name, detail].filter(Boolean).join(': ') || undefined}
>
  {#if job}<span class="unseen">{job.name}</span>{/if}
  {#if stage}<span class="muted small truncate stage">then {stage}</span>{/if}
  {#if diverged}
    <span class="diverged"><TriangleAlert size={14} />Diverged</span>
  {:else if valLoss !== null}
    <strong data-testid={stage ? 'stage-loss' : 'loss'}>{formatLoss(valLoss)}</strong>
    {#if stableLoss !== null}<span class="muted small">from {formatLoss(stableLoss)}</span>{/if}
  {:else if job}
    <StateBadge state={job.state} stopping={job.stopping} />
    {#if job.state === 'running' && job.fraction !== null}
      <span class="muted small">{Math.floor(100 * job.fraction)} %</span>
    {/if}
  {:else}
    <span class="muted">Planned</span>
  {/if}
</svelte:element>

<style>
  .cell {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0 6px;
    min-width: 90px;
    min-height: 24px;
    text-decoration: none;
  }
  strong {
    color: var(--text);
    font-weight: 560;
  }
  a:hover strong {
    text-decoration: underline;
  }
  .stage {
    max-width: 140px;
  }
  .diverged {
    display: inline-flex;
    align-items: center;
    gap: 5px;
    color: var(--bad);
    font-weight: 540;
  }
</style>
