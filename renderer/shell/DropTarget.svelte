<!-- The whole window takes drops. Where a file has several uses, it asks. -->
<script lang="ts">
  import type { CallContext } from '../../core/rpc/protocol.ts';
  import Dialog from '../components/Dialog.svelte';
  import Notice from '../components/Notice.svelte';
  import Working from '../components/Working.svelte';
  import { pathsOf, takeDrop, type Dropped } from '../lib/drop.ts';
  import { baseName } from '../lib/paths.ts';
  import { Task } from '../lib/task.svelte.ts';
  import ImportPanel from './ImportPanel.svelte';
  import { usesOf, type Use } from './drop-uses.ts';

  const receiving = new Task<void, number>();
  /** A drop that comes while another is being copied takes its turn. */
  const waiting: Dropped[][] = [];
  const questions = $state<{ name: string; uses: Use[]; chosen: number }[]>([]);
  const question = $derived(questions.at(0));
  /** The element under a drag. Enters and leaves cannot be counted, since an element that is removed is never left. */
  let entered = $state.raw<EventTarget | null>(null);
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes('Files') ?? false;

  function ondragenter(event: DragEvent) {
    if (!hasFiles(event)) return;
    // A drop may follow with no dragover between.
    event.preventDefault();
    entered = event.target;
  }

  function ondrop(event: DragEvent) {
    entered = null;
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    waiting.push(takeDrop(event.dataTransfer));
    if (!receiving.busy) void receiving.run(receiveWaiting);
  }

  async function receive(dropped: Dropped[], context: CallContext<number>) {
    const paths = await pathsOf(dropped, context);
    const uses = await usesOf(paths, context.signal);
    if (uses.length === 1) uses[0].open();
    else questions.push({ name: baseName(paths[0]), uses, chosen: 0 });
  }

  /** One that fails stops no other. */
  async function receiveWaiting(context: CallContext<number>) {
    const errors: unknown[] = [];
    for (let next; !context.signal.aborted && (next = waiting.shift());)
      await receive(next, context).catch((error) => errors.push(error));
    if (errors.length > 0) throw errors[0];
  }

  function cancel() {
    waiting.length = 0;
    receiving.reset();
  }

  function answer() {
    question?.uses[question.chosen].open();
    questions.shift();
  }
</script>

<svelte:window
  {ondragenter}
  ondragleave={(event) => event.target === entered && (entered = null)}
  ondragover={(event) => hasFiles(event) && event.preventDefault()}
  {ondrop}
/>

{#if entered}
  <div class="overlay"><p class="panel">Drop text, a model, a task, a sweep file, logs, or results</p></div>
{/if}
{#if question}
  {#key question}
    <Dialog
      title="What is “{question.name}” for?"
      confirm="Open"
      onconfirm={answer}
      onclose={() => questions.shift()}
    >
      {#each question.uses as { label }, index (label)}
        <label class="row">
          <input type="radio" name="use" value={index} bind:group={question.chosen} />{label}
        </label>
      {/each}
    </Dialog>
  {/key}
{/if}
<div class="stack toasts">
  <ImportPanel />
  {#if receiving.busy || receiving.problem}
    <aside class="panel stack" aria-label="Drop">
      {#if receiving.busy}
        <Working text="Copying to the workspace" fraction={receiving.event} oncancel={cancel} />
      {:else}
        <Notice problem={receiving.problem} />
        <button onclick={() => receiving.reset()}>Dismiss</button>
      {/if}
    </aside>
  {/if}
</div>

<style>
  .overlay {
    position: fixed;
    inset: 0;
    z-index: 5;
    display: grid;
    place-items: center;
    border: 3px solid var(--accent);
    background: color-mix(in srgb, var(--page) 70%, transparent);
    font-size: var(--large);
    pointer-events: none;
  }
  .toasts {
    position: fixed;
    right: var(--space-5);
    bottom: 48px;
    z-index: 3;
    width: 360px;
  }
  aside {
    box-shadow: var(--shadow);
  }
</style>
