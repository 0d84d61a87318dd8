<!-- Where to go with a pack or a checkpoint that was just made. -->
<script lang="ts">
  import type { Snippet } from 'svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import type { Lab } from './lab.svelte.ts';

  let { lab, made, runnable, children }: { lab: Lab; made: string; runnable: boolean; children?: Snippet } =
    $props();
</script>

<div class="row">
  {@render children?.()}
  {#if runnable}<a class="button" href={routes.playgroundOn(made)}>Sample from it</a>{/if}
  <a class="button" href={routes.weightsOn(lab.path, 'compare')} onclick={() => lab.compareWith(made)}>
    Compare with the original
  </a>
</div>

<style>
  div {
    flex-wrap: wrap;
  }
</style>
