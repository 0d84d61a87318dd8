<!-- A chart's axes and lines, with the values at the cursor and zoom, by pointer and by keyboard. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import uPlot from 'uplot';
  import {
    entryKey,
    hasPlace,
    paletteColour,
    type Figure,
    type Palette,
  } from '../../../core/charts/figure.ts';
  import { extentsOf, readingsAt, type Range } from '../../../core/charts/view.ts';
  import { chartOptions, extraHeight, type ChartStyle } from './axes.ts';
  import { drawLines, placing } from './draw.ts';
  import { plotImage } from './export.ts';
  import Readout from './Readout.svelte';

  interface Props {
    figure: Figure;
    height: number;
    palette: Palette;
    zoom: Range | undefined;
    onzoom: (range: Range | undefined) => void;
    /** The key of the legend's entry that is pointed at. */
    pointed: string | undefined;
  }
  let { figure, height, palette, zoom, onzoom, pointed }: Props = $props();

  /** With more entries than this, the one nearest to the cursor is highlighted. */
  const FEW_ENTRIES = 4;
  let width = $state(0);
  let plot = $state.raw<uPlot>();
  let cursor = $state.raw<{ at: number; left: number; top: number }>();
  let drawings = $state(0);

  const size = $derived({ width, height: height + extraHeight(figure.categories, width) });
  /** As a string, so that the plot is built anew only when its axes really change, and not with each new point. */
  const style = $derived(JSON.stringify({ ...figure, title: undefined, lines: undefined }));
  const readings = $derived(plot && cursor ? readingsAt(figure, placing(plot, false), cursor) : []);
  const isCrowded = $derived(new Set(figure.lines.map(entryKey)).size > FEW_ENTRIES);
  const highlighted = $derived(
    pointed ?? (isCrowded && readings[0] ? entryKey(readings[0].line) : undefined),
  );

  export const picture = async () => plot && plotImage(plot, figure.lines, palette);

  function select(made: uPlot) {
    const { left, width } = made.select;
    if (width > 0) zoomTo(made, left, left + width);
    made.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
  }

  function zoomTo(made: uPlot, left: number, right: number) {
    const [from, to] = [made.posToVal(left, 'x'), made.posToVal(right, 'x')];
    // Any closer, and ticks could not be told apart.
    if (to - from > 1e-9 * Math.abs(to)) onzoom([from, to]);
  }

  function follow(made: uPlot) {
    const { left = -1, top = -1 } = made.cursor;
    cursor = left < 0 ? undefined : { at: made.posToVal(left, 'x'), left, top };
  }

  function build(element: HTMLElement) {
    void palette;
    const options = chartOptions(JSON.parse(style) as ChartStyle);
    const draw = (made: uPlot) =>
      untrack(() => {
        drawLines(made.ctx, made, figure, palette);
        drawings++;
      });
    const hooks = { setSelect: [select], setCursor: [follow], draw: [draw] };
    const made = untrack(() => new uPlot({ ...options, hooks, ...size }, [[], []], element));
    made.over.addEventListener('dblclick', () => onzoom(undefined));
    plot = made;
    return () => made.destroy();
  }

  $effect(() => plot?.setSize(size));
  $effect(() => {
    const { x, y = [1, 1] } = extentsOf(figure, zoom);
    plot?.setData(x ? [x, y] : [[], []]);
  });

  /** On a canvas of its own, so that a move of the cursor does not draw every line again. */
  function highlight(canvas: HTMLCanvasElement) {
    void drawings;
    const lines = figure.lines.filter((line) => entryKey(line) === highlighted);
    if (!plot || lines.length === 0) return void (canvas.width = 0);
    Object.assign(canvas, { width: plot.ctx.canvas.width, height: plot.ctx.canvas.height });
    const context = canvas.getContext('2d') as CanvasRenderingContext2D;
    context.fillStyle = `${palette.paper}90`;
    context.fillRect(plot.bbox.left, plot.bbox.top, plot.bbox.width, plot.bbox.height);
    drawLines(context, plot, { ...figure, lines }, palette, 1.5);
  }

  function press(event: KeyboardEvent) {
    if (!plot || event.ctrlKey || event.metaKey || event.altKey) return;
    const made = plot;
    const { clientWidth: across, clientHeight: up } = made.over;
    const { left, top } = cursor ?? { left: across / 2, top: up / 2 };
    const stride = event.shiftKey ? 1 : 10;
    const move = (right: number, down: number) => () =>
      made.setCursor({
        left: Math.max(0, Math.min(across, left + right)),
        top: Math.max(0, Math.min(up, top + down)),
      });
    const action = {
      ArrowLeft: move(-stride, 0),
      ArrowRight: move(stride, 0),
      ArrowUp: move(0, -stride),
      ArrowDown: move(0, stride),
      '+': () => figure.categories ?? zoomTo(made, left / 2, (left + across) / 2),
      '-': () => onzoom(undefined),
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  }
</script>

<!-- svelte-ignore a11y_no_noninteractive_tabindex, a11y_no_noninteractive_element_interactions (it takes keys) -->
<div
  class="plot"
  role="application"
  aria-label="Plot"
  aria-keyshortcuts="ArrowLeft ArrowRight ArrowUp ArrowDown Plus -"
  tabindex="0"
  bind:clientWidth={width}
  onkeydown={press}
  onblur={() => plot?.setCursor({ left: -10, top: -10 })}
>
  <div {@attach build}></div>
  <canvas hidden={highlighted === undefined} {@attach highlight}></canvas>
  {#if plot && cursor && readings.length > 0}
    {const place = $derived(placing(plot, false))}
    {const corner = $derived(cursor && plot.over.getBoundingClientRect())}
    {#each isCrowded ? readings.slice(0, 1) : readings as { line, index }, at (at)}
      {#if hasPlace(line.y[index], figure.logY)}<i
          style:left="{plot.over.offsetLeft + place.x(line.x[index])}px"
          style:top="{plot.over.offsetTop + place.y(line.y[index])}px"
          style:background={paletteColour(line.colour, palette)}
        ></i>{/if}
    {/each}
    <Readout {figure} {readings} {palette} left={corner.left + cursor.left} top={corner.top + cursor.top} />
  {/if}
</div>

<style>
  .plot {
    position: relative;
    overflow: hidden;
  }
  canvas,
  i {
    position: absolute;
    pointer-events: none;
  }
  canvas {
    inset: 0;
    width: 100%;
    height: 100%;
  }
  i {
    width: 7px;
    height: 7px;
    border-radius: 50%;
    translate: -50% -50%;
  }
  .plot :global(.uplot) {
    font-family: inherit;
  }
  .plot :global(.u-select) {
    background: color-mix(in srgb, var(--accent) 15%, transparent);
  }
  .plot :global(.u-cursor-x) {
    border-color: var(--line-strong);
  }
</style>
