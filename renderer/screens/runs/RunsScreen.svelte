<!-- The list of runs, with its views and the comparison of those that are ticked. -->
<script lang="ts">
  import FolderInput from '@lucide/svelte/icons/folder-input';
  import Plus from '@lucide/svelte/icons/plus';
  import Table from '@lucide/svelte/icons/table';
  import { plural } from '../../../core/system/units.ts';
  import EmptyState from '../../components/EmptyState.svelte';
  import TextChooser from '../../components/files/TextChooser.svelte';
  import Notice from '../../components/Notice.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { openImport } from '../../shell/importing.svelte.ts';
  import { tables } from '../benchmarks/tables.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';
  import Comparison from './Comparison.svelte';
  import ListControls from './ListControls.svelte';
  import { runList } from './run-list.svelte.ts';
  import RunTable from './RunTable.svelte';
  import ViewMenu from './ViewMenu.svelte';
  import { views } from './views.svelte.ts';

  /** Fewer are read before a line about them could be. */
  const MANY_UNREAD = 20;

  const isReady = $derived(workspace.loaded && views.isRestored);
  const any = $derived(isReady && runList.listed.length > 0);
  const reading = runList.facts.follow(() => runList.wanted);
  const deleting = new Task<void>();
  const problem = $derived(reading.problem ?? views.problem ?? deleting.problem);
</script>

<div class="screen">
  <header class="row">
    <h1 class={{ grow: !any }}>Runs</h1>
    {#if any}
      <ViewMenu />
      <button onclick={() => tables.openRuns()}><Table size={14} />Open in Benchmarks</button>
    {:else if workspace.sweepJobs.length > 0}
      <label class="row muted">
        <input type="checkbox" onchange={() => views.change({ withSweeps: true })} />Sweeps’ jobs
      </label>
    {/if}
    <button title="List runs from other tools’ logs" onclick={openImport}>
      <FolderInput size={14} />Import
    </button>
    <a class={['button', { primary: any }]} href={routes.newRun}><Plus size={15} />New run</a>
  </header>
  {#if problem}<Notice {problem} />{/if}
  {#if any}
    {#each views.stored.unreadable as { id, problem } (id)}
      <Notice {problem}>
        <button class="quiet" onclick={() => deleting.run(() => views.delete(id))}>Delete that view</button>
      </Notice>
    {/each}
    <div class="stack">
      <ListControls />
      <RunTable />
    </div>
    {#if runList.unread > MANY_UNREAD && !reading.problem}
      <p class="muted small">Reading the series of {plural(runList.unread, 'more run')}…</p>
    {/if}
    {#if runList.compared.length > 0}
      {#key views.openings}<Comparison />{/key}
    {:else}
      <p class="muted small">
        Tick runs to overlay their curves, see how their settings differ, or tag them. Drop text anywhere to
        start another, or logs to import them.
      </p>
    {/if}
  {:else if isReady}
    <EmptyState
      title="Drop some text to train a GPT on it"
      text="Files or folders of .txt, .md, .jsonl or .csv, in any script. In a few minutes you can sample from a model of your own."
    >
      <TextChooser examples onpick={(paths) => draft.openOn(paths)} />
      <p class="muted others">
        Runs of your own scripts belong here too: <a href={routes.launch}>launch one</a>, or drop or import
        the logs of TensorBoard, Lightning, transformers or W&B.
      </p>
    </EmptyState>
  {/if}
</div>

<style>
  .others {
    max-width: 460px;
    margin-top: var(--space-4);
    text-align: center;
  }
</style>
