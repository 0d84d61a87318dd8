<!-- Asks which logs to import. -->
<script lang="ts">
  import FileText from '@lucide/svelte/icons/file-text';
  import FolderOpen from '@lucide/svelte/icons/folder-open';
  import type { PickKind } from '../../core/api/features/common.ts';
  import Dialog from '../components/Dialog.svelte';
  import FolderBrowser from '../components/files/FolderBrowser.svelte';
  import { call } from '../lib/api.ts';
  import { importing, importPaths } from './importing.svelte.ts';

  let typed = $state('');
  /** Not by a `PickButton`, whose form would lie inside this one and submit it too. */
  let browsing = $state<PickKind>();

  function start(paths: string[]) {
    importing.isChoosing = false;
    importPaths(paths);
  }

  async function pick(kind: PickKind) {
    const paths = await call('files.pick', { kind, orFolders: true, near: typed });
    if (paths === null) browsing = kind;
    else if (paths.length > 0) start(paths);
  }
</script>

<Dialog
  title="Import runs"
  confirm="Import"
  disabled={!typed.trim()}
  onconfirm={() => start([typed.trim()])}
  onclose={() => (importing.isChoosing = false)}
>
  <p>
    Lists TensorBoard's event files, Lightning's metrics.csv, transformers' trainer_state.json and W&amp;B's
    CSV exports as runs. The logs are only read, and importing again adds what is new.
  </p>
  <label class="stack path">
    Folder or file<input spellcheck="false" placeholder="~/project/runs" bind:value={typed} />
  </label>
  <div class="row">
    <button type="button" onclick={() => pick('folder')}><FolderOpen size={15} />Choose a folder</button>
    <button type="button" onclick={() => pick('files')}><FileText size={15} />Choose files</button>
  </div>
</Dialog>
{#if browsing}<FolderBrowser kind={browsing} onpick={start} onclose={() => (browsing = undefined)} />{/if}

<style>
  .path {
    gap: var(--space-1);
  }
</style>
