<!-- The page of one job: a run, a part of a sweep, a launched command, or an imported run. -->
<script lang="ts">
  import EmptyState from '../../components/EmptyState.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Alerts from '../../components/jobs/Alerts.svelte';
  import Annotations from '../../components/jobs/Annotations.svelte';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import JobLocation from '../../components/remote/JobLocation.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import CommandBody from './CommandBody.svelte';
  import ImportedBody from './ImportedBody.svelte';
  import RunActions from './RunActions.svelte';
  import RunBody from './RunBody.svelte';
  import RunLog from './RunLog.svelte';
  import JobSeries from './series/JobSeries.svelte';

  let { id }: { id: string } = $props();
  const run = $derived(workspace.runs.get(id));

  const PARTS = {
    stable: [
      'A segment of a trunk',
      'It trains the stable part of the run that the command below describes.',
    ],
    decay: ['A branch', 'It trains the decay of the run that the command below describes.'],
    stage: ['A stage', 'It goes on from the end of a branch, on a schedule of its own.'],
    score: ['A job', 'It scores a finished model on tasks that were added later, and trains nothing.'],
    other: ['A job', ''],
  };
</script>

<div class="screen">
  {#if run}
    <RunActions {run}>
      <h1 class="truncate" title={run.name}>{run.name}</h1>
      <StateBadge state={run.state} stopping={run.stopping} />
    </RunActions>
    <div class="annotations"><Annotations {run} /></div>
    {#if run.sweep}
      {const phase = $derived(run.task?.part?.phase)}
      <p class="muted">
        {PARTS[phase ?? 'other'][0]} of
        <a href={routes.sweep(run.sweep)}>a sweep</a>.
        {PARTS[phase ?? 'other'][1]}
      </p>
    {/if}
    <JobLocation {id} jobs={[run]} />
    <Notes notes={run.damage} />
    <Alerts alerts={run.alerts} />
    {#if run.problem}
      <Notice problem={run.problem} />
    {:else if run.state === 'interrupted'}
      <Notice>
        The run was killed, or its machine restarted. “Resume” continues it exactly from its last checkpoint.
      </Notice>
    {:else if run.state === 'unreachable' && !run.remote}
      <Notice>The run was started on another machine, and cannot be seen from here.</Notice>
    {/if}
    {#if run.task}
      <RunBody {run} task={run.task} />
    {:else if run.kind === 'command'}
      <CommandBody {run} />
    {:else if run.kind === 'import'}
      <ImportedBody {run} />
    {:else if run.sweep}
      {#if run.variables}<JobSeries {run} isCommand />{/if}
      <RunLog {id} attempt={run.attempt} />
    {/if}
  {:else if workspace.loaded}
    <h1>Run</h1>
    <EmptyState title="This run is not in the workspace" text="It was deleted, or its folder has moved.">
      <a class="button" href={routes.runs}>See all runs</a>
    </EmptyState>
  {/if}
</div>

<style>
  .annotations {
    margin-block: calc(-1 * var(--space-3)) calc(-1 * var(--space-2));
  }
</style>
