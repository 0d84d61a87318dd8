<!-- Edits the tags of one job or of many, and the note of one. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { MAX_NOTE_LENGTH, parseTags } from '../../../core/jobs/store/tags.ts';
  import { plural } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import { call } from '../../lib/api.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import Dialog from '../Dialog.svelte';
  import Field from '../Field.svelte';
  import Notice from '../Notice.svelte';
  import TagList from './TagList.svelte';

  let { runs, onclose }: { runs: RunRow[]; onclose: () => void } = $props();

  const isOne = $derived(runs.length === 1);
  const noteBefore = untrack(() => runs[0].annotations.note);
  let note = $state(noteBefore);
  let typed = $state('');
  let removed = $state.raw<string[]>([]);
  const kept = $derived(
    [...new Set(runs.flatMap(({ annotations }) => annotations.tags))].filter((tag) => !removed.includes(tag)),
  );
  const saving = new Task<void>();

  function save() {
    const add = parseTags([typed]);
    const change = {
      add,
      remove: removed.filter((tag) => !add.includes(tag)),
      note: note === noteBefore ? undefined : note,
    };
    void saving.run(async () => {
      const ids = runs.map(({ id }) => id);
      const changed = await call('jobs.annotate', { ids, ...change });
      ids.forEach((id, at) => workspace.changeRun(id, changed[at]));
      onclose();
    });
  }
</script>

<Dialog
  title={isOne ? 'Tags and note' : `Tag ${plural(runs.length, 'run')}`}
  confirm="Save"
  disabled={saving.busy}
  onconfirm={save}
  {onclose}
>
  <Field
    label="Add tags"
    help="Set several apart with commas."
    suggestions={workspace.tags}
    bind:value={typed}
  />
  {#if kept.length > 0}
    <div class="row tags"><TagList tags={kept} onremove={(tag) => (removed = [...removed, tag])} /></div>
  {/if}
  {#if isOne}
    <label class="stack note">
      Note
      <textarea rows="5" aria-invalid={note.trim().length > MAX_NOTE_LENGTH} bind:value={note}></textarea>
    </label>
  {/if}
  {#if saving.problem}<Notice problem={saving.problem} />{/if}
</Dialog>

<style>
  .tags {
    flex-wrap: wrap;
    gap: var(--space-1);
  }
  .note {
    gap: 3px;
    font-weight: 540;
  }
  textarea {
    font-weight: 400;
    resize: vertical;
  }
</style>
