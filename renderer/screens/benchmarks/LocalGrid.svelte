<!-- A grid whose rows are all in the window already, and are sorted there. -->
<script lang="ts">
  import type { Cell, Rows, RowsQuery } from '../../../core/benchmarks/query/requests.ts';
  import { compareNaturally } from '../../../core/system/natural-order.ts';
  import { plural } from '../../../core/system/units.ts';
  import Grid from './Grid.svelte';

  let { label, columns, rows, isCut }: Rows & { label: string; isCut: boolean } = $props();

  let sort = $state.raw<RowsQuery['sort']>();
  const compare = (a: Cell, b: Cell) =>
    typeof a === 'number' && typeof b === 'number' ? a - b : compareNaturally(String(a), String(b));
  const sorted = $derived.by(() => {
    const [at, sign] = [columns.findIndex(({ name }) => name === sort?.column), sort?.descending ? -1 : 1];
    return at < 0
      ? rows
      : rows.toSorted(
          (a, b) => Number(a[at] === null) - Number(b[at] === null) || sign * compare(a[at], b[at]),
        );
  });
</script>

<Grid {label} {columns} rows={sorted} {sort} onsort={(next) => (sort = next)} />
<p class="muted small figures">
  {isCut ? `The first ${plural(rows.length, 'row')}. An export has them all.` : plural(rows.length, 'row')}
</p>
