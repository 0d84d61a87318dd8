<!-- The loss curves of the trunks and their branches. -->
<script lang="ts">
  import type { CurvePair, TrunkCurves } from '../../../core/sweep/results/curves.ts';
  import { curvesFigure } from '../../../core/sweep/results/figures.ts';
  import Chart from '../../components/chart/Chart.svelte';

  let { curves }: { curves: TrunkCurves[] } = $props();
  let chosen = $state<keyof CurvePair>();
  let trunk = $state('');
  let fromStart = $state(false);
  // The validation loss is the smoother one, once there are enough evaluations to make a line.
  const usual = $derived(
    curves.some(({ stable }) => stable.validation.step.length > 3) ? 'validation' : 'training',
  );
  const loss = $derived(chosen ?? usual);
</script>

<section class="panel stack" aria-label="Loss curves">
  <Chart {...curvesFigure(curves, { loss, trunk, fromStart })} height={280} />
  <div class="row">
    <select aria-label="Loss" bind:value={() => loss, (value) => (chosen = value)}>
      <option value="validation">Validation loss</option>
      <option value="training">Training loss</option>
    </select>
    {#if curves.length > 1}
      <select aria-label="Trunk" bind:value={trunk}>
        <option value="">All trunks</option>
        {#each curves as each (each.trunk)}<option>{each.trunk}</option>{/each}
      </select>
    {/if}
    <label class="row"><input type="checkbox" bind:checked={fromStart} />From the first step</label>
  </div>
</section>

<style>
  section {
    gap: var(--space-1);
  }
  select {
    width: auto;
  }
</style>
