<!-- The final loss as mean and standard deviation over seeds, where there are several. -->
<script lang="ts">
  import { groups } from 'd3-array';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { seedGroups } from '../../../core/sweep/results/summary.ts';
  import { formatInteger, formatLoss, MISSING } from '../../../core/system/units.ts';

  let { report }: { report: SweepReport } = $props();
  const all = $derived(seedGroups(report.branches));
  const budgets = $derived(
    groups(all, ({ first }) => first.budget)
      .map(([budget]) => budget)
      .sort((a, b) => a - b),
  );
</script>

{#if all.some(({ seeds }) => seeds > 1)}
  <section class="panel stack">
    <h2>Mean and standard deviation over seeds</h2>
    <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
    <div class="scroller" tabindex="0">
      <table aria-label="Over seeds">
        <thead>
          <tr>
            <th scope="col">Model</th>
            {#each budgets as budget (budget)}<th scope="col">
                {formatInteger(budget)}
                {report.record.settings.unit}
              </th>{/each}
          </tr>
        </thead>
        <tbody>
          {#each groups(all, ({ label }) => label) as [label, own] (label)}
            <tr>
              <td>{label}</td>
              {#each budgets as budget (budget)}
                {const group = $derived(own.find(({ first }) => first.budget === budget))}
                <td>
                  {#if group}
                    {formatLoss(group.mean)}{group.spread === null ? '' : ` ± ${formatLoss(group.spread)}`}
                    <span class="muted small">n = {group.seeds}</span>
                  {:else}{MISSING}{/if}
                </td>
              {/each}
            </tr>
          {/each}
        </tbody>
      </table>
    </div>
  </section>
{/if}

<style>
  .scroller {
    overflow: auto;
    white-space: nowrap;
  }
</style>
