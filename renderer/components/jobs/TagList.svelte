<!-- A job's tags. With `onremove`, each has a button that takes it off. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';

  let { tags, onremove }: { tags: string[]; onremove?: (tag: string) => void } = $props();
</script>

{#each tags as tag (tag)}
  <span class="tag small">
    <bdi>{tag}</bdi>
    {#if onremove}
      <button type="button" class="quiet" aria-label="Remove the tag {tag}" onclick={() => onremove(tag)}>
        <X size={12} />
      </button>
    {/if}
  </span>
{/each}

<style>
  .tag {
    display: inline-flex;
    flex: none;
    align-items: center;
    padding: 1px var(--space-2);
    border-radius: var(--radius);
    background: var(--sunken);
    white-space: nowrap;
  }
  .tag:has(button) {
    padding: 0 0 0 var(--space-2);
  }
</style>
