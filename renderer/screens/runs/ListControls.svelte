<!-- The row above the list: its filters, groups and columns. -->
<script lang="ts">
  import Columns from '@lucide/svelte/icons/columns-3';
  import Download from '@lucide/svelte/icons/download';
  import Layers from '@lucide/svelte/icons/layers';
  import { JOB_STATES } from '../../../core/jobs/store/job-state.ts';
  import type { RunView } from '../../../core/workspace/run-view.ts';
  import { saveCsv } from '../../lib/save-file.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import ColumnsDialog from './ColumnsDialog.svelte';
  import GroupDialog from './GroupDialog.svelte';
  import { runList } from './run-list.svelte.ts';
  import { runsCsv } from './runs-csv.ts';
  import { views } from './views.svelte.ts';

  const view = $derived(views.present);
  const set =
    <Key extends keyof RunView>(key: Key) =>
    (value: RunView[Key]) =>
      views.change({ [key]: value });
  /** A filter by a tag that no run has any more must still be seen. */
  const tags = $derived([...new Set([...workspace.tags, view.tag])].filter(Boolean));
  let dialog = $state<'groups' | 'columns'>();
  const onclose = () => (dialog = undefined);
</script>

<div class="row controls">
  <input
    type="search"
    aria-label="Filter runs"
    placeholder="Filter: words, or lr<1e-3"
    title="Words of a name, tag, note or command; a condition such as seed=1 or lr<1e-3; or -word to leave runs out"
    bind:value={() => view.search, set('search')}
  />
  <select aria-label="Filter by state" bind:value={() => view.state, set('state')}>
    <option value="">Any state</option>
    {#each JOB_STATES as state (state)}<option>{state}</option>{/each}
  </select>
  {#if tags.length > 0}
    <select aria-label="Filter by tag" bind:value={() => view.tag, set('tag')}>
      <option value="">Any tag</option>
      {#each tags as tag (tag)}<option value={tag}>{tag}</option>{/each}
    </select>
  {/if}
  {#if workspace.sweepJobs.length > 0}
    <label class="row muted">
      <input type="checkbox" bind:checked={() => view.withSweeps, set('withSweeps')} />Sweeps’ jobs
    </label>
  {/if}
  <div class="row actions">
    <button class={{ on: runList.groups }} onclick={() => (dialog = 'groups')}>
      <Layers size={14} />{runList.groups ? 'Grouped' : 'Group'}
    </button>
    <button onclick={() => (dialog = 'columns')}><Columns size={14} />Columns</button>
    <button
      disabled={runList.shown.length === 0 || runList.unread > 0}
      onclick={() => saveCsv('runs', runsCsv(runList.shown, runList.columns))}
    >
      <Download size={14} />Export CSV
    </button>
  </div>
</div>
{#if dialog === 'groups'}<GroupDialog {onclose} />{:else if dialog === 'columns'}<ColumnsDialog
    {onclose}
  />{/if}

<style>
  .controls {
    flex-wrap: wrap;
  }
  .controls input[type='search'] {
    flex: 1 1 120px;
    max-width: 320px;
  }
  select {
    width: auto;
    max-width: 130px;
  }
  .actions {
    margin-left: auto;
  }
  .on {
    background: var(--accent-wash);
    color: var(--accent);
  }
</style>
