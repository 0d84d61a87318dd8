<!-- The curves of the trunks and their branches: the losses of Anneal's trainer, or any series of an external one. -->
<script lang="ts">
  import type { CurvePair } from '../../../core/sweep/results/curves.ts';
  import { curvesFigure, loggedFigure, type SweepCurves } from '../../../core/sweep/results/figures.ts';
  import Chart from '../../components/chart/Chart.svelte';
  import SeriesPicker from '../../components/series/SeriesPicker.svelte';

  let { curves, series = $bindable() }: { curves: SweepCurves; series?: string } = $props();
  let chosen = $state<keyof CurvePair>();
  let trunk = $state('');
  let fromStart = $state(false);

  const own = $derived(Array.isArray(curves) ? curves : []);
  const logged = $derived(Array.isArray(curves) ? undefined : curves);
  const trunks = $derived(logged?.trunks ?? own);
  // The validation loss is the smoother one, once there are enough evaluations to make a line.
  const usual = $derived(
    own.some(({ stable }) => stable.validation.step.length > 3) ? 'validation' : 'training',
  );
  const loss = $derived(chosen ?? usual);
  const view = $derived({ trunk, fromStart });
</script>

{#if logged?.names.length || own.some(({ stable }) => stable.training.step.length > 0)}
  <section class="panel stack" aria-label="Loss curves">
    {#key logged?.name}
      <Chart {...logged ? loggedFigure(logged, view) : curvesFigure(own, loss, view)} height={280} />
    {/key}
    <div class="row">
      {#if logged}
        <SeriesPicker
          label="Series"
          names={logged.names}
          value={logged.name}
          onpick={(name) => (series = name)}
        />
      {:else}
        <select aria-label="Loss" bind:value={() => loss, (value) => (chosen = value)}>
          <option value="validation">Validation loss</option>
          <option value="training">Training loss</option>
        </select>
      {/if}
      {#if trunks.length > 1}
        <select aria-label="Trunk" bind:value={trunk}>
          <option value="">All trunks</option>
          {#each trunks as each (each.trunk)}<option>{each.trunk}</option>{/each}
        </select>
      {/if}
      <label class="row"><input type="checkbox" bind:checked={fromStart} />From the first step</label>
    </div>
    {#if logged?.note}<p class="muted small">{logged.note}</p>{/if}
  </section>
{:else if logged}
  <p class="muted">
    No job has logged a series. Its curves appear here once your trainer appends to <code>
      $ANNEAL_METRICS
    </code>, or has TensorBoard, Lightning or transformers log under <code>{'{out}'}</code>.
  </p>
{/if}

<style>
  section {
    gap: var(--space-1);
  }
  select {
    width: auto;
  }
</style>
