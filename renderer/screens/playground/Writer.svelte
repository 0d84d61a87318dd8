<!-- A prompt, and the text that a checkpoint streams after it. -->
<script lang="ts">
  import PenLine from '@lucide/svelte/icons/pen-line';
  import Square from '@lucide/svelte/icons/square';
  import type { Snippet } from 'svelte';
  import type { Sample } from '../../../core/infer/sample.ts';
  import { randomSeed, SAMPLING_DEFAULTS } from '../../../core/infer/sampling-options.ts';
  import { formatInteger } from '../../../core/system/units.ts';
  import { flagOf } from '../../../core/system/wording.ts';
  import { shellQuote } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import CopyButton from '../../components/CopyButton.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { knobs } from './knobs.svelte.ts';

  let { checkpoint, children }: { checkpoint: string; children: Snippet } = $props();

  const writing = new Task<Sample>();
  let written = $state({ prompt: '', completion: '' });
  $effect(() => () => writing.cancel());

  const command = $derived(
    [
      'anneal',
      'sample',
      checkpoint,
      ...Object.entries(knobs).flatMap(([name, value]) => (value ? [flagOf(name), value] : [])),
    ]
      .map(shellQuote)
      .join(' '),
  );

  function generate() {
    const number = (text: string, otherwise: number) => (text.trim() ? Number(text) : otherwise);
    const input = {
      checkpoint,
      prompt: knobs.prompt,
      maxTokens: number(knobs.maxTokens, SAMPLING_DEFAULTS.maxTokens),
      temperature: number(knobs.temperature, SAMPLING_DEFAULTS.temperature),
      topK: number(knobs.topK, SAMPLING_DEFAULTS.topK),
      seed: number(knobs.seed, randomSeed()),
    };
    writing.reset();
    written = { prompt: knobs.prompt, completion: '' };
    void writing.run(({ signal }) =>
      call('models.sample', input, { signal, emit: (piece) => (written.completion += piece) }),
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
      bind:value={knobs.prompt}
      onkeydown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && generate()}
    ></textarea>
    <div class="row">
      <button class="primary" onclick={() => (writing.busy ? writing.cancel() : generate())}>
        {#if writing.busy}<Square size={14} />Stop{:else}<PenLine size={14} />Generate{/if}
      </button>
      <span class="grow muted small figures" role="status">
        {#if writing.result}
          {formatInteger(writing.result.tokens)} tokens, {formatInteger(writing.result.tokens_per_second)} a second,
          seed {writing.result.seed}
        {:else if writing.busy && !written.completion}
          Loading the model
        {/if}
      </span>
      {#if written.completion}<CopyButton
          text={written.prompt + written.completion}
          label="Copy the text"
        />{/if}
    </div>
    {#if writing.problem}<Notice problem={writing.problem} />{/if}
    <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
    <pre class="sunken" dir="auto" tabindex="0" data-testid="output"><strong>{written.prompt}</strong
      >{written.completion}</pre>
  </section>
  <section class="panel stack" aria-label="Settings">
    {@render children()}
    <div class="knobs">
      <Field label="Tokens" help="How many to add." bind:value={knobs.maxTokens} />
      <Field
        label="Temperature"
        help="Higher is wilder; 0 takes the likeliest."
        bind:value={knobs.temperature}
      />
      <Field label="Top-k" help="Choose among this many; 0 for all." bind:value={knobs.topK} />
      <Field
        label="Seed"
        help="The same seed gives the same text."
        placeholder="Random"
        bind:value={knobs.seed}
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
  .knobs {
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
