<!-- Starts the study of a model, and shows its last results. -->
<script lang="ts">
  import type { OutputPaths } from '../../../../core/api/features/weights.ts';
  import { shellLine } from '../../../../core/train/settings/command-line.ts';
  import type { TensorList } from '../../../../core/weights/analysis/inspect.ts';
  import CommandLine from '../../../components/CommandLine.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import TextRow from '../TextRow.svelte';
  import { textFlags, type Lab, type Text } from '../lab.svelte.ts';
  import ConditionActions from './ConditionActions.svelte';
  import StudyList from './StudyList.svelte';
  import StudyResults from './StudyResults.svelte';
  import { findStudies, folderForStudy } from './stored-studies.ts';

  /** `text` is null for a model that Anneal cannot run. */
  let { lab, model, places, text }: { lab: Lab; model: TensorList; places: OutputPaths; text: Text | null } =
    $props();

  const { studying, path } = $derived(lab);

  const saved = live(
    () => studying.result,
    async (signal) => {
      const found = await findStudies(model.path, places, signal);
      if (found.shown?.report.text) lab.offerText(found.shown.report.text);
      return found;
    },
    0,
  );
  const shown = $derived(saved.result?.shown);
  const losesLosses = $derived(Boolean(shown?.report.original) && !text?.data.length);

  /** It takes its inputs as they are now, since the study goes on after this tab has gone. */
  function start(studied: string, paths: OutputPaths, chosen: Text | null) {
    studying.start(chosen?.data ?? [], async (signal) => {
      const out = await folderForStudy(studied, paths, chosen, signal);
      return call('weights.startStudy', { path: studied, out, ...chosen }, { signal });
    });
  }
</script>

<section class="panel stack">
  {#if studying.busy}
    <Working
      text={studying.event?.text ?? 'Starting'}
      fraction={studying.event?.fraction}
      oncancel={() => studying.stop()}
    />
  {:else}
    {#if !shown}
      <p>
        The study stores the weights as PNG and JPEG in 18 ways, and measures the errors. Raw fp16, GGUF's
        Q8_0 and Q4_0, and packs are measured for comparison.
        {#if !text}Losses need the folder of a model that Anneal can run, which this is not.{/if}
      </p>
      <CommandLine
        command={shellLine(['anneal', 'weights', 'study', path, ...textFlags(text), '--out', 'study'])}
      />
    {/if}
    <div class="row start">
      <div class="grow stack">
        {#if text}<TextRow {lab} data={text.data} purpose="to see what each does to the model's loss" />{/if}
      </div>
      <button
        class={{ primary: !shown }}
        disabled={text !== null && !lab.hasValidLimit}
        onclick={() => start(model.path, places, text)}
      >
        {#if !shown}Start the study{:else if losesLosses}Study without text{:else}Study again{/if}
      </button>
    </div>
    {#if studying.problem ?? saved.problem}<Notice problem={studying.problem ?? saved.problem} />{/if}
  {/if}
</section>
{#if shown}
  <StudyResults study={shown}>
    {#snippet actions(condition)}<ConditionActions
        {lab}
        {places}
        runnable={text !== null}
        {condition}
      />{/snippet}
  </StudyResults>
{/if}
<StudyList title="Earlier studies" studies={saved.result?.others ?? []} />

<style>
  .start {
    align-items: start;
  }
</style>
