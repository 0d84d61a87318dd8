<!-- The buttons that rename and delete a job or a sweep, each with its dialog. -->
<script lang="ts">
  import TextCursorInput from '@lucide/svelte/icons/text-cursor-input';
  import Trash from '@lucide/svelte/icons/trash-2';
  import { isActive, type JobState } from '../../../core/jobs/store/job-state.ts';
  import Dialog from '../Dialog.svelte';
  import Field from '../Field.svelte';
  import DeleteDialog from './DeleteDialog.svelte';

  interface Props {
    kind: 'run' | 'job' | 'sweep';
    id: string;
    isRemote: boolean;
    name: string;
    /** What is under way cannot be deleted, but what cannot be reached can be forgotten. */
    state: JobState;
    onrename: (name: string) => void;
    /** With `unpulled`, output on a server that was never pulled goes too. */
    ondelete: (unpulled: boolean) => void;
  }
  let { kind, id, isRemote, name, state: standing, onrename, ondelete }: Props = $props();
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
  <DeleteDialog
    kind={kind === 'sweep' ? 'sweep' : 'run'}
    {id}
    {name}
    {isRemote}
    isUnreachable={standing === 'unreachable'}
    onconfirm={(unpulled) => close(() => ondelete(unpulled))}
    onclose={() => close()}
  />
{/if}
