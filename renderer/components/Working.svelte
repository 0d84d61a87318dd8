<!-- Long work in progress, which can be cancelled. -->
<script lang="ts">
  import ProgressBar from './ProgressBar.svelte';

  let {
    text,
    detail,
    fraction,
    oncancel,
  }: { text: string; detail?: string; fraction?: number | null; oncancel?: () => void } = $props();
</script>

<div class="stack working">
  <div class="row">
    <span class="grow" role="status">{text}</span>
    {#if oncancel}<button type="button" class="quiet" onclick={oncancel}>Cancel</button>{/if}
  </div>
  <ProgressBar label={text} {fraction} />
  {#if detail !== undefined}<p class="muted small truncate">{detail}&nbsp;</p>{/if}
</div>

<style>
  .working {
    gap: var(--space-1);
  }
</style>
