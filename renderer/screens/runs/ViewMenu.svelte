<!-- Opens, saves, updates, renames and deletes views. -->
<script lang="ts">
  import TextCursorInput from '@lucide/svelte/icons/text-cursor-input';
  import Trash from '@lucide/svelte/icons/trash-2';
  import Dialog from '../../components/Dialog.svelte';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { Task } from '../../lib/task.svelte.ts';
  import { views } from './views.svelte.ts';

  const { opened, isChanged, stored } = $derived(views);
  let asking = $state<'save' | 'rename' | 'delete'>();
  let name = $state('');
  const working = new Task<void>();

  function ask(what: typeof asking) {
    working.reset();
    [asking, name] = [what, what === 'rename' ? (opened?.name ?? '') : ''];
  }
  const run = (work: () => Promise<void>) => working.run(() => work().then(() => void (asking = undefined)));
  const close = () => ask(undefined);
  void views.refresh();
</script>

<!-- Another window may have saved one. -->
<svelte:window onfocus={() => views.refresh()} />

<div class="row menu" role="group" aria-label="Views">
  {#if stored.saved.length > 0 || isChanged}
    <select
      aria-label="View"
      onfocus={() => views.refresh()}
      bind:value={
        () => (isChanged ? 'changed' : (opened?.id ?? 'default')),
        (chosen) => chosen !== 'changed' && views.open(stored.saved.find(({ id }) => id === chosen))
      }
    >
      {#if isChanged}<option value="changed">
          {opened ? `${opened.name} (changed)` : 'Unsaved view'}
        </option>{/if}
      <option value="default">Default view</option>
      {#each stored.saved as { id, name } (id)}<option value={id}>{name}</option>{/each}
    </select>
  {/if}
  {#if opened && isChanged}
    <button
      class="quiet"
      title="Store the changes in this view"
      onclick={() => run(() => views.edit(opened.id, { view: views.present }))}
    >
      Update
    </button>
  {/if}
  {#if opened || isChanged}<button class="quiet" onclick={() => ask('save')}>Save as…</button>{/if}
  {#if opened}
    <button class="quiet" aria-label="Rename the view" title="Rename the view" onclick={() => ask('rename')}>
      <TextCursorInput size={14} />
    </button>
    <button class="quiet" aria-label="Delete the view" title="Delete the view" onclick={() => ask('delete')}>
      <Trash size={14} />
    </button>
  {/if}
</div>

{#if asking === 'delete' && opened}
  <Dialog
    title="Delete the view"
    confirm="Delete"
    onconfirm={() => run(() => views.delete(opened.id))}
    onclose={close}
  >
    <p>“{opened.name}” is deleted. Its runs stay, and so does what the screen now shows.</p>
    {#if working.problem}<Notice problem={working.problem} />{/if}
  </Dialog>
{:else if asking}
  {const renamed = $derived(asking === 'rename' ? opened : undefined)}
  <Dialog
    title={renamed ? 'Rename the view' : 'Save the view'}
    confirm={renamed ? 'Rename' : 'Save'}
    disabled={!name.trim() || working.busy}
    onconfirm={() => run(() => (renamed ? views.edit(renamed.id, { name }) : views.saveAs(name)))}
    onclose={close}
  >
    <Field
      label="Name"
      help="A view holds the filter, columns, order, groups, ticked runs and charts."
      bind:value={name}
    />
    {#if working.problem}<Notice problem={working.problem} />{/if}
  </Dialog>
{:else if working.problem}
  <Dialog title="The view was not updated" onclose={close}><Notice problem={working.problem} /></Dialog>
{/if}

<style>
  .menu {
    flex: 1 1 0;
    gap: 0;
    min-width: min-content;
  }
  select {
    width: auto;
    max-width: 190px;
    margin: 0 var(--space-1) 0 var(--space-2);
  }
</style>
