<!-- A text that a model is writing. The browser lays out a whole block again when it changes, so the blocks are short. -->
<script lang="ts">
  import { textBlocks } from './text-blocks.ts';

  let { text }: { text: string } = $props();
</script>

{#each textBlocks(text) as block, index (index)}<span>{block}</span>{/each}

<style>
  /* The first goes on in the line of what stands before it. */
  span + span {
    display: block;
    content-visibility: auto;
    contain-intrinsic-block-size: auto 40lh;
  }
</style>
