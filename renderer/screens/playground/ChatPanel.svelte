<!-- A chat with a model, through its chat template. -->
<script lang="ts">
  import RotateCcw from '@lucide/svelte/icons/rotate-ccw';
  import Send from '@lucide/svelte/icons/send';
  import Square from '@lucide/svelte/icons/square';
  import type { Sample } from '../../../core/infer/sample.ts';
  import CopyButton from '../../components/CopyButton.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { chatWith, keptChatWith } from './chats.svelte.ts';
  import GrowingText from './GrowingText.svelte';
  import SampleStatus from './SampleStatus.svelte';
  import { optionsAreValid, samplingForm, samplingOptions } from './sampling-form.svelte.ts';

  /** The notes on the model are on the screen already. */
  let { checkpoint, modelNotes }: { checkpoint: string; modelNotes: string[] } = $props();

  const id = $props.id();
  const chat = $derived(chatWith(checkpoint));
  const messages = $derived([
    ...(chat.system.trim() ? [{ role: 'system', content: chat.system }] : []),
    ...$state.snapshot(chat.turns),
  ]);
  const sampling = new Task<Sample & { checkpoint: string }>();
  $effect(() => {
    void checkpoint;
    return () => sampling.reset();
  });
  const canAsk = $derived(optionsAreValid() && !sampling.busy);

  /** Replies to the chat, whose last turn is the user's. False if the model refused it. */
  async function reply(): Promise<boolean> {
    const input = { checkpoint, messages, ...samplingOptions() };
    const { turns } = keptChatWith(checkpoint);
    const answer = turns[turns.push({ role: 'assistant', content: '' }) - 1];
    sampling.reset();
    await sampling.run(({ signal }) =>
      call('models.sample', input, {
        signal,
        emit: (piece) => void (signal.aborted || (answer.content += piece)),
      }),
    );
    return !sampling.problem || answer.content !== '';
  }

  async function send() {
    const content = samplingForm.message;
    if (!canAsk || !content.trim()) return;
    const { turns } = keptChatWith(checkpoint);
    turns.push({ role: 'user', content });
    samplingForm.message = '';
    if (await reply()) return;
    // It goes back to be corrected, since every later turn would be refused for it too.
    turns.splice(-2);
    samplingForm.message = [content, samplingForm.message].filter(Boolean).join('\n');
  }

  function replyAgain() {
    keptChatWith(checkpoint).turns.pop();
    void reply();
  }

  function clear() {
    sampling.reset();
    keptChatWith(checkpoint).turns = [];
  }

  function sendOnEnter(event: KeyboardEvent) {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void send();
  }
</script>

<section class="panel stack" aria-label="Chat">
  <div class="row top">
    <label for={id}>System message</label>
    <textarea
      {id}
      dir="auto"
      rows="1"
      placeholder="The template's own, if any"
      bind:value={() => chat.system, (text) => (keptChatWith(checkpoint).system = text)}></textarea>
    <button disabled={chat.turns.length === 0} onclick={clear}>New chat</button>
  </div>
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <div class="sunken transcript" role="log" aria-label="Messages" aria-busy={sampling.busy} tabindex="0">
    <div class="stack">
      {#each chat.turns as { role, content }, index (index)}
        <div class={role} data-testid="turn">
          <h2 class="small">{role === 'user' ? 'You' : 'Model'}</h2>
          <p dir="auto"><GrowingText text={content} /></p>
        </div>
      {:else}
        <p class="muted">
          This model has a chat template. Its replies appear here, and it sees the earlier turns.
        </p>
      {/each}
    </div>
  </div>
  {#if sampling.problem}<Notice problem={sampling.problem} />{/if}
  <Notes notes={sampling.result?.notes.filter((note) => !modelNotes.includes(note)) ?? []} />
  <textarea
    aria-label="Message"
    dir="auto"
    rows="2"
    placeholder="Your message. Enter sends it, and Shift+Enter starts a new line."
    bind:value={samplingForm.message}
    onkeydown={sendOnEnter}></textarea>
  <div class="row">
    <button class="primary" disabled={!canAsk || !samplingForm.message.trim()} onclick={send}>
      <Send size={14} />Send
    </button>
    {#if sampling.busy}
      <button onclick={() => sampling.cancel()}><Square size={14} />Stop</button>
    {:else if chat.turns.length > 0}
      <button disabled={!canAsk} onclick={replyAgain}><RotateCcw size={14} />Reply again</button>
    {/if}
    <SampleStatus
      {checkpoint}
      result={sampling.result}
      loading={sampling.busy && !chat.turns.at(-1)?.content}
    />
    {#if chat.turns.length > 0}<CopyButton
        text={JSON.stringify({ messages })}
        label="Copy the chat as a JSON record"
      />{/if}
  </div>
</section>

<style>
  .top {
    align-items: baseline;
  }
  label {
    flex: none;
    font-weight: 540;
  }
  textarea {
    padding-inline: var(--space-3);
    resize: vertical;
  }
  /* A reversed column stays scrolled to its end as it grows, unless the user has scrolled up. */
  .transcript {
    display: flex;
    flex: 1 1 0;
    flex-direction: column-reverse;
    min-height: 200px;
    padding: var(--space-3);
    overflow: auto;
  }
  .transcript > div {
    margin-bottom: auto;
  }
  h2 {
    color: var(--muted);
    font-size: var(--small);
  }
  .user h2 {
    color: var(--accent);
  }
  p {
    max-width: 90ch;
    line-height: 1.55;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
</style>
