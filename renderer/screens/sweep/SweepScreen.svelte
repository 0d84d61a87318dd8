<script lang="ts">
  import { allJobs } from '../../../core/sweep/results/summary.ts';
  import CopyButton from '../../components/CopyButton.svelte';
  import EmptyState from '../../components/EmptyState.svelte';
  import Notice from '../../components/Notice.svelte';
  import SweepCommand from '../../components/jobs/SweepCommand.svelte';
  import JobLocation from '../../components/remote/JobLocation.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import JobProblems from './JobProblems.svelte';
  import Results from './Results.svelte';
  import SweepActions from './SweepActions.svelte';

  let { id }: { id: string } = $props();
  let changes = $state(0);
  let actions = $state<ReturnType<typeof SweepActions>>();
  const fetched = live(
    () => [workspace.sweepJobs, changes],
    (signal) => call('sweeps.get', { id }, { signal }),
    400,
  );
  const report = $derived(fetched.result);

  // What an external trainer prints changes no job's row, so it is polled.
  $effect(() => {
    if (report?.state !== 'running' || 'own' in report.record.trainer) return;
    const timer = setTimeout(() => changes++, 1000);
    return () => clearTimeout(timer);
  });
</script>

<div class="screen">
  {#if report}
    <SweepActions bind:this={actions} {report} onchange={() => changes++} />
    <JobLocation {id} jobs={allJobs(report)} />
    <JobProblems {report} />
    <Results
      {report}
      isStarting={actions?.isBusy() ?? false}
      onstart={(request) => actions?.start(request)}
    />
    <section class="panel stack">
      <div class="row">
        <h2>Set-up</h2>
        <span class="grow muted small truncate folder">{report.folder}</span>
        <CopyButton text={report.folder} label="Copy the folder's path" />
      </div>
      <SweepCommand request={report.request} />
    </section>
  {:else if fetched.problem}
    <h1>Sweep</h1>
    {#if fetched.problem.code === 'no-such-sweep'}
      <EmptyState title="This sweep is not in the workspace" text="It was deleted, or its folder has moved.">
        <a class="button" href={routes.sweeps}>See all sweeps</a>
      </EmptyState>
    {:else}
      <Notice problem={fetched.problem} />
    {/if}
  {/if}
</div>

<style>
  .folder {
    text-align: right;
  }
</style>
