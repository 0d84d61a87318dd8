<!-- Copies a text to the clipboard, and shows a tick for a moment. -->
<script lang="ts">
  import Check from '@lucide/svelte/icons/check';
  import Copy from '@lucide/svelte/icons/copy';

  let { text, label }: { text: string; label: string } = $props();
  let copied = $state(false);

  async function copy() {
    await navigator.clipboard.writeText(text);
    copied = true;
    setTimeout(() => (copied = false), 1500);
  }
</script>

<button type="button" class="quiet" aria-label={label} title={label} onclick={copy}>
  {#if copied}<Check size={14} />{:else}<Copy size={14} />{/if}
</button>
