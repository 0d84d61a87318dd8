<!-- A table's sources, and what became of each of their files. -->
<script lang="ts">
  import type { RowsQuery } from '../../../core/benchmarks/query/requests.ts';
  import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';
  import { plural } from '../../../core/system/units.ts';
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
</script>

<ul class="panel" aria-label="Sources">
  {#each record.sources as { label, path, rows, files } (label)}
    <li class="row">
      <strong>{label}</strong>
      <span class="grow muted small truncate" title={path}>
        {path ?? "This workspace's finished runs and sweeps"}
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
      <button
        class="quiet"
        aria-label="Remove {label}"
        disabled={busy}
        onclick={() => tables.ingest({ table: record.name, remove: [label] })}
      >
        Remove
      </button>
    </li>
  {:else}
    <li class="muted">It has no sources.</li>
  {/each}
</ul>
<div class="row">
  <label class="row grow">
    <input type="checkbox" bind:checked={onlyProblems} />Only the {plural(problems, 'file')} with a problem
  </label>
  <ExportButton what={query} />
</div>
<PagedGrid label="Files" {query} onsort={(next) => (sort = next)} />

<style>
  ul {
    max-height: 30vh;
    padding: var(--space-2) var(--space-4);
    overflow: auto;
  }
</style>
