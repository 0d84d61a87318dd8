<!-- The page of a study or a pack in the list of jobs. Its results are in the weight lab. -->
<script lang="ts">
  import Square from '@lucide/svelte/icons/square';
  import { isActive } from '../../../../core/jobs/store/job-state.ts';
  import type { RunRow } from '../../../../core/train/catalog.ts';
  import NamedPaths from '../../../components/NamedPaths.svelte';
  import Notes from '../../../components/Notes.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import RenameDelete from '../../../components/jobs/RenameDelete.svelte';
  import StateBadge from '../../../components/jobs/StateBadge.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import { router, routes } from '../../../lib/router.svelte.ts';
  import { Task } from '../../../lib/task.svelte.ts';
  import { workspace } from '../../../lib/workspace.svelte.ts';
  import RunLog from '../../run/RunLog.svelte';
  import PackFigures from '../pack/PackFigures.svelte';

  let { job }: { job: RunRow } = $props();
  const { id, kind, state, activity } = $derived(job);
  const acting = new Task<void>();

  const found = live(
    () => state,
    async (signal) => {
      const task = (await call('weights.jobs', {}, { signal })).find((each) => each.id === id);
      const hasPack = kind === 'pack' && state === 'done';
      return { task, pack: hasPack ? await call('weights.followPack', { id }, { signal }) : undefined };
    },
    0,
  );
  const task = $derived(found.result?.task);
  const pack = $derived(found.result?.pack);
  const problem = $derived(acting.problem ?? job.problem ?? found.problem);

  function act(action: () => Promise<unknown>) {
    void acting.run(async () => {
      await action();
      await workspace.refreshRun(id);
    });
  }

  function remove() {
    const gone = id;
    void acting.run(async () => {
      workspace.leftBehind = await call('runs.delete', { id: gone, forget: state === 'unreachable' });
      router.go(routes.runs);
      workspace.runs.delete(gone);
    });
  }
</script>

<div class="screen">
  <header class="row">
    <div class="row grow title">
      <h1 class="truncate" title={job.name}>{job.name}</h1>
      <StateBadge {state} stopping={job.stopping} />
    </div>
    {#if isActive(state)}
      <button
        title="Stop it, and write nothing"
        disabled={job.stopping}
        onclick={() => act(() => call('jobs.stop', { id }))}
      >
        <Square size={14} />Stop
      </button>
    {:else if task && state === 'done'}
      <a class="button primary" href={routes.weightsOn(task.out, kind === 'study' ? 'report' : 'look')}>
        Open the {kind}
      </a>
    {/if}
    {#if task}<a class="button" href={routes.weightsOn(task.model, kind)}>Open the model</a>{/if}
    <RenameDelete
      kind="job"
      {id}
      isRemote={false}
      name={job.name}
      {state}
      onrename={(name) => act(() => call('jobs.rename', { id, name }))}
      ondelete={remove}
    />
  </header>
  <Notes notes={job.damage} />
  {#if problem}
    <Notice {problem} />
  {:else if state === 'interrupted'}
    <Notice>The {kind} was killed, or its machine restarted. Open the model to start it again.</Notice>
  {/if}
  <section class="panel stack">
    {#if isActive(state)}<Working text={activity?.text ?? 'Starting'} fraction={activity?.fraction} />{/if}
    {#if task}
      {#if pack}<PackFigures report={pack} data={task.data} />{/if}
      <NamedPaths
        paths={[
          ['Model', task.model],
          ['Text', task.data.join(', ')],
          ['Output', task.out],
        ].filter(([, path]) => path)}
      />
    {/if}
  </section>
  <div><RunLog {id} attempt={job.attempt} ofTrainer /></div>
</div>

<style>
  .title {
    gap: var(--space-3);
  }
</style>
