<!-- Opens the dialog that exports a model as GGUF. -->
<script lang="ts">
  import FileOutput from '@lucide/svelte/icons/file-output';
  import ExportDialog from './ExportDialog.svelte';

  /** With a `label`, the button is only an icon, as in a table's row. */
  let { checkpoint, label }: { checkpoint: string; label?: string } = $props();
  let asking = $state(false);
</script>

<button
  class={{ quiet: label }}
  aria-label={label}
  title="Export as GGUF, for llama.cpp"
  onclick={() => (asking = true)}
>
  {#if label}<FileOutput size={14} />{:else}Export GGUF{/if}
</button>
{#if asking}<ExportDialog {checkpoint} onclose={() => (asking = false)} />{/if}
