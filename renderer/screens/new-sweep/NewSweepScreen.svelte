<script lang="ts">
  import type { InstallProgress } from '../../../core/engine/install.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import StartButton from '../../components/training/StartButton.svelte';
  import TextSection from '../../components/training/TextSection.svelte';
  import { call } from '../../lib/api.ts';
  import { describeForecast } from '../../lib/describe-engine.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import CommandSection from './CommandSection.svelte';
  import Commands from './Commands.svelte';
  import GridSection from './GridSection.svelte';
  import { sweepDraft as draft } from './sweep-draft.svelte.ts';
  import SweepSummary from './SweepSummary.svelte';

  const { design } = $derived(draft.grid);
  const request = $derived(
    design.value && (!draft.own || draft.data.length > 0) ? draft.sweep.value : undefined,
  );
  const planning = live(
    () => request,
    async (signal) => request && call('sweeps.plan', request, { signal }),
    150,
  );
  const dryRun = $derived(request && planning.result);
  const problem = $derived(
    design.problem ?? draft.sweep.problem ?? (request && planning.problem) ?? dryRun?.obstacle,
  );

  async function start(downloadMicromamba: boolean, context: CallContext<InstallProgress>) {
    if (!request) return;
    const { id } = await call('sweeps.start', { ...request, downloadMicromamba }, context);
    void workspace.refreshForecast();
    if (location.hash === routes.newSweep) router.go(routes.sweep(id));
    draft.forgetInputs();
  }
</script>

<div class="screen">
  <header class="row">
    <h1 class="grow">New sweep</h1>
    <div class="row choice" role="group" aria-label="Trainer">
      <button aria-pressed={draft.own} onclick={() => draft.chooseTrainer(true)}>Anneal’s trainer</button>
      <button aria-pressed={!draft.own} onclick={() => draft.chooseTrainer(false)}>Your own command</button>
    </div>
  </header>
  <div class="columns">
    <div class="stack">
      {#if draft.own}<TextSection form={draft} excerpt={dryRun?.plan.preview?.excerpt} />{/if}
      <GridSection />
      {#if !draft.own}<CommandSection />{/if}
    </div>
    <section class="panel stack plan" aria-label="Plan">
      {#if design.value}<SweepSummary design={design.value} plan={dryRun?.plan} own={draft.own} />{/if}
      {#if problem && 'code' in problem && problem.code === 'incomplete'}
        <p class="muted">{problem.message}</p>
      {:else if problem}
        <Notice {problem} />
      {:else if !request}
        <p class="muted">Choose some text to see the models’ sizes, and how often each budget repeats it.</p>
      {:else if !dryRun}
        <ProgressBar label="Planning" />
      {/if}
      <StartButton starting={draft.starting} forecast={problem ? undefined : dryRun?.forecast} {start} />
      {#if request && dryRun}
        {#if draft.own}<p class="muted small centred">{describeForecast(dryRun.forecast)}</p>{/if}
        <Commands {request} jobs={dryRun.jobs} />
      {/if}
    </section>
  </div>
</div>

<style>
  .columns {
    display: grid;
    grid-template-columns: minmax(0, 860px) minmax(360px, 36%);
    align-items: start;
    gap: var(--space-3);
  }
  .plan {
    position: sticky;
    top: var(--space-3);
  }
  .centred {
    text-align: center;
  }
  .choice button[aria-pressed='true'] {
    border-color: var(--accent);
    background: var(--accent-wash);
    box-shadow: inset 0 0 0 1px var(--accent);
  }
</style>
