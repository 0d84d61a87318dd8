<!-- A table's sources, and what became of each of their files. -->
<script lang="ts">
  import type { RowsQuery } from '../../../core/benchmarks/query/requests.ts';
  import type { StoredSource, TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import { formatInteger, plural } from '../../../core/system/units.ts';
  import Dialog from '../../components/Dialog.svelte';
  import ExportButton from './ExportButton.svelte';
  import PagedGrid from './PagedGrid.svelte';
  import { tables } from './tables.svelte.ts';

  let { record, problems }: { record: TableRecord; problems: number } = $props();

  let onlyProblems = $derived(problems > 0);
  let sort = $state.raw<RowsQuery['sort']>();
  const query = $derived<RowsQuery>({
    table: record.name,
    from: 'files',
    sort,
    columns: ['source_file', 'format', 'rows', 'problem', 'notes'],
    filters: onlyProblems ? [{ column: 'problem', operator: 'is not empty', value: '' }] : [],
  });
  const { busy } = $derived(tables.ingesting);
  const isCopy = (path: string | null) => tables.listing.result?.uploads.includes(path);
  let removing = $state.raw<StoredSource>();

  function remove(label: string) {
    removing = undefined;
    void tables.ingest({ table: record.name, remove: [label] });
  }
</script>

<ul class="panel" aria-label="Sources">
  {#each record.sources as source (source.label)}
    {const { label, path, rows, files } = $derived(source)}
    <li class="row">
      <strong>{label}</strong>
      <span class="grow muted small truncate" title={path}>
        {isCopy(path)
          ? 'A copy of what was dropped in a browser. Drop it again to update it.'
          : (path ?? "This workspace's finished runs and sweeps")}
      </span>
      <span class="muted small figures">
        {plural(rows, 'row')} from {plural(files, path ? 'file' : 'run')}
      </span>
      {#if path}<button
          class="quiet"
          aria-label="Change how {label} is read"
          disabled={busy}
          onclick={() => tables.offer([path])}
        >
          Change
        </button>{/if}
      <button class="quiet" aria-label="Remove {label}" disabled={busy} onclick={() => (removing = source)}>
        Remove
      </button>
    </li>
  {:else}
    <li class="muted">It has no sources.</li>
  {/each}
</ul>
<div class="row">
  <label class="row grow">
    <input type="checkbox" bind:checked={onlyProblems} />Only files with a problem ({formatInteger(problems)})
  </label>
  <ExportButton what={query} />
</div>
<PagedGrid label="Files" {query} onsort={(next) => (sort = next)} />
{#if removing}
  {const { label, path, rows } = $derived(removing)}
  <Dialog
    title="Remove “{label}”?"
    confirm="Remove"
    onconfirm={() => remove(label)}
    onclose={() => (removing = undefined)}
  >
    <p>
      The table loses its {plural(rows, 'row')}. The {path ? 'files' : 'runs'} that they were read from stay. If
      those are gone, the rows cannot be brought back.
    </p>
  </Dialog>
{/if}

<style>
  ul {
    max-height: 30vh;
    padding: var(--space-2) var(--space-4);
    overflow: auto;
  }
</style>
