<!-- The four questions that fill the form, and what the chosen one still needs. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { QUESTION_IDS, QUESTIONS, type QuestionId } from '../../../core/sweep/design/questions.ts';
  import Field from '../../components/Field.svelte';
  import Notice from '../../components/Notice.svelte';
  import { baseName } from '../../lib/paths.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import ExampleButton from './ExampleButton.svelte';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft, plannedRate }: { draft: SweepDraft; plannedRate?: number } = $props();
  const opening = new Task<void>();
  const { candidate, trunkPaths: paths } = $derived(draft);
  const areNamesApart = $derived(new Set(paths.map(baseName)).size === paths.length);
  /** The rates to try lie around the checkpoint's. */
  const lacksRate = $derived(draft.branchesOff && !draft.lists.rates.trim() && plannedRate === undefined);

  const FOR_COMMAND: Partial<Record<QuestionId, string>> = {
    data: 'Have the decay command take the candidate’s share from {candidate_share}.',
    recipe: 'Have the commands read {config}, or give the recipes other variables under “Compare”.',
  };
  const forCommand = $derived(!draft.own && draft.question && FOR_COMMAND[draft.question]);

  $effect(() => {
    void [paths.join(), candidate.isWanted, draft.variants];
    untrack(() => candidate.followText());
  });
</script>

<section class="panel stack">
  <h2>What do you want to know?</h2>
  <div class="questions" role="group" aria-label="Questions">
    {#each QUESTION_IDS as id (id)}
      <div class="question">
        <button
          type="button"
          class="described"
          aria-pressed={draft.question === id}
          disabled={id === 'rate' && lacksRate}
          onclick={() => draft.ask(id, plannedRate)}
        >
          {QUESTIONS[id].name}
          <span class={['muted', 'small', { spaced: draft.own }]}>{QUESTIONS[id].description}</span>
        </button>
        {#if draft.own}<span class="example"><ExampleButton {id} {draft} task={opening} /></span>{/if}
      </div>
    {/each}
  </div>
  {#if opening.problem}<Notice problem={opening.problem} />{/if}
  {#if forCommand}
    <p class="muted">{forCommand}</p>
  {:else if candidate.isWanted && paths.length < 2}
    <p class="muted">
      {paths.length === 0
        ? 'Choose your usual text below, and then the candidate'
        : 'Now add the candidate below'}: one file or one folder.
    </p>
  {:else if candidate.isWanted}
    <Field
      label="Candidate"
      help={draft.request.valData
        ? 'One decay trains on it, and the trunk does not. All are measured on your validation text.'
        : 'One decay trains on it, and the trunk does not. All are measured on some of each path, which is held out.'}
      choices={paths.map((path) => [path, areNamesApart ? baseName(path) : path])}
      bind:value={() => candidate.path || paths[paths.length - 1], (path) => candidate.choose(path)}
    />
  {/if}
</section>

<style>
  .questions {
    display: grid;
    grid-template-columns: repeat(2, minmax(0, 1fr));
    gap: var(--space-2);
  }
  .question {
    position: relative;
    display: grid;
  }
  .spaced {
    margin-bottom: 22px;
  }
  .example {
    position: absolute;
    bottom: var(--space-1);
    left: var(--space-1);
    display: flex;
  }
</style>
