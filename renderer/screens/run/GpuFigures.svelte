<!-- The GPU that a run is on, and how well the run uses it. -->
<script lang="ts">
  import { formatBytes, formatInteger, formatShare, MISSING } from '../../../core/system/units.ts';
  import type { RunProgress } from '../../../core/train/run/files.ts';
  import Figures from '../../components/Figures.svelte';

  let { gpu, batchSize }: { gpu: NonNullable<RunProgress['gpu']>; batchSize: number } = $props();
</script>

<Figures
  columns={6}
  items={[
    { label: 'GPU', value: gpu.name, detail: gpu.method, span: 3 },
    { label: 'MFU', value: formatShare(gpu.peakShare), detail: 'of its peak FLOP/s' },
    {
      label: 'GPU memory',
      value: gpu.memoryBytes ? formatBytes(gpu.memoryBytes) : MISSING,
      detail: gpu.totalBytes ? `of ${formatBytes(gpu.totalBytes)}` : undefined,
    },
    {
      label: 'Micro-batch',
      value: formatInteger(gpu.microBatch),
      detail: `of a batch of ${formatInteger(batchSize)}`,
    },
  ]}
/>
