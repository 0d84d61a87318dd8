<!-- The report on a model's last pack, and what can be done with it. -->
<script lang="ts">
  import type { TensorList } from '../../../../core/weights/analysis/inspect.ts';
  import Notes from '../../../components/Notes.svelte';
  import { baseName } from '../../../lib/paths.ts';
  import { routes } from '../../../lib/router.svelte.ts';
  import ResultLinks from '../ResultLinks.svelte';
  import type { Lab, SavedPack } from '../lab.svelte.ts';
  import { watchModel } from '../stamp.svelte.ts';
  import DownloadButton from './DownloadButton.svelte';
  import PackFigures from './PackFigures.svelte';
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
  <PackFigures {report} data={report.data} />
  <Notes notes={report.notes} />
  <ResultLinks {lab} made={report.out} runnable={model.gpt && model.kind === 'folder'}>
    <a class="button" href={routes.weightsOn(report.out)}>Open</a>
    <UnpackButton path={report.out} />
    <DownloadButton path={report.out} />
  </ResultLinks>
</section>
