<!-- A pack's size, error and loss. -->
<script lang="ts">
  import {
    formatBytes,
    formatLoss,
    formatShare,
    formatValue,
    MISSING,
    plural,
  } from '../../../../core/system/units.ts';
  import type { PackReport } from '../../../../core/weights/pack/pack.ts';
  import Figures from '../../../components/Figures.svelte';
  import { baseName } from '../../../lib/paths.ts';

  /** `data` is the text on which the loss was measured. */
  let { report, data }: { report: PackReport; data: string[] } = $props();
</script>

<Figures
  columns={4}
  items={[
    {
      label: 'Size',
      value: formatBytes(report.bytes),
      detail: `${formatShare(report.ratio)} of ${formatBytes(report.original_bytes)}`,
    },
    {
      label: 'Bits/weight',
      value: report.bits_per_weight?.toFixed(2) ?? MISSING,
      detail: 'every byte counted',
    },
    report.lossless
      ? { label: 'Error', value: 'None' }
      : {
          label: 'Error',
          value: formatShare(report.relative_error),
          detail: `at most ${formatValue(report.max_abs_error)}`,
        },
    ...(report.evaluation_tokens
      ? [
          {
            label: 'Loss',
            value: report.yields_nan ? 'NaN' : formatLoss(report.loss),
            detail: `${formatLoss(report.original_loss)} before, on ${plural(report.evaluation_tokens, 'token')} of ${data.map(baseName).join(', ')}`,
          },
        ]
      : []),
  ]}
/>
