<!-- The header of a sweep's page, with all that can be done to the sweep. -->
<script lang="ts">
  import CopyPlus from '@lucide/svelte/icons/copy-plus';
  import GitBranchPlus from '@lucide/svelte/icons/git-branch-plus';
  import Play from '@lucide/svelte/icons/play';
  import { isActive } from '../../../core/jobs/store/job-state.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import Notice from '../../components/Notice.svelte';
  import Installing from '../../components/jobs/Installing.svelte';
  import RenameDelete from '../../components/jobs/RenameDelete.svelte';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import StopButton from '../../components/jobs/StopButton.svelte';
  import { call } from '../../lib/api.ts';
  import { attended, type StartProgress } from '../../lib/logins.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { cloneSweep, editSweep } from '../new-sweep/open-form.svelte.ts';
  import AddBudgets from './AddBudgets.svelte';
  import { hasEnded } from './grid-layout.ts';

  let { report, onchange }: { report: SweepReport; onchange: () => void } = $props();
  const { id, folder, record, stopping } = $derived(report);
  const acting = new Task<unknown, StartProgress>();
  let adding = $state(false);

  const act = (action: (context: CallContext<StartProgress>) => Promise<unknown>) =>
    void acting.run(action).then(onchange);
  export const start = (request: SweepRequest) =>
    act((context) => call('sweeps.start', { ...request, attended: true }, attended(context)));
  export const isBusy = () => acting.busy;

  function remove(unpulled: boolean) {
    void acting.run(async (context) => {
      workspace.leftBehind = await call(
        'sweeps.delete',
        { id, forget: report.state === 'unreachable', unpulled, attended: true },
        attended(context),
      );
      router.go(routes.sweeps);
    });
  }
</script>

<header class="row">
  <div class="row grow title">
    <h1 class="truncate" title={record.name}>{record.name}</h1>
    <StateBadge state={report.state} {stopping} />
  </div>
  {#if !isActive(report.state) && !report.branches.every(hasEnded)}
    <button
      class={{ primary: report.state !== 'done' }}
      title="Run what is not done yet"
      disabled={acting.busy}
      onclick={() => start({ out: folder, data: [], settings: {} })}
    >
      <Play size={14} />Resume
    </button>
  {:else if isActive(report.state)}
    <StopButton {stopping} onstop={(force) => act(() => call('sweeps.stop', { id, force }))} />
  {/if}
  <button disabled={acting.busy} onclick={() => (adding = true)}>
    <GitBranchPlus size={14} />Add budgets
  </button>
  {#if 'command' in record.trainer}
    <button
      title="Correct the command, or how its results are read. What is done stays"
      onclick={() => editSweep(report)}
    >
      Edit
    </button>
  {/if}
  <button title="A new sweep with these settings" onclick={() => cloneSweep(report)}>
    <CopyPlus size={14} />Clone
  </button>
  <RenameDelete
    kind="sweep"
    {id}
    isRemote={record.remote !== undefined}
    name={record.name}
    state={report.state}
    onrename={(name) => act(() => call('sweeps.rename', { id, name }))}
    ondelete={remove}
  />
</header>
{#if acting.event}<Installing progress={acting.event} oncancel={() => acting.reset()} />{/if}
{#if acting.problem}<Notice problem={acting.problem} />{/if}
{#if adding}<AddBudgets {report} onstart={start} onclose={() => (adding = false)} />{/if}

<style>
  .title {
    gap: var(--space-3);
  }
</style>
