<script lang="ts">
  import Play from '@lucide/svelte/icons/play';
  import { trainCommand } from '../../../core/train/command-line.ts';
  import { settingProblems } from '../../../core/train/settings.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Installing from '../../components/Installing.svelte';
  import MicromambaConsent from '../../components/MicromambaConsent.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import { call } from '../../lib/api.ts';
  import { describeForecast } from '../../lib/describe-engine.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { draft } from './draft.svelte.ts';
  import PlanSummary from './PlanSummary.svelte';
  import SettingsSection from './SettingsSection.svelte';
  import TextSection from './TextSection.svelte';

  const problems = $derived(settingProblems(draft.settings));
  const complete = $derived(draft.data.length > 0 && problems.length === 0);
  const planning = live(
    () => draft.request,
    async (signal) => (complete ? call('runs.plan', draft.request, { signal }) : undefined),
    150,
  );
  const plan = $derived(complete ? planning.result : undefined);
  const { starting } = draft;
  const problem = $derived(problems.at(0) ?? (complete ? planning.problem : undefined));
  const waits = $derived([...workspace.runs.values()].some(({ state }) => state === 'running'));
  let downloadMicromamba = $state(true);

  async function start() {
    const request = {
      ...draft.request,
      downloadMicromamba: downloadMicromamba && plan?.forecast.needsMicromamba,
    };
    await starting.run(async (context) => {
      const { id } = await call('runs.start', request, context);
      await Promise.all([workspace.refreshRun(id), workspace.refreshForecast()]);
      if (location.hash === routes.newRun) router.go(routes.run(id));
      draft.forgetRun();
    });
  }
</script>

<div class="screen">
  <h1>{draft.initFrom ? 'Continue from a checkpoint' : 'New run'}</h1>
  <div class="columns">
    <div class="stack">
      <TextSection excerpt={plan?.corpus.excerpt} />
      <SettingsSection {problems} planned={plan?.settings} />
    </div>
    <section class="panel stack plan" aria-label="Plan">
      {#if plan}
        <PlanSummary {plan} />
        {#if plan.forecast.needsInstall}
          <Notice>
            Starting installs native TensorFlow first, once: {plan.forecast.gpu
              ? 'several GB'
              : 'about 800 MB'}, and no root.
            {#if plan.forecast.needsMicromamba}<MicromambaConsent bind:agreed={downloadMicromamba} />{/if}
          </Notice>
        {/if}
      {:else if problem}
        <Notice {problem} />
      {:else if complete}
        <p class="muted">Reading the text</p>
        <ProgressBar label="Reading the text" />
      {:else}
        <p class="muted">Choose some text to see the model's size, its memory and its learning-rate curve.</p>
      {/if}
      {#if starting.event}
        <Installing progress={starting.event} oncancel={() => starting.reset()} />
      {:else}
        {#if starting.problem && !starting.busy && !problem}<Notice problem={starting.problem} />{/if}
        <button class="primary start" disabled={!plan || starting.busy} onclick={start}>
          <Play size={15} />Start
        </button>
      {/if}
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
  .start {
    height: 36px;
  }
  .centred {
    text-align: center;
  }
</style>
