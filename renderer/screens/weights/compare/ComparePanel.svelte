<!-- One tensor in two models, and their difference. -->
<script lang="ts">
  import { formatShare, formatValue } from '../../../../core/system/units.ts';
  import type { Difference } from '../../../../core/weights/analysis/diff.ts';
  import type { TensorRow } from '../../../../core/weights/analysis/inspect.ts';
  import { pictureLayout } from '../../../../core/weights/analysis/picture-layout.ts';
  import StatList from '../StatList.svelte';
  import { diagnosticStats } from '../diagnostics.ts';
  import PictureBar from '../tensors/PictureBar.svelte';
  import TensorPicture from '../tensors/TensorPicture.svelte';
  import { Viewport } from '../tensors/viewport.svelte.ts';

  let {
    a,
    b,
    tensor,
    layer,
  }: { a: string; b: string; tensor: TensorRow; layer: Difference['layers'][number] } = $props();

  const viewport = $derived(new Viewport(pictureLayout(tensor.shape, 'values')));
  const values = $derived({ tensor: tensor.name, view: 'values' as const });
  /** B is drawn in A's colours. */
  let scale = $state<number>();
</script>

<section class="panel stack" aria-label="Tensor">
  <h2 class="truncate" title={tensor.name}>{tensor.name}</h2>
  <div class="pair pictures">
    <div class="stack">
      <h3 class="small">A, this model</h3>
      <TensorPicture
        label="A"
        subject={{ ...values, path: a }}
        {viewport}
        onscale={(used) => (scale = used)}
      />
    </div>
    <div class="stack">
      <h3 class="small">B</h3>
      <TensorPicture label="B" subject={{ ...values, path: b }} {viewport} {scale} />
    </div>
    <div class="stack">
      <h3 class="small">B − A</h3>
      <TensorPicture
        label="B minus A"
        subject={{ ...values, path: b, against: a, view: 'difference' }}
        {viewport}
      />
    </div>
  </div>
  <PictureBar paths={[a, b]} {tensor} {viewport} />
  <StatList
    stats={{
      'Rel. error': formatShare(layer.relative_error),
      'Max error': formatValue(layer.max_abs_error),
      ...diagnosticStats(layer),
    }}
  />
</section>

<style>
  .pictures {
    flex: 1;
    gap: var(--space-3);
  }
  .pictures > div {
    gap: var(--space-1);
  }
</style>
