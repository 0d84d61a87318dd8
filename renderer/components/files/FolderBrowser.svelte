<!-- Chooses files or a folder on the host's disk, for a browser, which has no dialog that could. -->
<script lang="ts">
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import Folder from '@lucide/svelte/icons/folder';
  import type { PickKind } from '../../../core/api/features/common.ts';
  import type { Listing } from '../../../core/api/features/files.ts';
  import { plural } from '../../../core/system/units.ts';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import Dialog from '../Dialog.svelte';
  import Notice from '../Notice.svelte';

  let { kind, onpick, onclose }: { kind: PickKind; onpick: (paths: string[]) => void; onclose: () => void } =
    $props();

  const LAST_FOLDER = 'anneal.lastFolder';
  const listing = new Task<Listing>();
  let typed = $state('');
  let ticked = $state<string[]>([]);
  const chosen = $derived(kind === 'files' ? ticked : listing.result ? [listing.result.folder] : []);

  async function open(folder?: string) {
    const listed = await listing.run((context) => call('files.list', { folder }, context));
    if (!listed) return;
    typed = listed.folder;
    ticked = [];
    localStorage.setItem(LAST_FOLDER, listed.folder);
  }
  void open(localStorage.getItem(LAST_FOLDER) ?? undefined);

  function openTyped(event: KeyboardEvent) {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    void open(typed);
  }
</script>

<Dialog
  wide
  title={kind === 'files' ? 'Choose files' : 'Choose a folder'}
  confirm={kind === 'files' ? `Use ${plural(ticked.length, 'file')}` : 'Use this folder'}
  disabled={chosen.length === 0}
  onconfirm={() => onpick(chosen)}
  {onclose}
>
  <p class="muted">On the machine that runs Anneal. To use files from another, drop them on the window.</p>
  <div class="row">
    <input aria-label="Folder" spellcheck="false" bind:value={typed} onkeydown={openTyped} />
    <button
      type="button"
      aria-label="Up one folder"
      disabled={listing.result?.parent === null}
      onclick={() => open(listing.result?.parent ?? undefined)}
    >
      <ArrowUp size={15} />
    </button>
  </div>
  {#if listing.problem}<Notice problem={listing.problem} />{/if}
  <ul>
    {#each listing.result?.entries ?? [] as { name, path, isFolder } (path)}
      <li>
        {#if isFolder}
          <button type="button" class="entry" onclick={() => open(path)}>
            <Folder size={15} /><span class="truncate">{name}</span>
          </button>
        {:else}
          <label class={['row entry', { muted: kind === 'folder' }]}>
            <input type="checkbox" value={path} disabled={kind === 'folder'} bind:group={ticked} />
            <span class="truncate">{name}</span>
          </label>
        {/if}
      </li>
    {/each}
    {#if listing.result?.more}<li class="row entry muted">
        {plural(listing.result.more, 'more item')} not shown
      </li>{/if}
  </ul>
</Dialog>

<style>
  ul {
    height: 300px;
    padding: var(--space-1);
    overflow: auto;
    border: 1px solid var(--line);
    border-radius: var(--radius);
    list-style: none;
  }
  li {
    content-visibility: auto;
    contain-intrinsic-size: 28px;
  }
  .entry {
    justify-content: start;
    gap: var(--space-2);
    width: 100%;
    height: 28px;
    padding: 0 var(--space-2);
    border: 0;
    font-weight: inherit;
    outline-offset: -2px;
  }
  .entry input {
    margin: 0 1px;
  }
</style>
