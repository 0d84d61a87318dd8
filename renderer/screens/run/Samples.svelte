<!-- What the model generated at its evaluations. It follows the newest, until the slider is moved back. -->
<script lang="ts">
  import type { RunSeries } from '../../../core/metrics/series.ts';
  import { formatInteger } from '../../../core/system/units.ts';

  let { samples }: { samples: RunSeries['samples'] } = $props();
  let heldStep = $state<number>();
  const index = $derived(
    Math.max(
      0,
      samples.findIndex(({ step }) => step === heldStep),
    ),
  );
  const shown = $derived(samples.at(index));
  const last = $derived(samples.length - 1);
</script>

<section class="panel stack">
  <div class="row">
    <h2 class="grow">Samples</h2>
    {#if shown}<span class="muted small figures">step {formatInteger(shown.step)}</span>{/if}
  </div>
  {#if shown}
    <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
    <pre dir="auto" tabindex="0" data-testid="sample">{shown.text.trimStart()}</pre>
    <input
      type="range"
      aria-label="Earlier and later samples"
      aria-valuetext="step {shown.step}"
      max={last}
      value={last - index}
      oninput={({ currentTarget }) =>
        (heldStep =
          currentTarget.valueAsNumber === last
            ? undefined
            : samples[last - currentTarget.valueAsNumber].step)}
    />
  {:else}
    <p class="muted">The model generates a sample at each evaluation. The first will be noise.</p>
  {/if}
</section>

<style>
  pre {
    flex: 1 1 0;
    min-height: 0;
    overflow: auto;
  }
  input {
    margin: 0;
  }
</style>
