<!-- One section of a sweep's results, which folds away. Its charts are drawn only while it is open. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import type { Section } from '../../../core/report/document.ts';
  import Blocks from './Blocks.svelte';

  let { heading, blocks, startsOpen }: Section & { startsOpen: boolean } = $props();
  const key = $derived(`fold ${location.hash} ${heading}`);
  let chosen = $state(untrack(() => localStorage.getItem(key)));
  const open = $derived(chosen === null ? startsOpen : chosen === 'open');

  function toggle(event: Event) {
    event.preventDefault();
    chosen = open ? 'closed' : 'open';
    localStorage.setItem(key, chosen);
  }
</script>

<section class="panel" aria-label={heading}>
  <details {open}>
    <summary onclick={toggle}><h2>{heading}</h2></summary>
    {#if open}<div class="stack"><Blocks {blocks} /></div>{/if}
  </details>
</section>

<style>
  section {
    padding-block: var(--space-3);
  }
  h2 {
    display: inline;
    color: var(--text);
    overflow-wrap: anywhere;
  }
  .stack {
    gap: var(--space-4);
    margin: var(--space-3) 0 var(--space-1);
  }
</style>
