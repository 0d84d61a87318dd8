<!-- What one column shows of a group: a metric's mean and spread, or the value that its runs share. -->
<script lang="ts">
  import { formatValue, plural } from '../../../core/system/units.ts';
  import { cellText, isFixed, summarize, type Column } from './columns.ts';
  import type { ListedRun } from './listed-run.ts';

  let { runs, column }: { runs: ListedRun[]; column: Column } = $props();
  const { value, spread, count } = $derived(summarize(column, runs));
  const isMean = $derived(column.isMetric && count > 0);
</script>

<td
  class={['truncate', { numeric: column.isNumeric, muted: isFixed(column.key) && !column.isNumeric }]}
  title={isMean ? `The mean and standard deviation of ${plural(count, 'run')}` : undefined}
>
  {value === undefined ? '' : cellText(column, value)}
  {#if spread !== undefined}<span class="muted small">
      ± {formatValue(Number(spread.toPrecision(2)))}
    </span>{/if}
  {#if isMean && count < runs.length}<span class="muted small">({count})</span>{/if}
</td>
