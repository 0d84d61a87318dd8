<!-- The values at the cursor: those of the nearest lines, from the highest down. -->
<script lang="ts">
  import { paletteColour, type Figure, type Palette } from '../../../core/charts/figure.ts';
  import { formatReading } from '../../../core/charts/ticks.ts';
  import type { Reading } from '../../../core/charts/view.ts';

  interface Props {
    figure: Figure;
    readings: Reading[];
    palette: Palette;
    /** Of the cursor, in the window. */
    left: number;
    top: number;
  }
  let { figure, readings, palette, left, top }: Props = $props();

  const MOST_ROWS = 10;
  const [nearest] = $derived(readings);
  const xOf = ({ line, index }: Reading) => line.x[index];
  const yOf = ({ line, index }: Reading) => line.y[index];
  const xText = (x: number) => figure.categories?.[Math.round(x)] ?? formatReading(x);
  const listed = $derived(readings.filter((reading) => reading === nearest || !reading.line.unlisted));
  const rows = $derived(listed.slice(0, MOST_ROWS).sort((a, b) => yOf(b) - yOf(a) || 0));

  function remark(reading: Reading): string {
    const { line, index, raw } = reading;
    const [low, high] = [line.low?.[index] ?? NaN, line.high?.[index] ?? NaN];
    return [
      raw !== undefined && `raw ${formatReading(raw)}`,
      low < high && `${formatReading(low)} to ${formatReading(high)}`,
      xText(xOf(reading)) !== xText(xOf(nearest)) && `at ${xText(xOf(reading))}`,
    ]
      .filter(Boolean)
      .join(', ');
  }

  let [width, height] = $state([0, 0]);
</script>

<div
  class="readout small figures"
  role="tooltip"
  bind:offsetWidth={width}
  bind:offsetHeight={height}
  style:left="{Math.max(0, left + 16 + width > innerWidth ? left - 16 - width : left + 16)}px"
  style:top="{Math.max(0, Math.min(top + 12, innerHeight - height - 4))}px"
>
  <div class="all muted">{figure.xLabel} {xText(xOf(nearest))}</div>
  {#each rows as reading, at (at)}
    <i style:background={paletteColour(reading.line.colour, palette)}></i>
    <span class={['truncate', { nearest: reading === nearest && rows.length > 1 }]}>
      {reading.line.label}
    </span>
    <span class="numeric">{formatReading(yOf(reading))}</span>
    <span class="muted">{remark(reading)}</span>
  {/each}
  {#if listed.length > rows.length}<div class="all muted">and {listed.length - rows.length} more</div>{/if}
</div>

<style>
  .readout {
    position: fixed;
    z-index: 10;
    display: grid;
    grid-template-columns: 10px fit-content(260px) auto auto;
    align-items: center;
    gap: 0 6px;
    width: max-content;
    padding: var(--space-1) var(--space-2);
    border: 1px solid var(--line-strong);
    border-radius: var(--radius);
    background: var(--panel);
    pointer-events: none;
  }
  .all {
    grid-column: 1 / -1;
  }
  i {
    height: 3px;
    border-radius: 2px;
  }
  .nearest {
    font-weight: 620;
  }
</style>
