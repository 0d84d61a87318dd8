<!-- One row of a study: its previews, its errors and its sample. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { formatBytes, formatInteger } from '../../../../core/system/units.ts';
  import { conditionLabel, type AnyRow } from '../../../../core/weights/study/table.ts';
  import HistogramBars from '../HistogramBars.svelte';
  import StatList from '../StatList.svelte';
  import { diagnosticStats } from '../diagnostics.ts';

  interface Props {
    row: AnyRow;
    /** PNGs of a corner of this tensor: its values, and their errors. */
    tensor: string;
    images: Uint8Array[];
    actions?: Snippet<[condition: string]>;
  }
  let { row, tensor, images, actions }: Props = $props();

  const CAPTIONS = ['Values', 'Errors, × 4'];
  const { condition_id: condition, diagnostics, repair, clip } = $derived(row);
  const dataUrl = (png: Uint8Array) =>
    `data:image/png;base64,${btoa(Array.from(png, (byte) => String.fromCharCode(byte)).join(''))}`;
</script>

<section class="panel stack" aria-label="Condition">
  <h2>{conditionLabel(condition)}</h2>
  <div class="pair">
    {#each images as png, index (index)}
      <figure>
        <img
          src={dataUrl(png)}
          alt="{CAPTIONS[index]} in a corner of {tensor}"
          title="A corner of {tensor}"
        />
        <figcaption class="muted small">{CAPTIONS[index]}</figcaption>
      </figure>
    {/each}
  </div>
  <StatList
    stats={{
      Size: formatBytes(row.payload_bytes),
      ...(diagnostics && diagnosticStats(diagnostics)),
      ...(repair && { Repaired: formatInteger(repair.repaired_value_count) }),
      ...(clip && { Clipped: formatInteger(clip.total_clipped_count) }),
    }}
  />
  {#if diagnostics}<HistogramBars label="Errors" histogram={diagnostics.histograms.delta} />{/if}
  {#if row.cause}<p>Its loss is ruined, since {row.cause}.</p>{/if}
  {#if row.yields_nan}
    <p class="muted">This model yields NaN, so it has no loss and no sample.</p>
  {:else if row.sample !== null}
    <pre class="sunken" data-testid="sample">{row.sample}</pre>
  {/if}
  {@render actions?.(condition)}
</section>

<style>
  section {
    position: sticky;
    top: var(--space-4);
  }
  img {
    display: block;
    width: 100%;
    aspect-ratio: 1;
    image-rendering: pixelated;
  }
</style>
