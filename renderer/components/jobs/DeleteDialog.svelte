<!-- Asks before a run or a sweep is deleted, and lists what goes and what stays, here and on its servers. -->
<script lang="ts">
  import type { DeletionPreview } from '../../../core/api/features/deletion.ts';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import Dialog from '../Dialog.svelte';
  import Notice from '../Notice.svelte';

  interface Props {
    kind: 'run' | 'sweep';
    id: string;
    name: string;
    isRemote: boolean;
    isUnreachable: boolean;
    onconfirm: (unpulled: boolean) => void;
    onclose: () => void;
  }
  let { kind, id, name, isRemote, isUnreachable, onconfirm, onclose }: Props = $props();
  let unpulled = $state(false);
  // A server may be slow to answer, so this machine's part is shown first.
  const [here, whole] = [new Task<DeletionPreview>(), new Task<DeletionPreview>()];
  const preview = $derived(whole.result ?? here.result);
  const problem = $derived(here.problem ?? whole.problem);
  const [target, asksServers] = $derived([id, isRemote]);

  $effect(() => {
    const input = { id: target, unpulled };
    const ask = (task: Task<DeletionPreview>, servers: boolean) =>
      void task.run(({ signal }) => call(`${kind}s.previewDeletion`, { ...input, servers }, { signal }));
    ask(here, false);
    if (asksServers) ask(whole, true);
    return () => [here, whole].forEach((task) => task.cancel());
  });
</script>

{#snippet list(title: string, lines: string[])}
  {#if lines.length > 0}
    <section aria-label={title}>
      <h3>{title}</h3>
      <ul>
        {#each lines as line (line)}<li>{line}</li>{/each}
      </ul>
    </section>
  {/if}
{/snippet}

<Dialog
  title="Delete “{name}”?"
  confirm="Delete"
  wide
  disabled={!preview && !problem}
  onconfirm={() => onconfirm(unpulled)}
  {onclose}
>
  {@render list('Deleted for good', preview?.goes ?? [])}
  {@render list('Stays', preview?.stays ?? [])}
  {#if whole.busy && !whole.result}
    <p class="muted" role="status">
      Asking its server. Output there that was never pulled stays in any case.
    </p>
  {/if}
  {#if preview?.hasUnpulled}
    <label class="row">
      <input type="checkbox" bind:checked={unpulled} />Also delete the output that was never pulled
    </label>
  {/if}
  {#if problem}<Notice {problem} />{/if}
  {#if isUnreachable}
    <Notice>Its server cannot be reached, so it may go on running there, and Anneal forgets it.</Notice>
  {/if}
</Dialog>

<style>
  ul {
    margin: var(--space-1) 0 0;
    padding-left: var(--space-4);
  }
</style>
