<!-- What one column shows of a run. -->
<script lang="ts">
  import { formatInteger } from '../../../core/system/units.ts';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import TagList from '../../components/jobs/TagList.svelte';
  import { cellText, isFixed, validationLossOf, type Column } from './columns.ts';
  import type { ListedRun } from './listed-run.ts';

  let { run, column }: { run: ListedRun; column: Column } = $props();
  const { key, isNumeric } = $derived(column);
  const value = $derived(column.of(run));

  const { text, title } = $derived.by((): { text: string; title?: string } => {
    const { activity, progress } = run;
    if (key === 'Step' && activity) {
      const { fraction, text } = activity;
      return { text: fraction === null ? text : `${Math.floor(100 * fraction)} %`, title: text };
    }
    if (key === 'Step' && progress) {
      const { step, totalSteps } = progress;
      return {
        text: totalSteps
          ? `${formatInteger(step)} / ${formatInteger(totalSteps)}`
          : cellText(column, undefined),
      };
    }
    if (value === undefined) return { text: column.isOptional && !isNumeric ? '' : cellText(column, value) };
    const series = key === 'Best loss' && validationLossOf(run);
    return { text: column.format(value), title: series ? `The lowest ${series}` : String(value) };
  });
</script>

{#if key === 'State'}
  <td><div class="row"><StateBadge state={run.state} stopping={run.stopping} /></div></td>
{:else if key === 'Tags'}
  <td {title}><div class="row tags"><TagList tags={run.annotations.tags} /></div></td>
{:else}
  <td class={['truncate', { numeric: isNumeric, muted: isFixed(key) && !isNumeric }]} {title}>{text}</td>
{/if}

<style>
  .tags {
    gap: var(--space-1);
    overflow: hidden;
    mask-image: linear-gradient(to left, transparent, black 12px);
  }
</style>
