<!-- A line chart with hover values, zoom by dragging, log scales and export. -->
<script lang="ts">
  import { untrack, type Snippet } from 'svelte';
  import { MediaQuery, SvelteSet } from 'svelte/reactivity';
  import { entryKey, type Figure } from '../../../core/charts/figure.ts';
  import type { Range } from '../../../core/charts/view.ts';
  import { saveCsv, saveFile, saveSvg } from '../../lib/save-file.ts';
  import { themePalette } from './axes.ts';
  import { figureCsv } from './export.ts';
  import Legend from './Legend.svelte';
  import Plot from './Plot.svelte';
  import SavePdf from './SavePdf.svelte';

  interface Props extends Figure {
    height: number;
    /** Small charts offer fewer controls. */
    compact?: boolean;
    /** One line that the title names needs none. */
    hasLegend?: boolean;
    /** The part of the x axis that is in view at first. New lines keep the zoom, and a new `xLabel` ends it. */
    zoom?: Range;
    onzoom?: (range: Range | undefined) => void;
    onscales?: (scales: { logX: boolean; logY: boolean }) => void;
    /** Further buttons. In a compact chart they take the place of those that export. */
    actions?: Snippet;
  }
  let {
    title,
    xLabel,
    yLabel,
    lines,
    categories,
    height,
    compact = false,
    hasLegend = true,
    onzoom,
    onscales,
    actions,
    ...initial
  }: Props = $props();

  const dark = new MediaQuery('prefers-color-scheme: dark');
  const palette = $derived.by(() => {
    void dark.current;
    return themePalette();
  });
  let logX = $state(untrack(() => !categories && !!initial.logX));
  let logY = $state(untrack(() => initial.logY ?? false));
  let zoom = $state.raw(untrack(() => initial.zoom));
  let pointed = $state<string>();
  let plot: Plot;
  const hidden = new SvelteSet<string>();

  const shown = $derived(lines.filter((line) => !hidden.has(entryKey(line))));
  const figure = $derived({ title, xLabel, yLabel, lines: shown, categories, logX, logY });
  const eachPoint = $derived(lines.find((line) => line.eachPoint)?.eachPoint);

  function zoomTo(range: Range | undefined) {
    if (range === zoom) return;
    zoom = range;
    onzoom?.(range);
  }

  const xAxis = $derived(`${logX} ${xLabel}`);
  let zoomedAxis = untrack(() => xAxis);
  $effect.pre(() => {
    if (xAxis !== zoomedAxis) untrack(() => zoomTo(undefined));
    zoomedAxis = xAxis;
  });

  function setScales(scales: { logX: boolean; logY: boolean }) {
    ({ logX, logY } = scales);
    onscales?.(scales);
  }

  async function savePicture() {
    const image = await plot.picture();
    if (image) saveFile(`${title}.png`, image);
  }
</script>

<figure
  aria-label={title}
  data-points={Math.max(0, ...lines.map(({ x }) => x.length))}
  data-lines={lines.length}
>
  <figcaption class="row">
    <h2>{title}</h2>
    <div class="row controls">
      {#if zoom}<button type="button" class="quiet" onclick={() => zoomTo(undefined)}>
          Reset zoom
        </button>{/if}
      {#if !compact && !categories}<button
          type="button"
          class="quiet"
          aria-pressed={logX}
          onclick={() => setScales({ logX: !logX, logY })}
        >
          Log x
        </button>{/if}
      {#if !categories}<button
          type="button"
          class="quiet"
          aria-pressed={logY}
          onclick={() => setScales({ logX, logY: !logY })}
        >
          Log y
        </button>{/if}
      {#if !compact || !actions}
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
        {/if}{/if}
      {@render actions?.()}
    </div>
  </figcaption>
  <Plot bind:this={plot} {figure} {height} {palette} {zoom} onzoom={zoomTo} {pointed} />
  {#if hasLegend}<Legend {lines} {palette} {hidden} onpoint={(key) => (pointed = key)} />{/if}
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
</style>
