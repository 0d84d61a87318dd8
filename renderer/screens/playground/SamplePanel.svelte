<!-- A prompt, and the text that a checkpoint streams after it. -->
<script lang="ts">
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Square from '@lucide/svelte/icons/square';
  import type { Snippet } from 'svelte';
  import { readTypedNumber } from '../../../core/formats/typed-number.ts';
  import type { Sample } from '../../../core/infer/sample.ts';
  import { randomSeed, SAMPLING_DEFAULTS } from '../../../core/infer/sampling-options.ts';
  import { formatInteger } from '../../../core/system/units.ts';
  import { flagOf } from '../../../core/system/wording.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import CopyButton from '../../components/CopyButton.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { baseName } from '../../lib/paths.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { samplingForm } from './sampling-form.svelte.ts';

  let { checkpoint, children }: { checkpoint: string; children: Snippet } = $props();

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

  const typed = $derived({
    maxTokens: readTypedNumber(samplingForm.maxTokens, { whole: true }),
    temperature: readTypedNumber(samplingForm.temperature),
    topK: readTypedNumber(samplingForm.topK, { whole: true }),
    seed: readTypedNumber(samplingForm.seed, { whole: true }),
  });
  const isValid = $derived(Object.values(typed).every(({ problem }) => !problem));
  /** Without the fields that are blank. */
  const given = $derived(
    Object.entries(typed).flatMap(([key, { value }]) => (value === undefined ? [] : [[key, value] as const])),
  );
  const command = $derived(
    shellLine([
      'anneal',
      'sample',
      checkpoint,
      ...(samplingForm.prompt ? ['--prompt', samplingForm.prompt] : []),
      ...given.flatMap(([key, value]) => [flagOf(key), String(value)]),
    ]),
  );

  function generate() {
    if (!isValid) return;
    const options = { ...SAMPLING_DEFAULTS, seed: randomSeed(), ...Object.fromEntries(given) };
    const input = { checkpoint, prompt: samplingForm.prompt, ...options };
    sampling.reset();
    output = { prompt: samplingForm.prompt, completion: '' };
    void sampling.run(({ signal }) =>
      call('models.sample', input, { signal, emit: (piece) => (output.completion += piece) }),
    );
  }
</script>

<div class="columns">
  <section class="panel stack" aria-label="Text">
    <textarea
      aria-label="Prompt"
      dir="auto"
      rows="3"
      placeholder="Text to continue, or nothing. Ctrl+Enter generates."
      bind:value={samplingForm.prompt}
      onkeydown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && generate()}
    ></textarea>
    <div class="row">
      <button class="primary" disabled={!isValid} onclick={generate}><PenLine size={14} />Generate</button>
      {#if sampling.busy}<button onclick={() => sampling.cancel()}><Square size={14} />Stop</button>{/if}
      <span class="grow muted small figures" role="status">
        {#if sampling.result}
          {formatInteger(sampling.result.tokens)} tokens, {formatInteger(sampling.result.tokens_per_second)} tokens/s,
          seed {sampling.result.seed}{sampling.result.checkpoint === checkpoint
            ? ''
            : `, from ${baseName(sampling.result.checkpoint)}`}
        {:else if sampling.busy && !output.completion}
          Loading the model
        {/if}
      </span>
      {#if output.completion}<CopyButton
          text={output.prompt + output.completion}
          label="Copy the text"
        />{/if}
    </div>
    {#if sampling.problem}<Notice problem={sampling.problem} />{/if}
    <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
    <pre class="sunken" dir="auto" tabindex="0" data-testid="output"><strong>{output.prompt}</strong
      >{output.completion}</pre>
  </section>
  <section class="panel stack" aria-label="Settings">
    {@render children()}
    <div class="options">
      <Field
        label="Max tokens"
        help="How many to add."
        problem={typed.maxTokens.problem}
        bind:value={samplingForm.maxTokens}
      />
      <Field
        label="Temperature"
        help="Higher is more random; 0 is greedy."
        problem={typed.temperature.problem}
        bind:value={samplingForm.temperature}
      />
      <Field
        label="Top-k"
        help="Choose among this many; 0 for all."
        problem={typed.topK.problem}
        bind:value={samplingForm.topK}
      />
      <Field
        label="Seed"
        help="The same seed gives the same text."
        placeholder="Random"
        problem={typed.seed.problem}
        bind:value={samplingForm.seed}
      />
    </div>
    <details><summary>Show the command</summary><CommandLine {command} /></details>
  </section>
</div>

<style>
  .columns {
    display: grid;
    flex: 1;
    grid-template-columns: minmax(0, 1fr) 320px;
    gap: var(--space-3);
  }
  .options {
    display: grid;
    grid-template-columns: 1fr 1fr;
    gap: var(--space-3);
  }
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
