<!-- A line chart with hover values, zoom by dragging, log scales and export. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { MediaQuery } from 'svelte/reactivity';
  import uPlot from 'uplot';
  import type { Figure } from '../../../core/charts/figure.ts';
  import { saveCsv, saveFile, saveSvg } from '../../lib/save-file.ts';
  import {
    alignLines,
    chartOptions,
    drawErrorBars,
    extraHeight,
    figureCsv,
    plotImage,
    type ChartStyle,
  } from './chart.ts';
  import SavePdf from './SavePdf.svelte';

  interface Props extends Figure {
    height: number;
    /** Small charts offer fewer controls. */
    compact?: boolean;
  }
  let { title, xLabel, yLabel, lines, categories, height, compact = false, ...scales }: Props = $props();

  const dark = new MediaQuery('prefers-color-scheme: dark');
  let logX = $state(untrack(() => !categories && !!scales.logX));
  let logY = $state(untrack(() => scales.logY ?? false));
  let width = $state(0);
  let zoomed = $state(false);
  let plot = $state.raw<uPlot>();

  const figure = $derived({ title, xLabel, yLabel, lines, categories, logX, logY });
  const size = $derived({ width, height: height + extraHeight(categories, width) });
  const data = $derived(alignLines(lines, logX, logY));
  const eachPoint = $derived(lines.find((line) => line.eachPoint)?.eachPoint);
  /** As a string, so that the plot is built anew only when its look really changes, and not with each new point. */
  const style = $derived(
    JSON.stringify({
      xLabel,
      yLabel,
      logX,
      logY,
      categories,
      dark: dark.current,
      lines: lines.map(({ label, colour, sparse, look, unlisted }) => ({
        label,
        colour,
        sparse,
        look,
        unlisted,
      })),
    }),
  );

  function draw(element: HTMLElement) {
    const options = chartOptions(JSON.parse(style) as ChartStyle, () =>
      untrack(() => lines).flatMap(({ low = [], high = [] }) => [...Array.from(low), ...Array.from(high)]),
    );
    const hooks = {
      setSelect: [({ select }: uPlot) => void (zoomed ||= select.width > 0)],
      draw: [
        (drawn: uPlot) =>
          drawErrorBars(
            drawn,
            untrack(() => lines),
          ),
      ],
    };
    const made = untrack(() => new uPlot({ ...options, hooks, ...size }, data, element));
    made.over.addEventListener('dblclick', () => (zoomed = false));
    zoomed = false;
    plot = made;
    return () => made.destroy();
  }

  $effect(() => plot?.setSize(size));
  $effect(() => {
    plot?.setData(data, !zoomed);
    if (zoomed) plot?.redraw();
  });

  async function savePicture() {
    const image = plot && (await plotImage(plot, lines));
    if (image) saveFile(`${title}.png`, image);
  }
</script>

<figure aria-label={title} data-points={data[0].length} data-lines={lines.length}>
  <figcaption class="row">
    <h2>{title}</h2>
    <div class="row controls">
      {#if zoomed}<button type="button" class="quiet" onclick={() => (zoomed = false)}>
          Reset zoom
        </button>{/if}
      {#if !compact && !categories}<button
          type="button"
          class="quiet"
          aria-pressed={logX}
          onclick={() => (logX = !logX)}
        >
          Log x
        </button>{/if}
      {#if !categories}<button type="button" class="quiet" aria-pressed={logY} onclick={() => (logY = !logY)}>
          Log y
        </button>{/if}
      <button type="button" class="quiet" title="Save as a picture" onclick={savePicture}>PNG</button>
      <SavePdf name={title} figures={() => [figure]} />
      {#if !compact}
        <button
          type="button"
          class="quiet"
          title="Save as a drawing, for a paper"
          onclick={() => saveSvg(title, [figure])}
        >
          SVG
        </button>
        <button
          type="button"
          class="quiet"
          title={eachPoint ? `Save the points as they are drawn: ${eachPoint}` : 'Save the points'}
          onclick={() => saveCsv(title, figureCsv(figure))}
        >
          CSV
        </button>
      {/if}
    </div>
  </figcaption>
  <div class="plot" bind:clientWidth={width} {@attach draw}></div>
</figure>

<style>
  figure {
    min-width: 0;
  }
  figcaption {
    flex-wrap: wrap;
    gap: 2px;
  }
  .controls {
    gap: 0;
    margin-left: auto;
  }
  h2 {
    flex: 1 1 max-content;
    line-height: 1.2;
    overflow-wrap: anywhere;
  }
  .plot {
    overflow: hidden;
  }
  .plot :global(.uplot) {
    font-family: inherit;
  }
  .plot :global(.u-legend) {
    display: block;
    font-size: var(--small);
    text-align: center;
  }
  .plot :global(.u-legend tbody) {
    display: block;
  }
  .plot :global(.u-legend tr) {
    margin-right: var(--space-2);
    border: 0;
  }
  .plot :global(.u-legend tr.unlisted) {
    display: none;
  }
  /* Until the pointer gives them values, there are only names to show. */
  .plot:not(:hover) :global(.u-legend :is(.u-value, tr:first-child)),
  .plot:not(:hover) :global(.u-legend th::after) {
    visibility: hidden;
  }
  .plot :global(.u-legend :is(th, td)) {
    padding: 2px;
    font-weight: 400;
  }
  .plot :global(.u-legend .u-label) {
    max-width: 220px;
    overflow: hidden;
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  .plot :global(.u-legend .u-marker) {
    width: 10px;
    height: 3px;
    border-radius: 2px;
  }
  .plot :global(.u-select) {
    background: color-mix(in srgb, var(--accent) 15%, transparent);
  }
  .plot :global(.u-cursor-x) {
    border-color: var(--line-strong);
  }
</style>
