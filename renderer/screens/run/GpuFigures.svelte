<!-- The GPU that a run is on, and how well the run uses it. -->
<script lang="ts">
  import { formatBytes, formatInteger, formatShare, MISSING } from '../../../core/system/units.ts';
  import type { RunProgress } from '../../../core/train/run/files.ts';
  import Figures from '../../components/Figures.svelte';

  interface Props {
    gpu: NonNullable<RunProgress['gpu']>;
    batchSize: number;
    /** WebGPU has no peak rate to compare with. */
    hasPeak: boolean;
  }
  let { gpu, batchSize, hasPeak }: Props = $props();
</script>

<Figures
  columns={6}
  items={[
    { label: 'GPU', value: gpu.name, detail: gpu.method, span: hasPeak ? 3 : 4 },
    ...(hasPeak ? [{ label: 'MFU', value: formatShare(gpu.peakShare), detail: 'of its peak FLOP/s' }] : []),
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
