<!-- Saves a sweep for a paper: its report, all its charts, and a row for each branch. -->
<script lang="ts">
  import Download from '@lucide/svelte/icons/download';
  import type { Figure } from '../../../core/charts/figure.ts';
  import { documentHtml } from '../../../core/report/document.ts';
  import type { NamedFit } from '../../../core/scaling/compare.ts';
  import { resultsCsv } from '../../../core/sweep/results/branch-records.ts';
  import { sweepDocument } from '../../../core/sweep/results/document.ts';
  import type { SweepCurves } from '../../../core/sweep/results/figures.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import SavePdf from '../../components/chart/SavePdf.svelte';
  import { call } from '../../lib/api.ts';
  import { saveCsv, saveFile, saveSvg } from '../../lib/save-file.ts';

  interface Props {
    report: SweepReport;
    fits: NamedFit[];
    curves: SweepCurves;
    figures: Figure[];
    /** Until the laws and the curves are there, a file would lack them. */
    isReady: boolean;
  }
  let { report, fits, curves, figures, isReady }: Props = $props();
  const { name } = $derived(report.record);
  const disabled = $derived(!isReady || figures.length === 0);

  async function saveReport() {
    // Those on the page are a moment behind the results.
    const series = Array.isArray(curves) ? undefined : curves.name;
    const latest = await call('sweeps.curves', { id: report.id, series }).catch(() => curves);
    const html = documentHtml(sweepDocument(report, fits, latest));
    saveFile(`${name}.html`, new Blob([html], { type: 'text/html' }));
  }
</script>

<div class="row exports">
  <button class="quiet" title="A row for each branch" onclick={() => saveCsv(name, resultsCsv(report))}>
    Export CSV
  </button>
  <button
    class="quiet"
    title="All the charts as one figure"
    {disabled}
    onclick={() => saveSvg(name, figures)}
  >
    Export SVG
  </button>
  <SavePdf
    {name}
    figures={() => figures}
    label="Export PDF"
    title="All the charts, each on a page"
    {disabled}
  />
</div>
<button
  title="One HTML file with the results, the settings and the command that repeats the sweep"
  disabled={!isReady}
  onclick={saveReport}
>
  <Download size={14} />Save report
</button>

<style>
  .exports {
    gap: 2px;
  }
</style>
