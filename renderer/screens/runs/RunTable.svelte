<!-- The runs, alone or in groups. Only the rows in view are in the page. -->
<script lang="ts">
  import ArrowDown from '@lucide/svelte/icons/arrow-down';
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import ChevronDown from '@lucide/svelte/icons/chevron-down';
  import ChevronRight from '@lucide/svelte/icons/chevron-right';
  import X from '@lucide/svelte/icons/x';
  import { tick } from 'svelte';
  import { plural } from '../../../core/system/units.ts';
  import Alerts from '../../components/jobs/Alerts.svelte';
  import { routes } from '../../lib/router.svelte.ts';
  import { VirtualRows } from '../../lib/virtual-rows.svelte.ts';
  import { fitColumns, isFixed, summarize, type Column } from './columns.ts';
  import GroupCell from './GroupCell.svelte';
  import { describeRuns, type Group } from './groups.ts';
  import { runLabels, type ListedRun } from './listed-run.ts';
  import { runList } from './run-list.svelte.ts';
  import RunCell from './RunCell.svelte';
  import Swatch from './Swatch.svelte';
  import { views } from './views.svelte.ts';

  const TICK_WIDTH = 50;
  const MEAN_WIDTH = 140;
  const ALERT_WIDTH = 80;

  const scroll = new VirtualRows(37);
  let width = $state(0);
  const { shown, groups, ticked, colours } = $derived(runList);
  const { sortBy, descending } = $derived(views.present);
  const unfolded = $derived(new Set(views.present.unfolded));

  const rows = $derived<(Group | ListedRun)[]>(
    groups?.flatMap((group) => [group, ...(unfolded.has(group.key) ? group.runs : [])]) ?? shown,
  );
  const { first, end, above, below } = $derived(scroll.of(rows.length));
  const runsIn = (row: Group | ListedRun) => ('runs' in row ? row.runs : [row]);
  const labels = $derived(runLabels(runList.listed));
  // A link needs no id to tell it from its namesakes.
  const nameOf = ({ id, name, place }: ListedRun) => (place ? (labels.get(id) ?? name) : name);

  const mostAlerts = $derived(shown.reduce((most, { alerts }) => Math.max(most, alerts.length), 0));
  function widthNeeded({ key, width, isMetric }: Column): number {
    if (key === 'Name') return width + ALERT_WIDTH * Math.max(0, mostAlerts - 0.5);
    return groups && isMetric ? MEAN_WIDTH : 0;
  }
  const columns = $derived(
    fitColumns(
      runList.columns.map((column) => ({ ...column, width: Math.max(column.width, widthNeeded(column)) })),
      width - TICK_WIDTH,
    ),
  );
  /** A group has no state, and its label needs the room. */
  const labelSpan = $derived(columns.at(1)?.key === 'State' ? 2 : 1);

  /** With Shift, all the rows from the one that was last clicked. */
  let lastClicked = 0;
  function click({ currentTarget, shiftKey }: MouseEvent & { currentTarget: HTMLInputElement }, at: number) {
    const from = shiftKey ? lastClicked : at;
    runList.tick(
      rows.slice(Math.min(from, at), Math.max(from, at) + 1).flatMap(runsIn),
      currentTarget.checked,
    );
    lastClicked = at;
    // The first tick shortens the list.
    void tick().then(() => currentTarget.scrollIntoView({ block: 'nearest' }));
  }

  function tickState(runs: ListedRun[]) {
    const count = runs.filter(({ id }) => ticked.has(id)).length;
    return { checked: count > 0 && count === runs.length, indeterminate: count > 0 && count < runs.length };
  }
  const all = $derived(tickState(shown));
  const hidden = $derived(runList.listed.length - shown.length);
</script>

