<!-- The list of runs, with its filters and the comparison of those that are ticked. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import Plus from '@lucide/svelte/icons/plus';
  import Table from '@lucide/svelte/icons/table';
  import { JOB_STATES } from '../../../core/jobs/store/job-state.ts';
  import EmptyState from '../../components/EmptyState.svelte';
  import TextChooser from '../../components/files/TextChooser.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { saveCsv } from '../../lib/save-file.ts';
  import { workspace } from '../../lib/workspace.svelte.ts';
  import { tables } from '../benchmarks/tables.svelte.ts';
  import { draft } from '../new-run/draft.svelte.ts';
  import Comparison from './Comparison.svelte';
  import RunTable from './RunTable.svelte';
  import { runList, runsCsv } from './run-list.svelte.ts';

  const any = $derived(runList.listed.length > 0);
</script>

<div class="screen">
  <header class="row">
    <h1 class="grow">Runs</h1>
    {#if workspace.sweepJobs.length > 0}
      <label class="row muted"><input type="checkbox" bind:checked={runList.withSweeps} />Sweeps’ jobs</label>
    {/if}
    {#if any}
      <input
        type="search"
        aria-label="Filter runs"
        placeholder="Filter by name or text"
        bind:value={runList.search}
      />
      <select aria-label="Filter by state" bind:value={runList.state}>
        <option value="">Any state</option>
        {#each JOB_STATES as state (state)}<option>{state}</option>{/each}
      </select>
      <button disabled={runList.shown.length === 0} onclick={() => saveCsv('runs', runsCsv(runList.shown))}>
        <Download size={14} />Export CSV
      </button>
      <button onclick={() => tables.openRuns()}><Table size={14} />Open in Benchmarks</button>
    {/if}
    <a class={['button', { primary: any }]} href={routes.newRun}><Plus size={15} />New run</a>
  </header>
  {#if any}
    <RunTable />
    {#if runList.compared.length > 0}
      <Comparison />
    {:else}
      <p class="muted small">
        Tick runs to overlay their curves and see how their settings differ. Drop text anywhere to start
        another.
      </p>
    {/if}
  {:else if workspace.loaded}
    <EmptyState
      title="Drop some text to train a GPT on it"
      text="Files or folders of .txt, .md, .jsonl or .csv, in any script. In a few minutes you can sample from a model of your own."
    >
      <TextChooser examples onpick={(paths) => draft.openOn(paths)} />
    </EmptyState>
  {/if}
</div>

<style>
  header input[type='search'] {
    flex: 8 1 120px;
    max-width: 220px;
  }
  select {
    width: auto;
  }
</style>
