<!-- A model's task scores, and their export. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { scoresTable } from '../../../core/infer/tasks/table.ts';
  import type { TaskScore } from '../../../core/infer/tasks/task.ts';
  import { cellText, tableCsv } from '../../../core/report/table.ts';
  import { baseName } from '../../lib/paths.ts';
  import { saveCsv } from '../../lib/save-file.ts';

  let { scores, checkpoint }: { scores: Record<string, TaskScore>; checkpoint: string } = $props();
  const table = $derived(scoresTable(scores));
</script>

<div class="row">
  <h2 class="grow truncate" title={checkpoint}>Scores of {baseName(checkpoint)}</h2>
  <button class="quiet" onclick={() => saveCsv(`${baseName(checkpoint)}-tasks`, tableCsv(table))}>
    <Download size={14} />CSV
  </button>
</div>
<table aria-label={table.title}>
  <thead>
    <tr>
      {#each table.columns as { label } (label)}<th scope="col">{label}</th>{/each}
    </tr>
  </thead>
  <tbody>
    {#each table.rows as row (row[0])}
      <tr>
        {#each row as cell, at (at)}<td>{cellText(cell)}</td>{/each}
      </tr>
    {/each}
  </tbody>
</table>
<p class="muted small">{table.notes?.join(' ')}</p>

<style>
  td {
    white-space: nowrap;
  }
  td:first-child {
    overflow-wrap: anywhere;
    white-space: normal;
  }
</style>
