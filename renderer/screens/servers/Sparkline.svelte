<!-- Utilization from 0 to 100 %, with the newest sample on the right. -->
<script lang="ts">
  import { HISTORY_SAMPLES } from './board.svelte.ts';

  let { samples }: { samples: number[] } = $props();
  const first = $derived(HISTORY_SAMPLES - samples.length);
  const points = $derived(
    samples
      .map((percent, at) => `${first + at},${100 - percent} ${first + at + 1},${100 - percent}`)
      .join(' '),
  );
  const label = $derived(
    samples.length
      ? `Utilization from ${Math.min(...samples)} to ${Math.max(...samples)} % in the last ${samples.length} samples`
      : 'No samples of utilization',
  );
</script>

<svg viewBox="0 0 {HISTORY_SAMPLES} 100" preserveAspectRatio="none" role="img" aria-label={label}>
  <title>{label}</title>
  <path class="axis" d="M0 100H{HISTORY_SAMPLES}" />
  {#if samples.length}
    <polygon points="{first},100 {points} {HISTORY_SAMPLES},100" />
    <polyline {points} />
  {/if}
</svg>

<style>
  svg {
    width: 100%;
    height: 24px;
    margin-top: 3px;
    overflow: visible;
  }
  .axis,
  polyline {
    fill: none;
    stroke: var(--line);
    vector-effect: non-scaling-stroke;
  }
  polyline {
    stroke: var(--series-0);
    stroke-width: 1.5;
    stroke-linejoin: round;
  }
  polygon {
    fill: var(--series-0);
    opacity: 0.16;
  }
</style>
