<!-- A job's tags and note, with the button that edits them. -->
<script lang="ts">
  import Tag from '@lucide/svelte/icons/tag';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import TagDialog from './TagDialog.svelte';
  import TagList from './TagList.svelte';

  let { run }: { run: RunRow } = $props();
  const { tags, note } = $derived(run.annotations);
  let isEditing = $state(false);
</script>

<div class="stack annotations">
  <div class="row">
    <TagList {tags} />
    <button class="quiet" onclick={() => (isEditing = true)}>
      <Tag size={12} />{tags.length > 0 || note ? 'Edit tags and note' : 'Add tags or a note'}
    </button>
  </div>
  {#if note}<p dir="auto" data-testid="note">{note}</p>{/if}
</div>
{#if isEditing}<TagDialog runs={[run]} onclose={() => (isEditing = false)} />{/if}

<style>
  .annotations,
  .row {
    gap: var(--space-1);
  }
  .row {
    flex-wrap: wrap;
  }
  p {
    max-width: 90ch;
    white-space: pre-wrap;
    overflow-wrap: anywhere;
  }
</style>
