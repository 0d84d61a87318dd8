<!-- The form for a sweep, beside the plan that it gives. -->
<script lang="ts">
  import type { ComponentProps } from 'svelte';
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
  import AfterSection from './AfterSection.svelte';
  import CommandSection from './CommandSection.svelte';
  import Commands from './Commands.svelte';
  import CompareSection from './CompareSection.svelte';
  import GridSection from './GridSection.svelte';
  import QuestionSection from './QuestionSection.svelte';
  import SweepSummary from './SweepSummary.svelte';
  import UploadNotice from './UploadNotice.svelte';
  import { closeDraft, showingDraft } from './open-form.svelte.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft }: { draft: SweepDraft } = $props();
  const { design } = $derived(draft.grid);
  const request = $derived(
    design.value && (!draft.own || draft.trunkPaths.length > 0 || draft.branchesOff)
      ? draft.sweep.value
      : undefined,
  );
  const planning = live(
    () => request,
    async (signal) => request && call('sweeps.plan', request, { signal }),
    150,
  );
  const dryRun = $derived(request && planning.result);
  /** Only the plan knows what a checkpoint's run hands on. */
  const inherited = $derived(
    draft.branchesOff && dryRun?.plan.isAllDecay && !draft.out ? dryRun.plan : undefined,
  );
  const problem = $derived(
    design.problem ?? draft.sweep.problem ?? (request && planning.problem) ?? dryRun?.obstacle,
  );

  const start: ComponentProps<typeof StartButton>['start'] = async (consent, context) => {
    if (!request) return;
    const { id } = await call('sweeps.start', { ...request, ...consent }, context);
    void workspace.refreshForecast();
    if (showingDraft() === draft) router.go(routes.sweep(id));
    closeDraft(draft);
  };
</script>

<div class="screen planning">
  <header class="row">
    <h1 class="grow truncate">{draft.edited ? `Edit “${draft.edited.name}”` : 'New sweep'}</h1>
    {#if !draft.edited}
      <div class="row choice" role="group" aria-label="Trainer">
        <button aria-pressed={draft.own} onclick={() => draft.chooseTrainer(true)}>Anneal’s trainer</button>
        <button aria-pressed={!draft.own} onclick={() => draft.chooseTrainer(false)}>Your own command</button>
      </div>
    {/if}
  </header>
  {#if draft.source}<UploadNotice {draft} source={draft.source} />{/if}
  <div class="columns">
    <div class="stack">
      {#if !draft.edited}<QuestionSection {draft} plannedRate={inherited?.trunks[0].lr} />{/if}
      {#if draft.own && !draft.where.readsThere}<TextSection
          form={draft}
          excerpt={dryRun?.plan.preview?.excerpt}
        />{/if}
      <WhereSection form={draft.where} kind="sweep" hasText={draft.own} sizes={draft.parsed.sizes.value}>
        {#if draft.own && draft.where.readsThere}<RemoteSources form={draft} />{/if}
        {#if !draft.own}<label class="row">
            <input type="checkbox" bind:checked={draft.uploadsCode} />The command’s folder is on this machine:
            upload it
          </label>{/if}
      </WhereSection>
      <GridSection {draft} inherited={inherited?.settings} />
      {#if !draft.own}<CommandSection {draft} />{/if}
      <CompareSection {draft} {problem} />
      <AfterSection {draft} {problem} />
    </div>
    <section class="panel stack plan" aria-label="Plan">
      {#if design.value}<SweepSummary
          design={inherited ?? design.value}
          plan={dryRun?.plan}
          own={draft.own}
        />{/if}
      {#if problem && 'code' in problem && problem.code === 'incomplete'}
        <p class="muted">{problem.message}</p>
      {:else if problem}
        <Notice {problem} />
      {:else if !request}
        <p class="muted">Choose some text to see the models’ sizes, and how often each budget repeats it.</p>
      {:else if !dryRun}
        <ProgressBar label="Planning" />
      {/if}
      <StartButton
        starting={draft.starting}
        forecast={problem ? undefined : dryRun?.forecast}
        {request}
        {start}
      />
      {#if request && dryRun}
        {#if draft.own}<p class="muted small centred">
            {describeForecast(dryRun.forecast, request.where)}
          </p>{/if}
        <Commands {request} jobs={dryRun.jobs} />
      {/if}
    </section>
  </div>
</div>

<style>
  .planning {
    --plan-width: minmax(360px, 36%);
  }
  /* It stays in view, so what does not fit must scroll. */
  .plan {
    max-height: calc(100vh - 2 * var(--space-5) - var(--space-2));
    overflow-y: auto;
  }
  .plan > :global(*) {
    flex: none;
  }
  .choice button[aria-pressed='true'] {
    border-color: var(--accent);
    background: var(--accent-wash);
    box-shadow: inset 0 0 0 1px var(--accent);
  }
</style>
