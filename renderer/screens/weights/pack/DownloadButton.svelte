<!-- Hands a pack to the user. It comes in parts, since it may be larger than one message can be. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import type { CallContext } from '../../../../core/rpc/protocol.ts';
  import { refusal } from '../../../../core/system/errors.ts';
  import Dialog from '../../../components/Dialog.svelte';
  import Notice from '../../../components/Notice.svelte';
  import { call } from '../../../lib/api.ts';
  import { baseName } from '../../../lib/paths.ts';
  import { saveFile } from '../../../lib/save-file.ts';
  import { Task } from '../../../lib/task.svelte.ts';

  let { path }: { path: string } = $props();

  const downloading = new Task<void, number>();

  async function download(file: string, { signal, emit }: CallContext<number>): Promise<void> {
    const parts: Blob[] = [];
    let first: string | undefined;
    for (let offset = 0; ;) {
      const { content, bytes, stamp } = await call('weights.readPack', { path: file, offset }, { signal });
      if (stamp !== (first ??= stamp))
        throw refusal('file-changed', `${file} changed during the download.`, 'Download it again.');
      if (content.length === 0) return saveFile(baseName(file), new Blob(parts, { type: 'application/zip' }));
      parts.push(new Blob([new Uint8Array(content)]));
      emit((offset += content.length) / bytes);
    }
  }
</script>

{#if downloading.busy}
  <button class="figures" onclick={() => downloading.cancel()}>
    Cancel the download ({Math.floor(100 * (downloading.event ?? 0))} %)
  </button>
{:else}
  <button onclick={() => downloading.run((context) => download(path, context))}>
    <Download size={15} />Download
  </button>
{/if}
{#if downloading.problem}
  <Dialog title="The pack was not downloaded" onclose={() => downloading.reset()}>
    <Notice problem={downloading.problem} />
  </Dialog>
{/if}
