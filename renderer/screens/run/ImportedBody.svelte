<!-- A run that was imported from another tool's logs: where it is from, and its series. -->
<script lang="ts">
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import { pathsToImportAgain } from '../../../core/metrics/import/task.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import CopyButton from '../../components/CopyButton.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { importing, importPaths } from '../../shell/importing.svelte.ts';
  import JobSeries from './series/JobSeries.svelte';

  let { run }: { run: RunRow } = $props();
  const origin = live(
    () => run.seriesStamp,
    (signal) => call('imports.task', { id: run.id }, { signal }),
  );
</script>

{#if origin.problem}<Notice problem={origin.problem} />{/if}
{#if origin.result}
  {const task = $derived(origin.result)}
  <div class="row">
    <p class="muted" data-testid="origin">
      Imported from {task.wandbRun === undefined ? '' : `the W&B run “${task.wandbRun}” in `}<code>
        {task.path}
      </code>
    </p>
    <CopyButton text={task.path} label="Copy the path" />
    <span class="grow"></span>
    <button
      title="Add what its logs have gained"
      disabled={importing.task.busy}
      onclick={() => importPaths(pathsToImportAgain(task))}
    >
      <RefreshCw size={14} />Import again
    </button>
  </div>
{/if}
<JobSeries {run} />

<style>
  p {
    overflow-wrap: anywhere;
  }
</style>
