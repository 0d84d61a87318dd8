<!-- Asks before a file is replaced. -->
<script lang="ts">
  import Dialog from '../components/Dialog.svelte';
  import { replacing } from '../lib/replacing.svelte.ts';
</script>

{#if replacing.question}
  {const { message, answer } = $derived(replacing.question)}
  <Dialog title="Replace it?" confirm="Replace" onconfirm={() => answer(true)} onclose={() => answer(false)}>
    <p>{message}</p>
    <p>A file that is replaced cannot be brought back. Other files in the folder stay.</p>
  </Dialog>
{/if}
