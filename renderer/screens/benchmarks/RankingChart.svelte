<!-- A ranking as horizontal bars, which can be saved as a picture. -->
<script lang="ts">
  import { barScale, rankingSvg, type Ranking } from '../../../core/charts/bars.ts';
  import { PALETTE_SIZE } from '../../../core/charts/figure.ts';
  import { formatValue } from '../../../core/system/units.ts';
  import SavePdf from '../../components/chart/SavePdf.svelte';
  import { saveFile, savePng, svgBlob } from '../../lib/save-file.ts';

  let { ranking }: { ranking: Ranking } = $props();
  const scale = $derived(barScale(ranking.bars));
  const left = (from: number, to: number) => `${100 * scale(Math.min(from, to))}%`;
  const width = (from: number, to: number) => `${100 * Math.abs(scale(to) - scale(from))}%`;
</script>

<figure class="stack" aria-label={ranking.title}>
  <figcaption class="row">
    <h2>{ranking.title}</h2>
    <span class="grow muted small truncate">{ranking.subtitle}</span>
    <button
      class="quiet"
      title="Save as a picture"
      onclick={() => savePng(ranking.title, rankingSvg(ranking))}
    >
      PNG
    </button>
    <SavePdf name={ranking.title} figures={() => [ranking]} />
    <button
      class="quiet"
      title="Save as a drawing, for a paper"
      onclick={() => saveFile(`${ranking.title}.svg`, svgBlob(rankingSvg(ranking)))}
    >
      SVG
    </button>
  </figcaption>
  <ol>
    {#each ranking.bars as { label, colour, value, low, high, remark } (label)}
      <li>
        <span class="truncate" title={label}>{label}</span>
        <span class="track">
          <i
            class="bar"
            style:background="var(--series-{colour % PALETTE_SIZE})"
            style:left={left(0, value)}
            style:width={width(0, value)}
          ></i>
          <i class="whisker" style:left={left(low, high)} style:width={width(low, high)}></i>
        </span>
        <strong class="figures">{formatValue(value)}</strong>
        <span class="muted small figures">{remark}</span>
      </li>
    {/each}
  </ol>
</figure>

<style>
  ol {
    display: grid;
    grid-template-columns: fit-content(42%) minmax(0, 1fr) auto auto;
    gap: 5px var(--space-3);
    margin: 0;
    padding: 0;
  }
  li {
    display: grid;
    grid-column: 1 / -1;
    grid-template-columns: subgrid;
    align-items: center;
  }
  strong {
    text-align: right;
  }
  .track {
    position: relative;
    height: 16px;
  }
  i {
    position: absolute;
  }
  .bar {
    height: 100%;
    border-radius: 2px;
  }
  .whisker {
    top: 7px;
    height: 2px;
    background: var(--text);
  }
</style>
