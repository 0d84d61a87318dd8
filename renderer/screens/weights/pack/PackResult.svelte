<!-- The report on a pack that was just written, and what can be done with it. -->
<script lang="ts">
  import {
    formatBytes,
    formatLoss,
    formatShare,
    formatValue,
    MISSING,
    plural,
  } from '../../../../core/system/units.ts';
  import type { TensorList } from '../../../../core/weights/analysis/inspect.ts';
  import Figures from '../../../components/Figures.svelte';
  import Notes from '../../../components/Notes.svelte';
  import { baseName } from '../../../lib/paths.ts';
  import { routes } from '../../../lib/router.svelte.ts';
  import ResultLinks from '../ResultLinks.svelte';
  import type { Lab, SavedPack } from '../lab.svelte.ts';
  import { watchModel } from '../stamp.svelte.ts';
  import DownloadButton from './DownloadButton.svelte';
  import UnpackButton from './UnpackButton.svelte';

  let { lab, model, report }: { lab: Lab; model: TensorList; report: SavedPack } = $props();

  const saved = watchModel(() => report.out);
  $effect(() => {
    if (saved.stamp !== undefined && saved.stamp !== report.stamp) lab.packing.reset();
  });
</script>

<section
  class="panel stack"
  aria-label="The pack"
  {@attach (panel) => panel.scrollIntoView({ block: 'nearest' })}
>
  <h2 class="truncate" title={report.out}>{baseName(report.out)}</h2>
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
              detail: `${formatLoss(report.original_loss)} before, on ${plural(report.evaluation_tokens, 'token')} of ${report.data.map(baseName).join(', ')}`,
            },
          ]
        : []),
    ]}
  />
  <Notes notes={report.notes} />
  <ResultLinks {lab} made={report.out} runnable={model.gpt && model.kind === 'folder'}>
    <a class="button" href={routes.weightsOn(report.out)}>Open</a>
    <UnpackButton path={report.out} isFile={model.kind === 'file'} />
    <DownloadButton path={report.out} />
  </ResultLinks>
</section>
