<!-- A study's charts and its table of conditions. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import type { OutputPaths } from '../../../../core/api/features/weights.ts';
  import {
    formatInteger,
    formatLoss,
    formatShare,
    formatValue,
    MISSING,
    plural,
  } from '../../../../core/system/units.ts';
  import { nonFiniteTotal } from '../../../../core/weights/analysis/histogram.ts';
  import type { StudyReport } from '../../../../core/weights/study/report.ts';
  import {
    conditionsCsv,
    conditionLabel,
    describeSizes,
    layersCsv,
    studyRows,
  } from '../../../../core/weights/study/table.ts';
  import Notes from '../../../components/Notes.svelte';
  import Chart from '../../../components/chart/Chart.svelte';
  import { saveCsv, saveFile } from '../../../lib/save-file.ts';
  import type { Lab } from '../lab.svelte.ts';
  import ConditionPanel from './ConditionPanel.svelte';
  import { studyFigures } from './figures.ts';

  interface Props {
    lab: Lab;
    places: OutputPaths;
    /** Whether Anneal can run the model. */
    runnable: boolean;
    report: StudyReport;
    previews: Record<string, Uint8Array[]>;
  }
  let { lab, places, runnable, report, previews }: Props = $props();

  const rows = $derived(studyRows(report));
  const { original } = $derived(report);
  let chosenId = $state('jpeg_q100_raw');
  const chosen = $derived(rows.find(({ condition_id }) => condition_id === chosenId) ?? rows[0]);
  const saveJson = () =>
    saveFile('study.json', new Blob([JSON.stringify(report, null, 2)], { type: 'application/json' }));
</script>

<Notes notes={report.notes} />
<div class="row">
  <p class="grow">
    <strong>{describeSizes(report)}</strong>
    {#if original}The original's loss is {formatLoss(original.loss)}, on {plural(
        original.tokens,
        'token',
      )}.{/if}
  </p>
  <button onclick={saveJson}><Download size={15} />JSON</button>
  <button onclick={() => saveCsv('conditions', conditionsCsv(report))}>Table as CSV</button>
  <button onclick={() => saveCsv('layers', layersCsv(report))}>Layers as CSV</button>
</div>
<div class="pair">
  {#each studyFigures(report) as figure (figure.title)}<div class="panel">
      <Chart {...figure} height={200} />
    </div>{/each}
</div>
<div class="beside">
  <div class="panel">
    <table aria-label="Conditions">
      <thead>
        <tr>
          <th>Stored as</th><th>Bits/weight</th><th>Rel. error</th><th>NaN, Inf</th>
          {#if original}<th>Loss</th><th>KL</th>{/if}
        </tr>
      </thead>
      <tbody>
        {#each rows as row (row.condition_id)}
          <tr class={{ chosen: row === chosen }}>
            <td>
              <button
                aria-pressed={row === chosen}
                title={row.condition_id}
                onclick={() => (chosenId = row.condition_id)}
              >
                {conditionLabel(row.condition_id)}
              </button>
            </td>
            <td>{row.bits_per_weight.toFixed(2)}</td>
            <td>{formatShare(row.relative_error)}</td>
            <td>{row.diagnostics ? formatInteger(nonFiniteTotal(row.diagnostics)) : MISSING}</td>
            {#if row.yields_nan}
              <td colspan="2" class="bad">yields NaN</td>
            {:else if original}
              <td>{formatLoss(row.loss)}</td><td>{formatValue(row.kl_divergence)}</td>
            {/if}
          </tr>
        {/each}
      </tbody>
    </table>
  </div>
  {#key chosen}<ConditionPanel
      {lab}
      {places}
      {runnable}
      row={chosen}
      tensor={report.preview_tensor}
      images={previews[chosen.condition_id]}
    />{/key}
</div>

<style>
  .beside {
    display: grid;
    grid-template-columns: minmax(0, 1fr) clamp(310px, 30%, 460px);
    align-items: start;
    gap: var(--space-4);
  }
  th,
  td {
    padding: 2px 6px;
    white-space: nowrap;
  }
  :is(th, td):not(:first-child) {
    text-align: right;
  }
  tbody tr {
    position: relative;
  }
  tbody tr:hover {
    background: var(--page);
  }
  tbody tr.chosen {
    background: var(--accent-wash);
  }
  td button,
  td button:hover:enabled {
    height: 24px;
    padding: 0;
    border: 0;
    background: none;
    font-weight: 450;
  }
  /* The whole row takes the click. */
  td button::after {
    position: absolute;
    inset: 0;
    content: '';
  }
  .bad {
    color: var(--bad);
  }
</style>
