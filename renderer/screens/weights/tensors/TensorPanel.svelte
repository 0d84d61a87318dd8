<!-- One tensor: its picture, its statistics, and its exports. -->
<script lang="ts">
  import { formatBytes, formatInteger, formatValue } from '../../../../core/system/units.ts';
  import type { TensorRow } from '../../../../core/weights/analysis/inspect.ts';
  import { pictureLayout } from '../../../../core/weights/analysis/picture-layout.ts';
  import { formatBound } from '../../../../core/weights/analysis/value-text.ts';
  import Notice from '../../../components/Notice.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import { saveFile } from '../../../lib/save-file.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import HistogramBars from '../HistogramBars.svelte';
  import StatList from '../StatList.svelte';
  import type { Lab } from '../lab.svelte.ts';
  import PictureBar from './PictureBar.svelte';
  import TensorPicture from './TensorPicture.svelte';
  import { shapeOf } from './tensor-tree.ts';
  import { Viewport } from './viewport.svelte.ts';

  let { lab, tensor }: { lab: Lab; tensor: TensorRow } = $props();

  const VIEWS = [
    ['values', 'Values'],
    ['high', 'High byte'],
    ['low', 'Low byte'],
    ['codec', 'Both bytes'],
  ] as const;
  const subject = $derived({ path: lab.path, tensor: tensor.name, view: lab.view });
  // The other views share a grid, so the zoom stays when one gives way to another.
  const layout = $derived(lab.view === 'codec' ? 'codec' : 'values');
  const viewport = $derived(new Viewport(pictureLayout(tensor.shape, layout)));
  const measuring = live(
    () => tensor,
    (signal) => call('weights.histogram', subject, { signal }),
  );
  const found = $derived(measuring.result?.statistics);
  const exporting = new Task<Uint8Array, unknown>();
  $effect(() => () => exporting.cancel());

  async function save(format: 'png' | 'npy') {
    const name = format === 'png' ? `${tensor.name}-${lab.view}.png` : `${tensor.name}.npy`;
    const content = await exporting.run((context) =>
      call('weights.download', { ...subject, format }, context),
    );
    if (content) saveFile(name, new Blob([new Uint8Array(content)]));
  }
</script>

<section class="panel stack" aria-label="Tensor">
  <div class="row">
    <h2 class="truncate" title={tensor.name}>{tensor.name || '(no name)'}</h2>
    <span class="grow muted small figures truncate">
      {tensor.dtype}, {shapeOf(tensor)}, {formatBytes(tensor.bytes)}
    </span>
  </div>
  <div class="row">
    {#each VIEWS as [view, label] (view)}
      <button
        class="quiet"
        title={view === 'codec' ? 'As a codec sees it in the study' : undefined}
        aria-pressed={lab.view === view}
        onclick={() => (lab.view = view)}
      >
        {label}
      </button>
    {/each}
    <span class="grow"></span>
    <button
      class="quiet"
      title="Save this view, with a pixel for each value"
      disabled={exporting.busy || tensor.count === 0}
      onclick={() => save('png')}
    >
      PNG
    </button>
    <button
      class="quiet"
      title="Save the tensor for NumPy"
      disabled={exporting.busy}
      onclick={() => save('npy')}
    >
      .npy
    </button>
  </div>
  {#if exporting.problem ?? measuring.problem}<Notice problem={exporting.problem ?? measuring.problem} />{/if}
  {#if tensor.count > 0}
    <TensorPicture label="Picture of {tensor.name}" {subject} {viewport} />
    <PictureBar paths={[lab.path]} {tensor} {viewport} />
    <div class="pair">
      <HistogramBars label="Values" histogram={measuring.result?.histogram ?? { edges: [], counts: [] }} />
      {const count = (value?: number) => (value === undefined ? formatValue(value) : formatInteger(value))}
      <StatList
        stats={{
          Min: formatBound(found?.min),
          Max: formatBound(found?.max),
          Mean: formatValue(found?.mean),
          Std: formatValue(found?.std),
          Zeros: count(found?.zero_count),
          NaN: count(found?.nan_count),
          Inf: count(found?.inf_count),
          'Beyond fp16': count(found?.beyond_fp16_count),
        }}
      />
    </div>
  {:else}
    <p class="muted">It is empty.</p>
  {/if}
</section>
