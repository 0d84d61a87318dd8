<!-- A histogram as bars, with counts on a log scale. -->
<script lang="ts">
  import { formatInteger, formatValue } from '../../../core/system/units.ts';
  import type { Histogram } from '../../../core/weights/analysis/histogram.ts';

  let { label, histogram }: { label: string; histogram: Histogram } = $props();
  const { edges, counts } = $derived(histogram);
  // Outliers are what one looks for, and a linear scale hides them.
  const heights = $derived(counts.map((count) => Math.log1p(count) / Math.log1p(Math.max(...counts))));
</script>

<figure>
  <svg viewBox="0 0 {counts.length || 1} 1" preserveAspectRatio="none" role="img" aria-label={label}>
    {#each heights as height, bin (bin)}
      <rect x={bin + 0.08} y={1 - height} width="0.84" {height}>
        <title>
          {formatValue(edges[bin])} to {formatValue(edges[bin + 1])}: {formatInteger(counts[bin])}
        </title>
      </rect>
    {/each}
  </svg>
  <figcaption class="row muted small figures">
    <span>{formatValue(edges.at(0))}</span>
    <span class="truncate">{label}, log counts</span>
    <span>{formatValue(edges.at(-1))}</span>
  </figcaption>
</figure>

<style>
  figure {
    min-width: 0;
  }
  svg {
    display: block;
    width: 100%;
    height: 60px;
    border-bottom: 1px solid var(--line-strong);
    fill: var(--series-0);
  }
  rect:hover {
    fill: var(--accent);
  }
  figcaption {
    justify-content: space-between;
    white-space: nowrap;
  }
</style>
