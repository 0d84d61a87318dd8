<!-- The header of a run's page, with all that can be done to the run. -->
<script lang="ts">
  import CopyPlus from '@lucide/svelte/icons/copy-plus';
  import FastForward from '@lucide/svelte/icons/fast-forward';
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Play from '@lucide/svelte/icons/play';
  import Square from '@lucide/svelte/icons/square';
  import TextCursorInput from '@lucide/svelte/icons/text-cursor-input';
  import Trash from '@lucide/svelte/icons/trash-2';
  import type { Snippet } from 'svelte';
  import type { InstallProgress } from '../../../core/engine/install.ts';
  import { isActive, isResumable } from '../../../core/jobs/job-state.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Installing from '../../components/Installing.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';

  let { run, children }: { run: RunRow; children: Snippet } = $props();
  const { id, folder, task, latestCheckpoint } = $derived(run);
  const acting = new Task<void, InstallProgress>();
  let asking = $state<'rename' | 'delete'>();
  let name = $state('');

  function act(action: (context: CallContext<InstallProgress>) => Promise<unknown>) {
    asking = undefined;
    void acting.run(async (context) => {
      await action(context);
      await workspace.refreshRun(id);
    });
  }

  function remove() {
    const gone = id;
    asking = undefined;
    void acting.run(async () => {
      await call('runs.delete', { id: gone });
      router.go(routes.runs);
      workspace.runs.delete(gone);
    });
  }
</script>

<header class="row">
  <div class="row grow title">{@render children()}</div>
  {#if run.stopping}
    <button
      title="Kill it without waiting for it to save"
      onclick={() => act(() => call('jobs.stop', { id, force: true }))}
    >
      <Square size={14} />Kill
    </button>
  {:else if isActive(run.state)}
    <button title="Save a checkpoint, then stop" onclick={() => act(() => call('jobs.stop', { id }))}>
      <Square size={14} />Stop
    </button>
  {:else if isResumable(run.state) && task && run.problem?.code !== 'diverged'}
    <button
      class="primary"
      title="Finish the run as it was set up"
      disabled={acting.busy}
      onclick={() => act((context) => call('runs.resume', { folder }, context))}
    >
      <Play size={14} />Resume
    </button>
  {/if}
  {#if latestCheckpoint}
    <a class={['button', { primary: run.state === 'done' }]} href={routes.playgroundOn(folder)}>
      <PenLine size={14} />Sample
    </a>
  {/if}
  {#if task && latestCheckpoint && !isActive(run.state)}
    <button
      title="Train further, as a new run"
      onclick={() => draft.openContinuation(run, task, latestCheckpoint)}
    >
      <FastForward size={14} />Continue
    </button>
  {/if}
  {#if task}
    <button title="A new run with these settings" onclick={() => draft.openClone(run, task)}>
      <CopyPlus size={14} />Clone
    </button>
  {/if}
  <button aria-label="Rename" title="Rename" onclick={() => ([name, asking] = [run.name, 'rename'])}>
    <TextCursorInput size={14} />
  </button>
  <button
    aria-label="Delete"
    title={isActive(run.state) ? 'Stop the run to delete it' : 'Delete'}
    disabled={isActive(run.state)}
    onclick={() => (asking = 'delete')}
  >
    <Trash size={14} />
  </button>
</header>
{#if acting.event}<Installing progress={acting.event} oncancel={() => acting.reset()} />{/if}
{#if acting.problem}<Notice problem={acting.problem} />{/if}

{#if asking === 'rename'}
  <Dialog
    title="Rename the run"
    confirm="Rename"
    disabled={!name.trim()}
    onconfirm={() => act(() => call('jobs.rename', { id, name }))}
    onclose={() => (asking = undefined)}
  >
    <Field label="Name" bind:value={name} />
  </Dialog>
{:else if asking === 'delete'}
  <Dialog
    title="Delete “{run.name}”?"
    confirm="Delete"
    onconfirm={remove}
    onclose={() => (asking = undefined)}
  >
    <p>
      Its checkpoints, metrics and log in {folder} are deleted for good. The text that it trained on stays.
    </p>
  </Dialog>
{/if}

<style>
  .title {
    gap: var(--space-3);
  }
</style>
