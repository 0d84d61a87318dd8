<!-- A table of any length. Only the rows in view are in the page, and its owner may fetch only those. -->
<script lang="ts">
  import ArrowDown from '@lucide/svelte/icons/arrow-down';
  import ArrowUp from '@lucide/svelte/icons/arrow-up';
  import FileText from '@lucide/svelte/icons/file-text';
  import type { Cell, Rows, RowsQuery } from '../../../core/benchmarks/query/requests.ts';

  interface Props extends Rows {
    label: string;
    /** How many there are, and which of them `rows` starts with. */
    total?: number;
    first?: number;
    onview?: (top: number, count: number) => void;
    sort?: RowsQuery['sort'];
    onsort?: (sort: RowsQuery['sort']) => void;
    /** Opens the file of the row at that place in `rows`. */
    onopen?: (index: number) => void;
  }
  let {
    label,
    columns,
    rows,
    total = rows.length,
    first = 0,
    onview,
    sort,
    onsort,
    onopen,
  }: Props = $props();

  const ROW = 27;
  /** Browsers lay out nothing taller than about 17 million pixels, so beyond this a pixel stands for more. */
  const TALLEST = 8e6;
  let height = $state(0);
  let scrollTop = $state(0);
  const count = $derived(Math.max(1, Math.floor(height / ROW) - 1));
  const hidden = $derived(Math.max(0, total - count));
  const travel = $derived(Math.min(TALLEST, hidden * ROW));
  const top = $derived(Math.round(hidden * Math.min(1, scrollTop / (travel || 1))));
  $effect(() => onview?.(top, count));

  function shown(cell: Cell | undefined): string {
    if (typeof cell !== 'number' || Number.isInteger(cell)) return String(cell ?? '');
    return String(Math.abs(cell) >= 1e7 ? Math.round(cell) : Number(cell.toPrecision(7)));
  }

  /** In characters. They are measured once for a set of columns, so that scrolling does not move them. */
  let measured = { key: '', widths: [] as number[] };
  const widths = $derived.by(() => {
    const key = JSON.stringify([columns, rows.length > 0]);
    const widthOf = (at: number) =>
      Math.min(44, Math.max(7, ...rows.slice(0, 200).map((row) => shown(row[at]).length)));
    if (key !== measured.key)
      measured = {
        key,
        widths: columns.map(({ name }, at) => Math.max(widthOf(at), Math.min(44, name.length + 1))),
      };
    return measured.widths;
  });

  const next = (column: string) =>
    sort?.column !== column
      ? { column, descending: false }
      : sort.descending
        ? undefined
        : { column, descending: true };
</script>

<div class="frame">
  <!-- svelte-ignore a11y_no_noninteractive_tabindex -->
  <div
    class="scroller"
    role="region"
    aria-label="{label}, to scroll"
    tabindex="0"
    bind:clientHeight={height}
    onscroll={(event) => (scrollTop = event.currentTarget.scrollTop)}
  >
    <div class="track" style:height="{travel + height}px">
      <table aria-label={label} aria-rowcount={total + 1} style:--row="{ROW}px">
        <thead>
          <tr>
            {#if onopen}<th class="open"><span class="unseen">File</span></th>{/if}
            {#each columns as { name, isNumeric }, at (`${at} ${name}`)}
              {const order = $derived(
                sort?.column === name ? (sort.descending ? 'descending' : 'ascending') : undefined,
              )}
              <th class={{ isNumeric }} style:width="{widths[at] + 3}ch" aria-sort={order} title={name}>
                {#if onsort}
                  <button class="quiet" onclick={() => onsort(next(name))}>
                    {name}{#if order === 'ascending'}<ArrowUp size={12} />{:else if order}<ArrowDown
                        size={12}
                      />{/if}
                  </button>
                {:else}{name}{/if}
              </th>
            {/each}
            <td></td>
          </tr>
        </thead>
        <tbody>
          {#each { length: Math.min(count, total) }, line (line)}
            {const index = $derived(top + line - first)}
            <tr aria-rowindex={top + line + 2}>
              {#if onopen}
                <td class="open">
                  {#if rows[index]}<button
                      class="quiet"
                      aria-label="The file of row {top + line + 1}"
                      onclick={() => onopen(index)}
                    >
                      <FileText size={13} />
                    </button>{/if}
                </td>
              {/if}
              {#each columns as { isNumeric }, at (at)}
                <td class={{ isNumeric }} title={String(rows[index]?.[at] ?? '')}>
                  {shown(rows[index]?.[at])}
                </td>
              {/each}
              <td></td>
            </tr>
          {/each}
        </tbody>
      </table>
    </div>
  </div>
  {#if total === 0}<p class="muted">No rows.</p>{/if}
</div>

<style>
  .frame {
    position: relative;
    flex: 1;
    min-height: 200px;
    overflow: hidden;
    border: 1px solid var(--line);
    border-radius: var(--radius-large);
    background: var(--panel);
  }
  .scroller {
    position: absolute;
    inset: 0;
    overflow: auto;
    overflow-anchor: none;
    outline-offset: -2px;
  }
  table {
    position: sticky;
    top: 0;
    table-layout: fixed;
    border-collapse: separate;
    border-spacing: 0;
    font-size: var(--small);
  }
  th,
  td {
    height: var(--row);
    padding: 0 var(--space-2);
    overflow: hidden;
    border-bottom: 1px solid var(--line);
    text-overflow: ellipsis;
    white-space: nowrap;
  }
  thead {
    background: var(--page);
  }
  thead td,
  tbody td:last-child {
    padding: 0;
  }
  tbody tr:hover {
    background: var(--page);
  }
  th button {
    gap: 2px;
    padding: 0;
  }
  .isNumeric {
    text-align: right;
  }
  .open {
    position: relative;
    width: 32px;
    padding: 0 0 0 4px;
    text-overflow: clip;
  }
  p {
    position: absolute;
    top: 44px;
    left: var(--space-4);
  }
</style>
