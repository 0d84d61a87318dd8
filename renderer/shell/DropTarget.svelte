<!-- The whole window takes drops: text starts a run, and a checkpoint opens in the playground. -->
<script lang="ts">
  import Notice from '../components/Notice.svelte';
  import Working from '../components/Working.svelte';
  import { call } from '../lib/api.ts';
  import { pathsOf, takeDrop } from '../lib/drop.ts';
  import { router, routes } from '../lib/router.svelte.ts';
  import { Task } from '../lib/task.svelte.ts';
  import { draft } from '../screens/new-run/draft.svelte.ts';

  const receiving = new Task<void, number>();
  /** Enter and leave fire for every element that is crossed, so they are counted. */
  let depth = $state(0);
  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes('Files') ?? false;

  function ondrop(event: DragEvent) {
    depth = 0;
    if (!event.dataTransfer || !hasFiles(event)) return;
    event.preventDefault();
    const dropped = takeDrop(event.dataTransfer);
    void receiving.run(async (context) => {
      const paths = await pathsOf(dropped, context);
      const model = await call('files.findModel', { paths }, { signal: context.signal });
      if (model) router.go(routes.playgroundOn(model));
      else if (location.hash === routes.newRun) draft.addText(paths);
      else draft.openOn(paths);
    });
  }
</script>

<svelte:window
  ondragenter={(event) => hasFiles(event) && depth++}
  ondragleave={() => (depth = Math.max(0, depth - 1))}
  ondragover={(event) => hasFiles(event) && event.preventDefault()}
  {ondrop}
/>

{#if depth > 0}
  <div class="overlay"><p class="panel">Drop text to train on it, or a checkpoint to sample from it</p></div>
{/if}
{#if receiving.busy || receiving.problem}
  <aside class="panel stack toast" aria-label="Drop">
    {#if receiving.busy}
      <Working
        text="Copying to the workspace"
        fraction={receiving.event}
        oncancel={() => receiving.reset()}
      />
    {:else}
      <Notice problem={receiving.problem} />
      <button onclick={() => receiving.reset()}>Dismiss</button>
    {/if}
  </aside>
{/if}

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
  .toast {
    position: fixed;
    right: var(--space-5);
    bottom: 48px;
    width: 360px;
    box-shadow: var(--shadow);
  }
</style>
