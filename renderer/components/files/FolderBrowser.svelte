<!-- Chooses files or a folder on the host's disk, for a browser, which has no dialog that could. -->
<script lang="ts">
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import Folder from '@lucide/svelte/icons/folder';
  import { onDestroy } from 'svelte';
  import type { PickKind } from '../../../core/api/features/common.ts';
  import type { Listing } from '../../../core/api/features/files.ts';
  import { refusal } from '../../../core/system/errors.ts';
  import { plural } from '../../../core/system/units.ts';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import Dialog from '../Dialog.svelte';
  import Notice from '../Notice.svelte';

  let { kind, onpick, onclose }: { kind: PickKind; onpick: (paths: string[]) => void; onclose: () => void } =
    $props();

  const LAST_FOLDER = 'anneal.lastFolder';
  const TYPING_PAUSE_MS = 200;
  const listing = new Task<Listing>();
  let typed = $state('');
  /** While a path is half typed, it is no fault that nothing is there. */
  let isTyping = $state(false);
  let ticked = $state<string[]>([]);
  let pause: ReturnType<typeof setTimeout> | undefined;
  onDestroy(() => {
    clearTimeout(pause);
    listing.cancel();
  });

  async function list(folder: string | undefined): Promise<Listing | undefined> {
    clearTimeout(pause);
    const listed = await listing.run(async (context) => {
      const found = await call('files.list', { folder }, context);
      if (found.file && kind === 'folder')
        throw refusal('no-such-path', `${found.file} is a file.`, 'Type the path of a folder.');
      return found;
    });
    if (listed) ticked = listed.file ? [listed.file] : [];
    return listed;
  }

  async function open(folder?: string): Promise<Listing | undefined> {
    isTyping = false;
    const listed = await list(folder);
    if (!listed) return undefined;
    typed = listed.file ?? listed.folder;
    localStorage.setItem(LAST_FOLDER, listed.folder);
    return listed;
  }
  void open(localStorage.getItem(LAST_FOLDER) ?? undefined);

  /** The list follows what is typed, so that nothing of the folder before it can be chosen. */
  function follow() {
    [isTyping, ticked] = [true, []];
    listing.cancel();
    clearTimeout(pause);
    pause = setTimeout(() => void list(typed), TYPING_PAUSE_MS);
  }

  function openTyped(event: KeyboardEvent) {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    void open(typed);
  }

  async function confirm() {
    const chosen = ticked;
    const listed = await open(typed);
    if (listed) onpick(kind === 'folder' ? [listed.folder] : chosen);
  }
</script>

<Dialog
  wide
  title={kind === 'files' ? 'Choose files' : 'Choose a folder'}
  confirm={kind === 'files' ? `Use ${plural(ticked.length, 'file')}` : 'Use this folder'}
  disabled={kind === 'files' ? ticked.length === 0 : !typed.trim()}
  onconfirm={confirm}
  {onclose}
>
  <p class="muted">On the machine that runs Anneal. To use files from another, drop them on the window.</p>
  <div class="row">
    <input aria-label="Folder" spellcheck="false" bind:value={typed} oninput={follow} onkeydown={openTyped} />
    <button
      type="button"
      aria-label="Up one folder"
      disabled={listing.result?.parent === null}
      onclick={() => open(listing.result?.parent ?? undefined)}
    >
      <ArrowUp size={15} />
    </button>
  </div>
  {#if listing.problem && !isTyping}<Notice problem={listing.problem} />{/if}
  <ul>
    {#if listing.problem && isTyping}<li class="muted note">{listing.problem.message}</li>{/if}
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
  .note {
    padding: var(--space-1) var(--space-2);
  }
  .entry input {
    margin: 0 1px;
  }
</style>
