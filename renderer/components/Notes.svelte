<!-- What Anneal assumed, skipped or fell back to. -->
<script lang="ts">
  import { storedInWindowWords } from '../lib/words/in-window-words.ts';
  import Notice from './Notice.svelte';

  let { notes }: { notes: string[] } = $props();
</script>

{#each notes as note, index (index)}<Notice>{storedInWindowWords(note)}</Notice>{/each}
