<!-- The branch with the lowest loss, and where to go with it. -->
<script lang="ts">
  import Grid from '@lucide/svelte/icons/grid-3x3';
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Table from '@lucide/svelte/icons/table';
  import { least } from 'd3-array';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { formatLoss } from '../../../core/system/units.ts';
  import ExportButton from '../../components/models/ExportButton.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { tables } from '../benchmarks/tables.svelte.ts';

  let { report }: { report: SweepReport } = $props();
  const best = $derived(
    least(
      report.branches.filter(({ valLoss }) => valLoss !== null),
      ({ valLoss }) => valLoss,
    ),
  );
  // An external trainer's checkpoints are in a format of its own.
  const checkpoint = $derived('own' in report.record.trainer ? best?.checkpoint : null);
</script>

{#if best}
  <section class="panel row" aria-label="The best branch">
    <p class="grow truncate">
      <span class="muted">The best branch is</span>
      {best.tag}<span class="muted">, at {formatLoss(best.valLoss)}</span>
    </p>
    {#if checkpoint}
      <a class="button" href={routes.playgroundOn(checkpoint)}><PenLine size={14} />Sample</a>
      <a class="button" href={routes.weightsOn(checkpoint)}><Grid size={14} />Open in the weight lab</a>
      <ExportButton {checkpoint} label="Export the best branch" />
    {/if}
    <button onclick={() => tables.openRuns()}><Table size={14} />Open in Benchmarks</button>
  </section>
{/if}