<div class="panel frame">
  <div
    class={['scroller', { short: runList.compared.length > 0 }]}
    bind:clientHeight={scroll.height}
    bind:clientWidth={width}
    onscroll={(event) => (scroll.scrollTop = event.currentTarget.scrollTop)}
  >
    <table
      aria-label="Runs"
      aria-rowcount={rows.length + 1}
      style:--row-height="{scroll.rowHeight}px"
      style:--tick-width="{TICK_WIDTH}px"
    >
      <thead>
        <tr>
          <th class="tick">
            <span class="unseen">Compare</span>
            <input
              type="checkbox"
              aria-label="Tick all that are shown"
              title="Tick all that are shown"
              checked={all.checked}
              indeterminate={all.indeterminate}
              disabled={shown.length === 0}
              onchange={({ currentTarget }) => runList.tick(shown, currentTarget.checked)}
            />
          </th>
          {#each columns as { key, title, width, isNumeric } (key)}
            {const isSorted = $derived(key === sortBy)}
            <th
              class={{ name: key === 'Name' }}
              style:width="{width}px"
              aria-sort={isSorted ? (descending ? 'descending' : 'ascending') : undefined}
            >
              <div class={['row heading', { reversed: isNumeric }]}>
                <button class="quiet sort" {title} onclick={() => runList.sortBy(key)}>
                  <span class="truncate">{title}</span>
                  {#if isSorted && descending}<ArrowDown size={12} />{:else if isSorted}<ArrowUp
                      size={12}
                    />{/if}
                </button>
                {#if !isFixed(key)}
                  <button
                    class="quiet remove"
                    aria-label="Remove the column {title}"
                    title="Remove the column"
                    onclick={() => runList.showColumn(key, false)}
                  >
                    <X size={12} />
                  </button>
                {/if}
              </div>
            </th>
          {/each}
        </tr>
      </thead>
      <tbody style:--above="{above}px" style:--below="{below}px">
        {#each rows.slice(first, end) as row, index ('runs' in row ? `group ${row.key}` : row.id)}
          {const runs = $derived(runsIn(row))}
          {const { checked, indeterminate } = $derived(tickState(runs))}
          <tr aria-rowindex={first + index + 2} class={{ group: 'runs' in row }}>
            <td class="tick">
              <div class="row">
                <input
                  type="checkbox"
                  aria-label="Compare {'runs' in row ? row.label : nameOf(row)}"
                  {checked}
                  {indeterminate}
                  onclick={(event) => click(event, first + index)}
                />
                <Swatch colour={colours.get(runs.find(({ id }) => ticked.has(id))?.id ?? '')} />
              </div>
            </td>
            {#if 'runs' in row}
              {const isUnfolded = $derived(unfolded.has(row.key))}
              <td class="name" colspan={labelSpan}>
                <button
                  class="fold"
                  aria-expanded={isUnfolded}
                  title={row.label}
                  onclick={() => runList.unfold(row.key, !isUnfolded)}
                >
                  {#if isUnfolded}<ChevronDown size={14} />{:else}<ChevronRight size={14} />{/if}
                  <span class="truncate">{row.label}</span>
                  <span class="muted small count">{describeRuns(runs)}</span>
                </button>
              </td>
              {#each columns.slice(labelSpan) as column (column.key)}
                {#if column.key === 'Tags' && summarize(column, runs).value}
                  <RunCell run={runs[0]} {column} />
                {:else}
                  <GroupCell {runs} {column} />
                {/if}
              {/each}
            {:else}
              <td class={['name', { member: groups }]}>
                <div class="row">
                  <a class="truncate" href={routes.run(row.id)} title={nameOf(row)}>{nameOf(row)}</a>
                  <Alerts alerts={row.alerts} compact />
                </div>
              </td>
              {#each columns.slice(1) as column (column.key)}<RunCell run={row} {column} />{/each}
            {/if}
          </tr>
        {/each}
      </tbody>
    </table>
  </div>
  {#if hidden > 0}
    <p class="row muted small hidden">
      {shown.length === 0 ? 'No run matches the filter.' : `The filter hides ${plural(hidden, 'run')}.`}
      <button class="quiet" onclick={() => views.change({ search: '', state: '', tag: '' })}>Show all</button>
    </p>
  {/if}
</div>

<style>
  .frame {
    padding: 0;
    overflow: hidden;
  }
  .scroller {
    position: relative;
    max-height: calc(100vh - 226px);
    overflow: auto;
    overflow-anchor: none;
    scroll-padding-top: 37px;
  }
  .short {
    max-height: 30vh;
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
    background: var(--panel);
  }
  tbody tr:hover {
    background: var(--page);
  }
  th {
    position: sticky;
    z-index: 2;
    top: 0;
    padding: 0 2px;
    box-shadow: 0 1px var(--line);
    background: inherit;
  }
  tbody :global(td) {
    padding: 0 9px;
  }
  /* They stay while the other columns scroll sideways. */
  .tick,
  .name {
    position: sticky;
    z-index: 1;
    left: 0;
    background: inherit;
    background-clip: padding-box;
  }
  .name {
    left: var(--tick-width);
  }
  th:is(.tick, .name) {
    z-index: 3;
  }
  tr .tick {
    width: var(--tick-width);
    padding: 0 0 0 14px;
  }
  .tick input {
    display: block;
    flex: none;
    margin: 0;
  }
  .heading {
    gap: 0;
  }
  .reversed {
    flex-direction: row-reverse;
  }
  .sort {
    flex: 0 1 auto;
    gap: 3px;
    min-width: 24px;
  }
  th:not(:hover, :focus-within) .remove {
    opacity: 0;
  }
  .heading .remove {
    width: 24px;
    padding: 0;
  }
  .fold,
  .fold:hover:enabled {
    gap: var(--space-1);
    max-width: 100%;
    margin-left: -3px;
    padding: 0;
    border: 0;
    background: none;
    font-weight: 560;
    vertical-align: middle;
  }
  .count {
    margin-left: var(--space-1);
    font-weight: 400;
  }
  tbody .member {
    padding-left: var(--space-5);
  }
  a {
    color: inherit;
    font-weight: 560;
    text-decoration: none;
  }
  .member a {
    font-weight: 400;
  }
  a:hover {
    text-decoration: underline;
  }
  .hidden {
    padding: 2px 14px;
    border-top: 1px solid var(--line);
  }
</style>
