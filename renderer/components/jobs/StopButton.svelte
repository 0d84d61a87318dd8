<!-- Asks for a stop, and once that is asked for, offers to force it. -->
<script lang="ts">
  import Square from '@lucide/svelte/icons/square';
  import X from '@lucide/svelte/icons/x';

  let { stopping, onstop }: { stopping: boolean; onstop: (force: boolean) => void } = $props();
</script>

<!-- Stop keeps its place at the row's end, so that a second click or Enter never reaches Kill. -->
{#if stopping}
  <button title="Kill it without waiting for it to save" onclick={() => onstop(true)}>
    <X size={14} />Kill
  </button>
{/if}
<button title="Save a checkpoint, then stop" disabled={stopping} onclick={() => onstop(false)}>
  <Square size={14} />Stop
</button>
