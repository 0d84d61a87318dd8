<!-- A command that was launched on a server: its series, its output, and where its files are. -->
<script lang="ts">
  import CopyPlus from '@lucide/svelte/icons/copy-plus';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import NamedPaths from '../../components/NamedPaths.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { commandText } from '../launch/command-text.ts';
  import { launchDraft } from '../launch/launch-draft.svelte.ts';
  import RunLog from './RunLog.svelte';
  import JobSeries from './series/JobSeries.svelte';

  let { run }: { run: RunRow } = $props();
  const detail = live(
    () => run.state,
    (signal) => call('launches.detail', { id: run.id }, { signal }),
  );
  const { task, remoteFolder } = $derived(detail.result ?? { task: null, remoteFolder: null });
  const folders = $derived(
    Object.entries({
      'Runs in': task?.dir,
      'Code from': task?.sync,
      'Output on the server': remoteFolder && `${remoteFolder}/output`,
      'Pulled to': `${run.folder}/output`,
    }).flatMap(([label, folder]) => (folder ? [[label, folder]] : [])),
  );
</script>

<JobSeries {run} isCommand />
<RunLog id={run.id} attempt={run.attempt} tall />
{#if task}
  <section class="panel stack">
    <div class="row">
      <h2 class="grow">Set-up</h2>
      <button
        title="A new launch like this one"
        onclick={() => launchDraft.openClone(run.name, run.remote?.server ?? null, task)}
      >
        <CopyPlus size={14} />Clone
      </button>
    </div>
    <CommandLine command={commandText(task.argv)} />
    <NamedPaths paths={folders} />
  </section>
{/if}
