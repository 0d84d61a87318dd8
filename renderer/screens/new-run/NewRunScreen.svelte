<script lang="ts">
  import type { InstallProgress } from '../../../core/engine/install.ts';
  import type { CallContext } from '../../../core/rpc/protocol.ts';
  import { trainCommand } from '../../../core/train/command-line.ts';
  import { settingProblems } from '../../../core/train/settings.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import StartButton from '../../components/training/StartButton.svelte';
  import TextSection from '../../components/training/TextSection.svelte';
  import { call } from '../../lib/api.ts';
  import { describeForecast } from '../../lib/describe-engine.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { draft } from './draft.svelte.ts';
  import PlanSummary from './PlanSummary.svelte';
  import SettingsSection from './SettingsSection.svelte';

  const problems = $derived(settingProblems(draft.settings));
  const complete = $derived(draft.data.length > 0 && problems.length === 0);
  const planning = live(
    () => draft.request,
    async (signal) => (complete ? call('runs.plan', draft.request, { signal }) : undefined),
    150,
  );
  const plan = $derived(complete ? planning.result : undefined);
  const problem = $derived(problems.at(0) ?? (complete ? planning.problem : undefined));
  const waits = $derived([...workspace.runs.values()].some(({ state }) => state === 'running'));

  async function start(downloadMicromamba: boolean, context: CallContext<InstallProgress>) {
    const { id } = await call('runs.start', { ...draft.request, downloadMicromamba }, context);
    await Promise.all([workspace.refreshRun(id), workspace.refreshForecast()]);
    if (location.hash === routes.newRun) router.go(routes.run(id));
    draft.forgetInputs();
  }
</script>

<div class="screen">
  <h1>{draft.initFrom ? 'Continue from a checkpoint' : 'New run'}</h1>
  <div class="columns">
    <div class="stack">
      <TextSection form={draft} excerpt={plan?.corpus.excerpt} />
      <SettingsSection {problems} planned={plan?.settings} />
    </div>
    <section class="panel stack plan" aria-label="Plan">
      {#if plan}
        <PlanSummary {plan} />
      {:else if problem}
        <Notice {problem} />
      {:else if complete}
        <p class="muted">Reading the text</p>
        <ProgressBar label="Reading the text" />
      {:else}
        <p class="muted">Choose some text to see the model's size, its memory and its learning-rate curve.</p>
      {/if}
      <StartButton starting={draft.starting} forecast={plan?.forecast} {start} />
      {#if plan}
        <p class="muted small centred">
          {describeForecast(plan.forecast)}{waits ? '. It waits for the run in progress.' : ''}
        </p>
        <details>
          <summary>Show the command</summary><CommandLine command={trainCommand(draft.request)} />
        </details>
      {/if}
    </section>
  </div>
</div>

<style>
  .columns {
    display: grid;
    grid-template-columns: minmax(0, 860px) 320px;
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
</style>
