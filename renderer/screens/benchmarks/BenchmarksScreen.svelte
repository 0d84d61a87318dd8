<!-- The Benchmarks screen: one table, and the controls that add to it, update it and delete it. -->
<script lang="ts">
  import RefreshCw from '@lucide/svelte/icons/refresh-cw';
  import SlidersHorizontal from '@lucide/svelte/icons/sliders-horizontal';
  import Trash from '@lucide/svelte/icons/trash-2';
  import { onMount } from 'svelte';
  import { plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import EmptyState from '../../components/EmptyState.svelte';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import Working from '../../components/Working.svelte';
  import PickButton from '../../components/files/PickButton.svelte';
  import { call } from '../../lib/api.ts';
  import { router, routes } from '../../lib/router.svelte.ts';
  import { Task } from '../../lib/task.svelte.ts';
  import { formatTime } from '../../lib/words/time.ts';
  import IngestDialog from './IngestDialog.svelte';
  import ProfileDialog from './ProfileDialog.svelte';
  import StoredView from './StoredView.svelte';
  import { tables } from './tables.svelte.ts';

  /** With no name, the table that was updated last. */
  let { name, tab }: { name: string; tab: string } = $props();

  const { listing, ingesting } = tables;
  onMount(() => void tables.refresh());
  const all = $derived(listing.result?.tables ?? []);
  const named = (table?: string | null) =>
    all.find((each) => each.name.toLowerCase() === table?.toLowerCase());
  const record = $derived(named(name) ?? all.at(0));
  let dialog = $state<'profile' | 'delete'>();
  const deleting = new Task<{ notes: string[] }>();
  const ingested = $derived(named(ingesting.result?.table) === record ? ingesting.result : undefined);
  const onpick = (paths: string[]) => tables.offer(paths);

  function update(table: string) {
    dialog = undefined;
    void tables.ingest({ table });
  }

  async function remove(table: string) {
    ingesting.reset();
    await deleting.run((context) => call('benchmarks.delete', { table }, context));
    dialog = undefined;
    await tables.refresh();
  }
</script>

<svelte:window onfocus={() => tables.refresh()} />

<div class="screen">
  <header class="row">
    <div class="grow">
      <h1 class="truncate">{record?.name ?? 'Benchmarks'}</h1>
      {#if record}<p class="muted small figures truncate" data-testid="summary">
          {plural(record.rows, 'row')} from {plural(record.sources.length, 'source')}, read {formatTime(
            record.updatedAt,
          )}
        </p>{/if}
    </div>
    {#if record}
      {#if all.length > 1}
        <select
          aria-label="Another table"
          bind:value={() => record.name, (other) => router.go(routes.table(other, tab))}
        >
          {#each all as each (each.name)}<option>{each.name}</option>{/each}
        </select>
      {/if}
      <PickButton kind="folder" label="Add a folder" {onpick} />
      <PickButton kind="files" orFolders label="Add files" {onpick} />
      {#if record.sources.every(({ path }) => path !== null)}<button
          disabled={ingesting.busy}
          onclick={() => tables.ingest({ table: record.name, runs: true })}
        >
          Add my runs
        </button>{/if}
      <button
        class="quiet"
        aria-label="Update"
        title="Read every source again"
        disabled={ingesting.busy}
        onclick={() => update(record.name)}
      >
        <RefreshCw size={15} />
      </button>
      <button
        class="quiet"
        aria-label="Profile"
        title="Edit the lab's names and patterns"
        onclick={() => (dialog = 'profile')}
      >
        <SlidersHorizontal size={15} />
      </button>
      <button
        class="quiet"
        aria-label="Delete the table"
        title="Delete the table"
        disabled={ingesting.busy}
        onclick={() => (dialog = 'delete')}
      >
        <Trash size={15} />
      </button>
    {/if}
  </header>
  {#if ingesting.busy}
    <div class="panel">
      <Working
        text={ingesting.event?.text ?? 'Starting'}
        fraction={ingesting.event?.fraction}
        oncancel={() => ingesting.reset()}
      />
    </div>
  {/if}
  {#each [ingesting.problem, deleting.problem, listing.problem, ...(listing.result?.problems ?? [])] as problem, index (index)}
    {#if problem}<Notice {problem} />{/if}
  {/each}
  <Notes notes={(ingested ?? deleting.result)?.notes ?? []} />
  {#if record}
    {#key record.database}<StoredView {record} {tab} />{/key}
  {:else if listing.result && !ingesting.busy}
    <EmptyState
      title="Drop a folder of benchmark results"
      text="CSV and JSON from your own scripts, vLLM, SGLang, llama-bench, hyperfine and more become one table, with charts of which GPU is fastest for what."
    >
      <div class="row">
        <PickButton kind="folder" label="Choose a folder" {onpick} />
        <PickButton kind="files" orFolders label="Choose files" {onpick} />
        <button onclick={() => tables.openRuns()}>Use my runs</button>
      </div>
    </EmptyState>
  {/if}
</div>
{#if tables.offered && listing.result}{#key tables.offered}<IngestDialog
      paths={tables.offered}
      into={record?.name}
    />{/key}{/if}
{#if record && dialog === 'profile'}
  <ProfileDialog onsaved={() => update(record.name)} onclose={() => (dialog = undefined)} />
{:else if record && dialog === 'delete'}
  <Dialog
    title="Delete “{record.name}”?"
    confirm="Delete"
    onconfirm={() => remove(record.name)}
    onclose={() => (dialog = undefined)}
  >
    <p>The files that it was read from stay.</p>
  </Dialog>
{/if}

<style>
  select {
    width: 140px;
  }
</style>
