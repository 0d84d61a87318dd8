<!-- The header of a run's page, with all that can be done to the run. -->
<script lang="ts">
  import CopyPlus from '@lucide/svelte/icons/copy-plus';
  import FastForward from '@lucide/svelte/icons/fast-forward';
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Play from '@lucide/svelte/icons/play';
  import type { Snippet } from 'svelte';
  import { isActive, isResumable } from '../../../core/jobs/store/job-state.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import Notice from '../../components/Notice.svelte';
  import Installing from '../../components/jobs/Installing.svelte';
  import RenameDelete from '../../components/jobs/RenameDelete.svelte';
  import StopButton from '../../components/jobs/StopButton.svelte';
  import { call } from '../../lib/api.ts';
  import { attended, type StartProgress } from '../../lib/logins.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';

  let { run, children }: { run: RunRow; children: Snippet } = $props();
  const { id, folder, task, latestCheckpoint } = $derived(run);
  const acting = new Task<void, StartProgress>();

  function act(action: (context: CallContext<StartProgress>) => Promise<unknown>) {
    void acting.run(async (context) => {
      await action(context);
      await workspace.refreshRun(id);
    });
  }

  function remove(unpulled: boolean) {
    const gone = id;
    void acting.run(async (context) => {
      const input = { id: gone, forget: run.state === 'unreachable', unpulled, attended: true };
      workspace.leftBehind = await call('runs.delete', input, attended(context));
      router.go(routes.runs);
      workspace.runs.delete(gone);
    });
  }
</script>

<header class="row">
  <div class="row grow title">{@render children()}</div>
  {#if isActive(run.state)}
    <StopButton stopping={run.stopping} onstop={(force) => act(() => call('jobs.stop', { id, force }))} />
  {:else if isResumable(run.state) && task && !run.sweep && run.problem?.code !== 'diverged'}
    <button
      class="primary"
      title="Finish the run as it was set up"
      disabled={acting.busy}
      onclick={() => act((context) => call('runs.resume', { folder }, attended(context)))}
    >
      <Play size={14} />Resume
    </button>
  {:else if isResumable(run.state) && run.kind === 'command'}
    <button class="primary" disabled={acting.busy} onclick={() => act(() => call('launches.again', { id }))}>
      <Play size={14} />Run again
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
  <RenameDelete
    kind="run"
    {id}
    isRemote={run.remote !== null}
    name={run.name}
    state={run.state}
    onrename={(name) => act(() => call('jobs.rename', { id, name }))}
    ondelete={remove}
  />
</header>
{#if acting.event}<Installing progress={acting.event} oncancel={() => acting.reset()} />{/if}
{#if acting.problem}<Notice problem={acting.problem} />{/if}

<style>
  .title {
    gap: var(--space-3);
  }
</style>
