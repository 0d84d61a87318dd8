<!-- A prompt, and the text that a checkpoint streams after it. -->
<script lang="ts">
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Square from '@lucide/svelte/icons/square';
  import type { Sample } from '../../../core/infer/sample.ts';
  import CopyButton from '../../components/CopyButton.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import GrowingText from './GrowingText.svelte';
  import SampleStatus from './SampleStatus.svelte';
  import { optionsAreValid, samplingForm, samplingOptions } from './sampling-form.svelte.ts';

  /** The notes on the model are on the screen already. */
  let { checkpoint, modelNotes }: { checkpoint: string; modelNotes: string[] } = $props();

  const sampling = new Task<Sample & { checkpoint: string }>();
  let output = $state({ prompt: '', completion: '' });
  // The text belongs to the model that wrote it, and goes when another is chosen.
  $effect(() => {
    void checkpoint;
    return () => {
      sampling.reset();
      output = { prompt: '', completion: '' };
    };
  });

  function generate() {
    if (!optionsAreValid()) return;
    const { prompt, ignoreEos } = samplingForm;
    const input = { checkpoint, prompt, ignoreEos, ...samplingOptions() };
    sampling.reset();
    output = { prompt, completion: '' };
    void sampling.run(({ signal }) =>
      call('models.sample', input, { signal, emit: (piece) => (output.completion += piece) }),
    );
  }
</script>

<section class="panel stack" aria-label="Text">
  <textarea
    aria-label="Prompt"
    dir="auto"
    rows="3"
    placeholder="Text to continue, or nothing. Ctrl+Enter generates."
    bind:value={samplingForm.prompt}
    onkeydown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && generate()}></textarea>
  <div class="row">
    <button class="primary" disabled={!optionsAreValid()} onclick={generate}>
      <PenLine size={14} />Generate
    </button>
    {#if sampling.busy}<button onclick={() => sampling.cancel()}><Square size={14} />Stop</button>{/if}
    <SampleStatus {checkpoint} result={sampling.result} loading={sampling.busy && !output.completion} />
    {#if output.completion}<CopyButton text={output.prompt + output.completion} label="Copy the text" />{/if}
  </div>
  {#if sampling.problem}<Notice problem={sampling.problem} />{/if}
  <Notes notes={sampling.result?.notes.filter((note) => !modelNotes.includes(note)) ?? []} />
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <pre class="sunken" dir="auto" tabindex="0" data-testid="output"><strong>{output.prompt}</strong
    ><GrowingText text={output.completion} /></pre>
</section>

<style>
  textarea {
    padding: var(--space-2) var(--space-3);
    resize: vertical;
  }
  textarea,
  pre {
    font: var(--body) / 1.55 var(--mono);
  }
  pre {
    flex: 1 1 0;
    min-height: 200px;
    overflow: auto;
  }
  strong {
    color: var(--accent);
  }
</style>
