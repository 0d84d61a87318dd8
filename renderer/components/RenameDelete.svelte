<!-- The buttons that rename and delete a run or a sweep, each with its dialog. -->
<script lang="ts">
  import TextCursorInput from '@lucide/svelte/icons/text-cursor-input';
  import Trash from '@lucide/svelte/icons/trash-2';
  import type { Snippet } from 'svelte';
  import Dialog from './Dialog.svelte';
  import Field from './Field.svelte';

  interface Props {
    kind: string;
    name: string;
    /** What is under way cannot be deleted. */
    active: boolean;
    onrename: (name: string) => void;
    ondelete: () => void;
    /** What deleting takes away. */
    children: Snippet;
  }
  let { kind, name, active, onrename, ondelete, children }: Props = $props();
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
  </Dialog>
{/if}
