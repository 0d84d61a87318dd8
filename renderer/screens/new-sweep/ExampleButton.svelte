<!-- Fills the form with a question's example. -->
<script lang="ts">
  import Sparkles from '@lucide/svelte/icons/sparkles';
  import type { Snippet } from 'svelte';
  import { QUESTIONS, type QuestionId } from '../../../core/sweep/design/questions.ts';
  import { call } from '../../lib/api.ts';
  import type { Task } from '../../lib/task.svelte.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  interface Props {
    id: QuestionId;
    draft: SweepDraft;
    /** One for all the buttons of a screen, which shows its problem. */
    task: Task<void>;
    onopen?: () => void;
    /** In place of the word “Example”. */
    children?: Snippet;
  }
  let { id, draft, task, onopen, children }: Props = $props();

  const open = () =>
    task.run(async ({ signal }) => {
      draft.openExample(id, await call('sweeps.example', { question: id }, { signal }));
      onopen?.();
    });
</script>

<button
  type="button"
  class={{ quiet: !children }}
  aria-label="Example: {QUESTIONS[id].name}"
  title="Fills the form with this question on text that Anneal writes itself; no network needed"
  onclick={open}
>
  <Sparkles size={children ? 15 : 13} />{#if children}{@render children()}{:else}Example{/if}
</button>
