<!-- A titled table of results, which can be copied or saved for a paper. -->
<script lang="ts">
  import { alignments, cellText, isBest, type Table } from '../../../core/report/table.ts';
  import { plural } from '../../../core/system/units.ts';
  import { inWindowWords } from '../../lib/words/in-window-words.ts';
  import TableExport from './TableExport.svelte';

  let { table }: { table: Table } = $props();

  const FIRST_ROWS = 30;
  /** A longer text in a cell may take several lines. */
  const SHORT_CELL = 28;
  let exporting = $state(false);
  let showsAll = $state(false);
  const sides = $derived(alignments(table));
  const notes = $derived((table.notes ?? []).map(inWindowWords));
</script>

<div class="stack result">
  <div class="row">
    <h3 class="grow">{table.title}</h3>
    <button
      type="button"
      class="quiet"
      title="Copy or save as LaTeX, Markdown or CSV"
      aria-label="Export table: {table.title}"
      onclick={() => (exporting = true)}
    >
      Export table
    </button>
  </div>
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <div class="scroller" tabindex="0">
    <table aria-label={table.title}>
      <thead>
        <tr>
          {#each table.columns as { label }, at (at)}
            {#if label}<th scope="col" class={{ numeric: sides[at] === 'right' }}>{label}</th>{:else}<td
              ></td>{/if}
          {/each}
        </tr>
      </thead>
      <tbody>
        {#each showsAll ? table.rows : table.rows.slice(0, FIRST_ROWS) as row, index (index)}
          <tr>
            {#each sides as side, at (at)}
              {const text = $derived(cellText(row[at]))}
              <td class={{ numeric: side === 'right', long: text.length > SHORT_CELL }}>
                {#if isBest(row[at])}<strong title="The best">{text}</strong>{:else}{text}{/if}
              </td>
            {/each}
          </tr>
        {/each}
      </tbody>
    </table>
  </div>
  {#if table.rows.length > FIRST_ROWS}
    <button type="button" class="quiet" onclick={() => (showsAll = !showsAll)}>
      {showsAll ? `Show the first ${FIRST_ROWS}` : `Show all ${plural(table.rows.length, 'row')}`}
    </button>
  {/if}
  {#if notes.length > 0}<p class="muted small">{notes.join(' ')}</p>{/if}
</div>
{#if exporting}<TableExport table={{ ...table, notes }} onclose={() => (exporting = false)} />{/if}

<style>
  .result {
    gap: var(--space-1);
  }
  h3,
  p {
    overflow-wrap: anywhere;
  }
  .scroller {
    overflow-x: auto;
  }
  th {
    vertical-align: bottom;
  }
  td {
    white-space: nowrap;
  }
  .long {
    min-width: 22ch;
    white-space: normal;
    overflow-wrap: anywhere;
  }
  /* Text that follows a number would seem to belong to it. */
  .numeric + :not(.numeric) {
    padding-left: var(--space-3);
  }
  strong {
    font-weight: 650;
  }
</style>
