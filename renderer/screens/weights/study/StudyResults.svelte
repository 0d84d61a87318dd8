<!-- A study's charts and its table of conditions. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import type { Snippet } from 'svelte';
  import {
    formatInteger,
    formatLoss,
    formatShare,
    formatValue,
    MISSING,
  } from '../../../../core/system/units.ts';
  import type { OpenedStudy } from '../../../../core/weights/study/catalog.ts';
  import {
    conditionsCsv,
    conditionLabel,
    describeOriginal,
    describeSizes,
    layersCsv,
    nonFiniteOf,
    studyRows,
  } from '../../../../core/weights/study/table.ts';
  import Notes from '../../../components/Notes.svelte';
  import Notice from '../../../components/Notice.svelte';
  import Chart from '../../../components/chart/Chart.svelte';
  import { baseName } from '../../../lib/paths.ts';
  import { saveCsv, saveFile } from '../../../lib/save-file.ts';
  import ConditionPanel from './ConditionPanel.svelte';
  import { studyFigures } from './figures.ts';

  /** `actions` stand under the chosen row's panel. */
  let { study, actions }: { study: OpenedStudy; actions?: Snippet<[condition: string]> } = $props();

  const { report, previews, textChanged } = $derived(study);
  const rows = $derived(studyRows(report));
  const { original } = $derived(report);
  let chosenId = $state('jpeg_q100_raw');
  const chosen = $derived(rows.find(({ condition_id }) => condition_id === chosenId) ?? rows[0]);
  const saveJson = () =>
    saveFile('study.json', new Blob([JSON.stringify(report, null, 2)], { type: 'application/json' }));
</script>

{#if textChanged}<Notice>
    The text has changed or gone since. The losses are on the text as it was.
  </Notice>{/if}
<Notes notes={report.notes} />
<div class="row">
  <p class="grow">
    <strong>{describeSizes(report)}</strong>
    <span title={report.text?.data.join('\n')}>{describeOriginal(report, baseName)}</span>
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
  <div class="panel conditions">
    <table aria-label="Conditions">
      <thead>
        <tr>
          <th>Stored as</th><th>Bits/weight</th><th>Rel. error</th><th>NaN, Inf</th>
          {#if original}<th>Loss</th><th>KL</th>{/if}
        </tr>
      </thead>
      <tbody>
        {#each rows as row (row.condition_id)}
          {const lost = $derived(nonFiniteOf(row))}
          <tr class={{ chosen: row === chosen, ruined: row.cause }}>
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
            <td>{lost ? formatInteger(lost.nan + lost.infinite) : MISSING}</td>
            {#if original}
              <td class={{ bad: row.cause }}>
                {row.yields_nan ? 'NaN' : formatLoss(row.loss)}
                {#if row.cause}<span class="cause small">{row.cause}</span>{/if}
              </td>
              <td>{formatValue(row.kl_divergence)}</td>
            {/if}
          </tr>
        {/each}
      </tbody>
    </table>
  </div>
  {#key chosen}<ConditionPanel
      {actions}
      row={chosen}
      tensor={report.preview_tensor}
      images={previews[chosen.condition_id]}
    />{/key}
</div>

<style>
  .beside {
    display: grid;
    grid-template-columns: minmax(0, 1fr) clamp(290px, 30%, 460px);
    align-items: start;
    gap: var(--space-4);
  }
  .conditions {
    padding-inline: var(--space-2);
    overflow-x: auto;
  }
  th,
  td {
    padding: 2px 6px;
  }
  td {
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
    height: auto;
    min-height: 24px;
    padding: 0;
    border: 0;
    background: none;
    font-weight: 450;
    text-align: left;
    white-space: normal;
  }
  /* The whole row takes the click. */
  td button::after {
    position: absolute;
    inset: 0;
    content: '';
  }
  /* It takes a line of its own under the row, since no column has room for it. */
  .ruined td {
    padding-bottom: 20px;
  }
  .cause {
    position: absolute;
    inset: auto 6px 3px;
    overflow: hidden;
    text-overflow: ellipsis;
  }
  .bad {
    color: var(--bad);
  }
</style>
