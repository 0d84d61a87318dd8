<!-- What a sweep has found: its curves, its final losses, and its law. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import { finalLossFigure, sweepFigures } from '../../../core/sweep/results/figures.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { resultsCsv } from '../../../core/sweep/results/branch-records.ts';
  import { fitPoints, NO_FIT_NOTE } from '../../../core/sweep/results/summary.ts';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import LawPanel from '../../components/scaling/LawPanel.svelte';
  import { fitting } from '../../components/scaling/fitting.svelte.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import { saveCsv, saveSvg } from '../../lib/save-file.ts';
  import BestBranch from './BestBranch.svelte';
  import Curves from './Curves.svelte';
  import SeedTable from './SeedTable.svelte';

  let { report }: { report: SweepReport } = $props();
  const { id, record } = $derived(report);

  const curves = live(
    () => report,
    (signal) => call('sweeps.curves', { id }, { signal }),
    1000,
  );
  const usable = $derived(fitPoints(report));
  const fit = fitting(() => usable?.points);
  const law = $derived(fit.result?.law ?? null);
  const finals = $derived(
    (['tokens', 'flops'] as const).flatMap((against) => finalLossFigure(report, law, against) ?? []),
  );
  const drawn = $derived(curves.result?.some(({ stable }) => stable.training.step.length > 0));
</script>

{#if curves.problem}<Notice problem={curves.problem} />{/if}
{#if curves.result && drawn}<Curves curves={curves.result} />{/if}
{#if finals.length > 0}
  <div class="pair">
    {#each finals as figure (figure.title)}<div class="panel"><Chart {...figure} height={260} /></div>{/each}
  </div>
{/if}
<SeedTable {report} />
<BestBranch {report} />
{#if usable}<LawPanel {fit} points={usable.points} notes={usable.notes} />{:else}<Notice>
    {NO_FIT_NOTE}
  </Notice>{/if}
<div class="row">
  <button onclick={() => saveCsv(record.name, resultsCsv(report))}><Download size={14} />Export CSV</button>
  <button
    disabled={!drawn && finals.length === 0}
    onclick={() => saveSvg(record.name, sweepFigures(report, law, curves.result ?? []))}
  >
    <Download size={14} />Export SVG
  </button>
  <span class="muted small">A row for each branch, or all the charts as one figure.</span>
</div>
