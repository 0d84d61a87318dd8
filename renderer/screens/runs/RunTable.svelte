<!-- The runs. Only the rows in view are in the page. -->
<script lang="ts">
  import ArrowDown from '@lucide/svelte/icons/arrow-down';
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import { formatCompact, formatInteger, formatLoss, MISSING } from '../../../core/system/units.ts';
  import type { RunRow } from '../../../core/train/catalog.ts';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { VirtualRows } from '../../lib/virtual-rows.svelte.ts';
  import { formatTime } from '../../lib/words/time.ts';
  import { COLUMNS, runList, textOf, whereOf, type Column } from './run-list.svelte.ts';

  const NUMERIC: Column[] = ['Step', 'Best loss', 'Parameters'];

  const view = new VirtualRows(37);
  const { shown } = $derived(runList);
  const { first, end, above, below } = $derived(view.of(shown.length));
  const visible = $derived(shown.slice(first, end));

  function steps({ progress, activity }: RunRow): string {
    if (activity)
      return activity.fraction === null ? activity.text : `${Math.floor(100 * activity.fraction)} %`;
    if (!progress?.totalSteps) return MISSING;
    return `${formatInteger(progress.step)} / ${formatInteger(progress.totalSteps)}`;
  }
</script>

<div
  class={['panel scroller', { short: runList.compared.length > 0 }]}
  bind:clientHeight={view.height}
  onscroll={(event) => (view.scrollTop = event.currentTarget.scrollTop)}
>
  <table aria-label="Runs" aria-rowcount={shown.length + 1} style:--row-height="{view.rowHeight}px">
    <thead>
      <tr>
        <th class="tick"><span class="unseen">Compare</span></th>
        {#each Object.keys(COLUMNS) as Column[] as column (column)}
          {const sorted = $derived(column === runList.column)}
          <th
            data-column={column}
            class={{ numeric: NUMERIC.includes(column) }}
            aria-sort={sorted ? (runList.descending ? 'descending' : 'ascending') : undefined}
          >
            <button class="quiet" onclick={() => runList.sortBy(column)}>
              {column}{#if sorted && runList.descending}<ArrowDown size={12} />{:else if sorted}<ArrowUp
                  size={12}
                />{/if}
            </button>
          </th>
        {/each}
      </tr>
    </thead>
    <tbody style:--above="{above}px" style:--below="{below}px">
      {#each visible as run, index (run.id)}
        {const ticked = $derived(runList.ticked.has(run.id))}
        <tr aria-rowindex={first + index + 2} class={{ ticked }}>
          <td class="tick">
            <input
              type="checkbox"
              aria-label="Compare {run.name}"
              checked={ticked}
              disabled={!run.task}
              onchange={() => runList.ticked[ticked ? 'delete' : 'add'](run.id)}
            />
          </td>
          <td class="truncate"><a href={routes.run(run.id)} title={run.name}>{run.name}</a></td>
          <td><div class="row"><StateBadge state={run.state} stopping={run.stopping} /></div></td>
          <td data-column="Text" class="truncate muted">{textOf(run)}</td>
          <td class="truncate muted">{whereOf(run)}</td>
          <td class="numeric truncate" title={run.activity?.text}>{steps(run)}</td>
          <td class="numeric">{formatLoss(run.progress?.bestVal)}</td>
          <td data-column="Parameters" class="numeric">{formatCompact(run.progress?.parameters)}</td>
          <td class="muted truncate">{formatTime(run.createdAt)}</td>
        </tr>
      {/each}
    </tbody>
  </table>
  {#if shown.length === 0}<p class="muted none">No run matches the filter.</p>{/if}
</div>

<style>
  .scroller {
    position: relative;
    container-type: inline-size;
    flex: 0 1 auto;
    max-height: calc(100vh - 150px);
    padding: 0;
    overflow: auto;
    overflow-anchor: none;
  }
  .short {
    max-height: 32vh;
  }
  table {
    table-layout: fixed;
  }
  tbody::before,
  tbody::after {
    display: block;
    height: var(--above);
    content: '';
  }
  tbody::after {
    height: var(--below);
  }
  tr {
    height: var(--row-height);
  }
  tbody tr:hover {
    background: var(--page);
  }
  tbody tr.ticked {
    background: var(--accent-wash);
  }
  th {
    position: sticky;
    top: 0;
    padding: 0 2px;
    box-shadow: 0 1px var(--line);
    background: var(--panel);
  }
  td {
    padding: 0 9px;
  }
  .tick {
    width: 38px;
  }
  .tick input {
    display: block;
    margin-left: 6px;
  }
  [data-column='State'] {
    width: 122px;
  }
  [data-column='Text'] {
    width: 14%;
  }
  [data-column='Where'] {
    width: 9%;
  }
  [data-column='Step'],
  [data-column='Created'] {
    width: 130px;
  }
  [data-column='Best loss'],
  [data-column='Parameters'] {
    width: 100px;
  }
  /* The name takes what the other columns leave, so the two that say least give way to it. */
  @container (width < 1040px) {
    [data-column='Parameters'],
    [data-column='Text'] {
      display: none;
    }
  }
  a {
    color: inherit;
    font-weight: 560;
    text-decoration: none;
  }
  a:hover {
    text-decoration: underline;
  }
  .none {
    padding: var(--space-5);
    border-top: 1px solid var(--line);
    text-align: center;
  }
</style>
