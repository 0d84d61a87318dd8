<!-- Starts the study of a model, and shows its last results. -->
<script lang="ts">
  import type { OutputPaths } from '../../../../core/api/features/weights.ts';
  import { shellLine } from '../../../../core/train/settings/command-line.ts';
  import CommandLine from '../../../components/CommandLine.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Working from '../../../components/Working.svelte';
  import { call } from '../../../lib/api.ts';
  import { live } from '../../../lib/live.svelte.ts';
  import TextRow from '../TextRow.svelte';
  import { textFlags, type Lab, type Text } from '../lab.svelte.ts';
  import StudyResults from './StudyResults.svelte';

  /** `text` is null for a model that Anneal cannot run. */
  let { lab, places, text }: { lab: Lab; places: OutputPaths; text: Text | null } = $props();

  const { studying, path } = $derived(lab);
  const saved = live(
    () => studying.result,
    (signal) => call('weights.openStudy', { folder: places.study }, { signal }),
    0,
  );
  const start = () =>
    studying.run((context) => call('weights.study', { path, out: places.study, ...text }, context));
</script>

<section class="panel stack">
  {#if studying.busy}
    <Working
      text={studying.event?.text ?? 'Starting'}
      fraction={studying.event?.fraction}
      oncancel={() => studying.cancel()}
    />
  {:else}
    {#if !saved.result}
      <p>
        The study stores the weights as PNG and JPEG in 18 ways, and measures the errors. Raw fp16, GGUF's
        Q8_0 and Q4_0, and packs are measured for comparison.
        {#if !text}Losses need a GPT-2 folder with its configuration and tokenizer, which this is not.{/if}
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
        class={{ primary: !saved.result }}
        disabled={text !== null && !lab.hasValidLimit}
        onclick={start}
      >
        {saved.result ? 'Study again' : 'Start the study'}
      </button>
    </div>
    {#if studying.problem ?? saved.problem}<Notice problem={studying.problem ?? saved.problem} />{/if}
  {/if}
</section>
{#if saved.result}<StudyResults {lab} {places} runnable={text !== null} {...saved.result} />{/if}

<style>
  .start {
    align-items: start;
  }
</style>
