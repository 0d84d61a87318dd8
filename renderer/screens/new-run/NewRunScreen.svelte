<!-- The form for a new run, beside the plan that it gives. -->
<script lang="ts">
  import type { ComponentProps } from 'svelte';
  import { trainCommand } from '../../../core/train/settings/command-line.ts';
  import { settingProblems } from '../../../core/train/settings/settings.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import WhereSection from '../../components/remote/WhereSection.svelte';
  import RemoteSources from '../../components/training/RemoteSources.svelte';
  import StartButton from '../../components/training/StartButton.svelte';
  import TextSection from '../../components/training/TextSection.svelte';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { describeForecast } from '../../lib/words/describe-engine.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { sweepDraft } from '../new-sweep/sweep-draft.svelte.ts';
  import PlanSummary from './PlanSummary.svelte';
  import SettingsSection from './SettingsSection.svelte';
  import { draft } from './draft.svelte.ts';

  const problems = $derived(
    settingProblems(draft.settings).map((each) => ({
      ...each,
      hint: draft.typingProblem(each.name) ?? each.hint,
    })),
  );
  const complete = $derived(draft.hasText && problems.length === 0);
  const planning = live(
    () => draft.request,
    async (signal) => (complete ? call('runs.plan', draft.request, { signal }) : undefined),
    150,
  );
  const plan = $derived(complete ? planning.result : undefined);
  const problem = $derived(problems.at(0) ?? (complete ? planning.problem : undefined));
  const waits = $derived(
    !draft.where.isRemote &&
      [...workspace.runs.values()].some(
        ({ state, remote, immediate }) => state === 'running' && !remote && !immediate,
      ),
  );

  const start: ComponentProps<typeof StartButton>['start'] = async (consent, context) => {
    const { id } = await call('runs.start', { ...draft.request, ...consent }, context);
    await Promise.all([workspace.refreshRun(id), workspace.refreshForecast()]);
    if (location.hash === routes.newRun) router.go(routes.run(id));
    draft.forgetInputs();
  };
</script>

<div class="screen planning">
  <header class="row">
    <h1 class="grow">{draft.initFrom ? 'Continue from a checkpoint' : 'New run'}</h1>
    {#if draft.request.data.length > 0 && !draft.initFrom}
      <button
        title="Train on this text for several budgets, and fit their law"
        onclick={() => sweepDraft.openOn(draft.request.data, draft.request)}
      >
        Sweep budgets instead
      </button>
    {/if}
  </header>
  <div class="columns">
    <div class="stack">
      {#if !draft.where.readsThere}<TextSection form={draft} excerpt={plan?.corpus.excerpt} />{/if}
      <WhereSection form={draft.where} kind="run" hasText>
        {#if draft.where.readsThere}<RemoteSources form={draft} />{/if}
      </WhereSection>
      <SettingsSection {problems} planned={plan?.settings} />
    </div>
    <section class="panel stack plan" aria-label="Plan">
      {#if plan}
        <PlanSummary {plan} remote={draft.where.isRemote} />
      {:else if problem}
        <Notice {problem} />
      {:else if complete}
        <p class="muted">Reading the text</p>
        <ProgressBar label="Reading the text" />
      {:else}
        <p class="muted">Choose some text to see the model's size, its memory and its learning-rate curve.</p>
      {/if}
      <StartButton starting={draft.starting} forecast={plan?.forecast} request={draft.request} {start} />
      {#if plan}
        <p class="muted small centred">
          {describeForecast(plan.forecast, draft.request.where)}{waits
            ? '. It waits for the run in progress.'
            : ''}
        </p>
        <details>
          <summary>Show the command</summary><CommandLine command={trainCommand(draft.request)} />
        </details>
      {/if}
    </section>
  </div>
</div>
