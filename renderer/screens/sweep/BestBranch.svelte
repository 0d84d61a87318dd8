<!-- The branch with the lowest loss, and where to go with it. -->
<script lang="ts">
  import Grid from '@lucide/svelte/icons/grid-3x3';
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Table from '@lucide/svelte/icons/table';
  import { least } from 'd3-array';
  import { FINAL_LOSS, readMeasure } from '../../../core/sweep/results/measures.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { formatLoss } from '../../../core/system/units.ts';
  import ExportButton from '../../components/models/ExportButton.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { tables } from '../benchmarks/tables.svelte.ts';

  let { report }: { report: SweepReport } = $props();
  const best = $derived(
    least(
      report.branches.filter((branch) => readMeasure(branch, FINAL_LOSS) !== null),
      ({ valLoss }) => valLoss,
    ),
  );
  const stages = $derived(best?.stages.filter(({ checkpoint, diverged }) => checkpoint && !diverged) ?? []);
  let stageName = $state('');
  // An external trainer's checkpoints are in a format of its own.
  const isOwn = $derived('own' in report.record.trainer);
  const checkpoint = $derived(isOwn && (stages.find(({ name }) => name === stageName) ?? best)?.checkpoint);
</script>

{#if best}
  <section class="panel row" aria-label="The best branch">
    <p class="grow">
      <span class="muted">The best branch is</span>
      {best.tag}<span class="muted">, at {formatLoss(best.valLoss)}</span>
    </p>
    <div class="row actions">
      {#if isOwn && stages.length > 0}
        <select aria-label="Weights" bind:value={stageName}>
          <option value="">After the decay</option>
          {#each stages as { name } (name)}<option value={name}>After {name}</option>{/each}
        </select>
      {/if}
      {#if checkpoint}
        <a class="button" href={routes.playgroundOn(checkpoint)}><PenLine size={14} />Sample</a>
        <a class="button" href={routes.weightsOn(checkpoint)}><Grid size={14} />Open in the weight lab</a>
        <ExportButton {checkpoint} label="Export the best branch" />
      {/if}
      <button onclick={() => tables.openRuns()}><Table size={14} />Open in Benchmarks</button>
    </div>
  </section>
{/if}

<style>
  section,
  .actions {
    flex-wrap: wrap;
  }
  p {
    flex-basis: max-content;
    overflow-wrap: anywhere;
  }
  select {
    width: auto;
    max-width: 200px;
  }
</style>
