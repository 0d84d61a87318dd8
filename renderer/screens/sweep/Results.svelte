<!-- What a sweep has found: its answer, what the answer rests on, its branches, its curves and its law. -->
<script lang="ts">
  import { untrack } from 'svelte';
  import { isActive } from '../../../core/jobs/store/job-state.ts';
  import type { SweepRequest } from '../../../core/sweep/design/schema.ts';
  import { branchTable, scoreTable, seedTable } from '../../../core/sweep/results/branch-tables.ts';
  import { figuresOf, plainAnswer } from '../../../core/sweep/results/document.ts';
  import { curveFigures, finalFigures } from '../../../core/sweep/results/figures.ts';
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { resultSections } from '../../../core/sweep/results/sections.ts';
  import { fitPoints, NO_FIT_NOTE, pointsByRecipe } from '../../../core/sweep/results/summary.ts';
  import Notice from '../../components/Notice.svelte';
  import Chart from '../../components/chart/Chart.svelte';
  import LawPanel from '../../components/scaling/LawPanel.svelte';
  import { fitting } from '../../components/scaling/fitting.svelte.ts';
  import { call } from '../../lib/api.ts';
  import { live } from '../../lib/live.svelte.ts';
  import Answer from './Answer.svelte';
  import BestBranch from './BestBranch.svelte';
  import BranchGrid from './BranchGrid.svelte';
  import Curves from './Curves.svelte';
  import Exports from './Exports.svelte';
  import Finding from './Finding.svelte';
  import NextRun from './NextRun.svelte';
  import { recipeFits } from './recipe-fits.svelte.ts';

  interface Props {
    report: SweepReport;
    isStarting: boolean;
    onstart: (request: SweepRequest) => void;
  }
  let { report, isStarting, onstart }: Props = $props();
  const { id, folder, branches } = $derived(report);

  const MOST_OPEN = 2;
  let series = $state<string>();
  const curves = live(
    () => [report, series],
    (signal) => call('sweeps.curves', { id, series }, { signal }),
    untrack(() => ('own' in report.record.trainer ? 1000 : 300)),
  );

  const usable = $derived(fitPoints(report));
  const recipes = $derived(pointsByRecipe(report));
  const fit = fitting(() => usable?.points);
  const others = recipeFits(() => recipes.slice(1));
  const control = $derived(
    fit.result && { name: recipes[0].name, points: recipes[0].points, fit: fit.result },
  );
  const fits = $derived([...(control ? [control] : []), ...(others.result ?? [])]);
  const finals = $derived(finalFigures(report, control?.fit.law ?? null));

  const sections = $derived(resultSections(report, fits));
  const findings = $derived(sections.filter(({ kind }) => kind !== 'answer'));
  // A number's optimum says most of what its comparison would, and comes just before it.
  const opened = $derived(
    findings
      .filter(({ kind }, at) => kind !== 'comparison' || findings[at - 1]?.kind !== 'optimum')
      .slice(0, MOST_OPEN),
  );
  /** A question that is asked at one size and budget has no use for a law, or for charts against tokens. */
  const isOnePoint = $derived(
    findings.length > 0 && new Set(branches.map(({ setting, budget }) => `${setting} ${budget}`)).size === 1,
  );
  const summaries = $derived([seedTable(branches), scoreTable(branches)].filter((table) => table !== null));
  const figures = $derived([
    ...figuresOf({ title: '', sections }),
    ...curveFigures(curves.result ?? []),
    ...finals,
  ]);
</script>

<Answer
  blocks={sections.find(({ kind }) => kind === 'answer')?.blocks ?? plainAnswer(report, control)}
  extensions={findings.flatMap(({ extension }) => extension ?? [])}
  disabled={isStarting}
  onextend={(extension) => onstart({ out: folder, data: [], settings: {}, ...extension, adds: true })}
>
  <Exports
    {report}
    {fits}
    {figures}
    curves={curves.result ?? []}
    isReady={!fit.busy && !others.busy && !!(curves.result ?? curves.problem)}
  />
</Answer>
{#if others.problem}<Notice problem={others.problem} />{/if}
<!-- While jobs run, their progress matters more than findings that will change. -->
{#if isActive(report.state) || findings.length === 0}<BranchGrid {report} />{/if}
{#each findings as finding (finding.heading)}
  <Finding {...finding} startsOpen={opened.includes(finding)} />
{/each}
{#if !isActive(report.state) && findings.length > 0}<BranchGrid {report} />{/if}
{#if curves.problem}<Notice problem={curves.problem} />{/if}
{#if curves.result}<Curves curves={curves.result} bind:series />{/if}
{#if finals.length > 0 && !isOnePoint}
  <div class="pair">
    {#each finals as figure (figure.title)}<div class="panel"><Chart {...figure} height={260} /></div>{/each}
  </div>
{/if}
<Finding
  heading="All branches"
  blocks={[...summaries, branchTable(branches)].map((table) => ({ table }))}
  startsOpen={findings.length === 0 && summaries.length > 0}
/>
<BestBranch {report} />
{#if !isOnePoint}
  {#if usable}<LawPanel {fit} points={usable.points} notes={usable.notes} />{:else}<Notice>
      {NO_FIT_NOTE}
    </Notice>{/if}
{/if}
<NextRun {report} hasLaw={fits.length > 0} />
