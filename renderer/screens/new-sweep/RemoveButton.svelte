<!-- Removes a row of the form, and leaves the keyboard's focus near it. -->
<script lang="ts">
  import X from '@lucide/svelte/icons/x';

  let { label, onremove }: { label: string; onremove: () => void } = $props();

  function remove({ currentTarget }: { currentTarget: HTMLElement }) {
    const adding = currentTarget.closest('[data-list]')?.querySelectorAll<HTMLElement>('[data-adds] button');
    onremove();
    [...(adding ?? [])].at(-1)?.focus({ preventScroll: true });
  }
</script>

<button type="button" class="quiet" aria-label="Remove {label}" title="Remove" onclick={remove}>
  <X size={14} />
</button>
