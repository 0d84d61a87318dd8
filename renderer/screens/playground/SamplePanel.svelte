<!-- The text or the chat, and the settings of sampling beside it. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { flagOf } from '../../../core/system/wording.ts';
  import type { ModelInfo } from '../../../core/train/describe-model.ts';
  import { shellLine } from '../../../core/train/settings/command-line.ts';
  import CommandLine from '../../components/CommandLine.svelte';
  import Field from '../../components/Field.svelte';
  import ChatPanel from './ChatPanel.svelte';
  import { chatWith } from './chats.svelte.ts';
  import { givenOptions, samplingForm, typedOptions } from './sampling-form.svelte.ts';
  import TextPanel from './TextPanel.svelte';

  interface Props {
    checkpoint: string;
    /** Undefined until it has been read. */
    model: ModelInfo | undefined;
    children: Snippet;
  }
  let { checkpoint, model, children }: Props = $props();

  const chats = $derived((model?.chats ?? chatWith(checkpoint).turns.length > 0) && samplingForm.chat);
  const Panel = $derived(chats ? ChatPanel : TextPanel);
  const typed = $derived(typedOptions());
  const flagged = (flag: string, text: string) => (text ? [flag, text] : []);
  const command = $derived(
    shellLine([
      ...['anneal', 'sample', checkpoint],
      ...(chats
        ? ['--chat', ...flagged('--system', chatWith(checkpoint).system)]
        : [...flagged('--prompt', samplingForm.prompt), ...(samplingForm.ignoreEos ? ['--ignore-eos'] : [])]),
      ...givenOptions().flatMap(([key, value]) => [flagOf(key), String(value)]),
    ]),
  );
</script>

<div class="columns">
  <Panel {checkpoint} modelNotes={model?.notes ?? []} />
  <section class="panel stack" aria-label="Settings">
    {@render children()}
    {#if model?.chats}
      <Field
        label="Mode"
        choices={[
          ['chat', 'Chat'],
          ['text', 'Continue a text'],
        ]}
        bind:value={
          () => (samplingForm.chat ? 'chat' : 'text'), (mode) => (samplingForm.chat = mode === 'chat')
        }
      />
    {/if}
    <div class="options">
      <Field
        label="Max tokens"
        help="How many to add at most."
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
    {#if !chats}
      <label class="row">
        <input type="checkbox" bind:checked={samplingForm.ignoreEos} />Go on past the end-of-text token
      </label>
    {/if}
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
</style>
