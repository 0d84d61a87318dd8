<!-- What has become of the relative paths of a sweep file that a browser has uploaded, and the way to mend them. -->
<script lang="ts">
  import { formatList } from '../../../core/system/units.ts';
  import Notice from '../../components/Notice.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call } from '../../lib/api.ts';
  import { baseName } from '../../lib/paths.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { openFile } from './open-form.svelte.ts';
  import type { FileSource, SweepDraft } from './sweep-draft.svelte.ts';

  let { draft, source }: { draft: SweepDraft; source: FileSource } = $props();
  const { file, relative } = $derived(source);
  const reading = new Task<void>();

  const lost = $derived(
    draft.lostPaths.map(({ typed }) => (typed === '.' ? 'the folder in which its commands run' : typed)),
  );
  const runsInCopy = $derived(
    !draft.own && relative.some(({ key, path }) => key === 'trainer.dir' && path === draft.command.dir),
  );
  const goesElsewhere = $derived(!draft.out.trim() && relative.some(({ key }) => key === 'out'));

  const readFrom = (folder: string) =>
    reading.run(async ({ signal }) =>
      openFile(file, await call('sweeps.openFile', { file, folder }, { signal })),
    );
</script>

{#if lost.length > 0 || runsInCopy || goesElsewhere}
  <Notice>
    <div class="row">
      <p class="grow">
        The browser uploaded a copy of {baseName(file)}, and does not tell where the original is.
        {#if lost.length > 0}
          <strong>
            It needs {formatList(lost, 5)}, which the drop did not include.
          </strong>
          Choose the file’s folder, or drop the whole folder.
        {/if}
        {#if runsInCopy}The commands run in the copy of its folder, and save there.{/if}
        {#if goesElsewhere}The sweep goes into the workspace, and not beside the file.{/if}
      </p>
      <PickButton kind="folder" label="Choose its folder" onpick={([folder]) => readFrom(folder)} />
    </div>
  </Notice>
  {#if reading.problem}<Notice problem={reading.problem} />{/if}
{/if}
