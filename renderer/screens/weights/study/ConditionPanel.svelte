<!-- One row of a study: its previews, its errors, its sample, and a button that saves it. -->
<script lang="ts">
  import type { OutputPaths } from '../../../../core/api/features/weights.ts';
  import type { Progress } from '../../../../core/system/progress.ts';
  import { formatBytes, formatInteger } from '../../../../core/system/units.ts';
  import { conditionLabel, type AnyRow } from '../../../../core/weights/study/table.ts';
  import Dialog from '../../../components/Dialog.svelte';
  import Field from '../../../components/Field.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import { call } from '../../../lib/api.ts';
  import { router, routes } from '../../../lib/router.svelte.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import HistogramBars from '../HistogramBars.svelte';
  import ResultLinks from '../ResultLinks.svelte';
  import StatList from '../StatList.svelte';
  import { diagnosticStats } from '../diagnostics.ts';
  import type { Lab } from '../lab.svelte.ts';

  interface Props {
    lab: Lab;
    places: OutputPaths;
    runnable: boolean;
    row: AnyRow;
    /** PNGs of a corner of this tensor: its values, and their errors. */
    tensor: string;
    images: Uint8Array[];
  }
  let { lab, places, runnable, row, tensor, images }: Props = $props();

  const CAPTIONS = ['Values', 'Errors, × 4'];
  const { condition_id: condition, diagnostics, repair, clip } = $derived(row);
  const dataUrl = (png: Uint8Array) =>
    `data:image/png;base64,${btoa(Array.from(png, (byte) => String.fromCharCode(byte)).join(''))}`;

  let asking = $state(false);
  let out = $derived(`${places.stem}-${condition}`);
  const saving = new Task<string, Progress>();

  async function save() {
    const input = { path: lab.path, condition, out };
    if (await saving.run((context) => call('weights.save', input, context).then(() => input.out)))
      asking = false;
  }

  function packLikeThis() {
    const bits = /[\d.]+/.exec(condition)?.[0];
    Object.assign(lab, { lossy: bits !== undefined, bits: bits ?? lab.bits });
    router.go(routes.weightsOn(lab.path, 'pack'));
  }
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
  {#if row.yields_nan}
    <p class="muted">This model yields NaN, so it has no loss and no sample.</p>
  {:else if row.sample !== null}
    <pre class="sunken" data-testid="sample">{row.sample}</pre>
  {/if}
  {#if condition.startsWith('pack')}
    <button onclick={packLikeThis}>Make this pack</button>
  {:else if saving.result}
    <p class="small" role="status">Saved as <code>{saving.result}</code></p>
    <ResultLinks {lab} made={saving.result} {runnable} />
  {:else}
    <button onclick={() => (asking = true)}>Save as a checkpoint</button>
  {/if}
</section>
{#if asking}
  <Dialog
    title="Save “{conditionLabel(condition)}”"
    confirm="Save"
    wide
    disabled={saving.busy || !out.trim()}
    onconfirm={save}
    onclose={() => {
      saving.reset();
      asking = false;
    }}
  >
    <Field label="Output folder" help="A new folder, or a .safetensors file." bind:value={out} />
    {#if saving.busy}<Working
        text="Saving"
        oncancel={() => saving.cancel()}
      />{:else if saving.problem}<Notice problem={saving.problem} />{/if}
  </Dialog>
{/if}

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
