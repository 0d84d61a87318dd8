<!-- A problem with its remedy, or a plain note. -->
<script lang="ts">
  import CircleAlert from '@lucide/svelte/icons/circle-alert';
  import Info from '@lucide/svelte/icons/info';
  import type { Snippet } from 'svelte';
  import type { Problem } from '../../core/system/errors.ts';
  import { showAtField } from '../lib/words/field-problems.svelte.ts';
  import { inWindowWords, storedInWindowWords } from '../lib/words/in-window-words.ts';
  import { workspace } from '../lib/workspace.svelte.ts';

  let {
    problem,
    children,
  }: { problem?: Pick<Problem, 'message' | 'hint' | 'setting'> & { code?: string }; children?: Snippet } =
    $props();
  $effect(() => (problem?.setting ? showAtField(problem) : undefined));
  // The shell says so once, with the way to reconnect.
  const isToldAbove = $derived(
    problem?.code === 'disconnected' && workspace.problem !== undefined && !children,
  );
</script>

<div hidden={isToldAbove} class={['notice', { problem }]} role={problem ? 'alert' : 'note'}>
  <span class="icon">
    {#if problem}<CircleAlert size={15} />{:else}<Info size={15} />{/if}
  </span>
  <div class="grow">
    {#if problem}
      <!-- A message may quote another program's flags. A hint is all Anneal's own. -->
      <p><strong>{inWindowWords(problem.message)}</strong></p>
      <p>{storedInWindowWords(problem.hint)}</p>
    {/if}
    {@render children?.()}
  </div>
</div>

<style>
  .notice:not([hidden]) {
    display: flex;
  }
  .notice {
    gap: var(--space-2);
    padding: var(--space-2) var(--space-3);
    border-radius: var(--radius);
    background: var(--note-wash);
    overflow-wrap: anywhere;
  }
  .icon {
    display: flex;
    padding-top: 2px;
  }
  .problem {
    background: var(--bad-wash);
  }
  .problem .icon {
    color: var(--bad);
  }
  strong {
    font-weight: 580;
  }
</style>
