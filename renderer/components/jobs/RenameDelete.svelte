<!-- The buttons that rename and delete a run or a sweep, each with its dialog. -->
<script lang="ts">
  import TextCursorInput from '@lucide/svelte/icons/text-cursor-input';
  import Trash from '@lucide/svelte/icons/trash-2';
  import type { Snippet } from 'svelte';
  import { isActive, type JobState } from '../../../core/jobs/store/job-state.ts';
  import Dialog from '../Dialog.svelte';
  import Field from '../Field.svelte';
  import Notice from '../Notice.svelte';

  interface Props {
    kind: string;
    name: string;
    /** What is under way cannot be deleted, but what cannot be reached can be forgotten. */
    state: JobState;
    onrename: (name: string) => void;
    ondelete: () => void;
    /** What deleting takes away. */
    children: Snippet;
  }
  let { kind, name, state: standing, onrename, ondelete, children }: Props = $props();
  const active = $derived(isActive(standing) && standing !== 'unreachable');
  let asking = $state<'rename' | 'delete'>();
  let typed = $state('');

  function close(then?: () => void) {
    asking = undefined;
    then?.();
  }
</script>

<button aria-label="Rename" title="Rename" onclick={() => ([typed, asking] = [name, 'rename'])}>
  <TextCursorInput size={14} />
</button>
<button
  aria-label="Delete"
  title={active ? `Stop the ${kind} to delete it` : 'Delete'}
  disabled={active}
  onclick={() => (asking = 'delete')}
>
  <Trash size={14} />
</button>

{#if asking === 'rename'}
  <Dialog
    title="Rename the {kind}"
    confirm="Rename"
    disabled={!typed.trim()}
    onconfirm={() => close(() => onrename(typed))}
    onclose={() => close()}
  >
    <Field label="Name" bind:value={typed} />
  </Dialog>
{:else if asking === 'delete'}
  <Dialog title="Delete “{name}”?" confirm="Delete" onconfirm={() => close(ondelete)} onclose={() => close()}>
    <p>{@render children()}</p>
    {#if standing === 'unreachable'}<Notice>
        Its server cannot be reached, so it may go on running there, and Anneal forgets it.
      </Notice>{/if}
  </Dialog>
{/if}
