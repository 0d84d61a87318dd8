<!-- Opens the system's file dialog, or the folder browser where the host has none. -->
<script lang="ts">
  import FileText from '@lucide/svelte/icons/file-text';
  import FolderOpen from '@lucide/svelte/icons/folder-open';
  import type { PickRequest } from '../../../core/api/features/common.ts';
  import { call } from '../../lib/api.ts';
  import FolderBrowser from './FolderBrowser.svelte';

  interface Props extends PickRequest {
    label: string;
    onpick: (paths: string[]) => void;
  }
  let { kind, orFolders, near, label, onpick }: Props = $props();
  let browsing = $state(false);

  function finish(paths: string[] | null) {
    browsing = paths === null;
    if (paths?.length) onpick(paths);
  }
</script>

<button type="button" onclick={async () => finish(await call('files.pick', { kind, orFolders, near }))}>
  {#if kind === 'files'}<FileText size={15} />{:else}<FolderOpen size={15} />{/if}{label}
</button>
{#if browsing}<FolderBrowser {kind} onpick={finish} onclose={() => finish([])} />{/if}
