<!-- What follows every branch: later stages, and scores on tasks. -->
<script lang="ts">
  import type { Problem } from '../../../core/system/errors.ts';
  import PickButton from '../../components/files/PickButton.svelte';
  import { baseName } from '../../lib/paths.ts';
  import AddButton from './AddButton.svelte';
  import ChangeCard from './ChangeCard.svelte';
  import PathList from './PathList.svelte';
  import { addChange } from './new-variants.ts';
  import type { SweepDraft } from './sweep-draft.svelte.ts';

  let { draft, problem }: { draft: SweepDraft; problem?: Pick<Problem, 'message' | 'hint'> | null } =
    $props();
  const { variants } = $derived(draft);
  const isOfTask = $derived(draft.tasks.some((file) => problem?.message.includes(baseName(file))));
</script>

<section class="panel stack" data-list>
  <h2>After each branch</h2>
  <p class="muted">
    Stages, such as a fine-tune, run in order, each on a schedule of its own.
    {#if draft.own}Tasks are multiple-choice questions in JSONL, with context, choices and answer.{/if}
  </p>
  {#if variants.stage.length > 0}<h3>Stages</h3>{/if}
  {#each variants.stage as texts, at (texts)}
    <ChangeCard {draft} kind="stage" bind:texts={variants.stage[at]} {at} {problem} />
  {/each}
  {#if draft.own && draft.tasks.length > 0}
    <h3>Tasks</h3>
    <PathList
      paths={draft.tasks}
      owner="the tasks"
      problem={isOfTask ? `${problem?.message} ${problem?.hint}` : undefined}
      onremove={(index) => draft.tasks.splice(index, 1)}
    />
  {/if}
  <div class="row" data-adds>
    <AddButton label="Add a stage" onadd={() => addChange(draft, 'stage')} />
    {#if draft.own}
      <PickButton kind="files" label="Add task files" onpick={(files) => draft.addTasks(files)} />
    {/if}
  </div>
</section>
