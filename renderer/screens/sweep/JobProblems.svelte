<!-- What has gone wrong in a sweep's jobs, and what Anneal has noted of them. -->
<script lang="ts">
  import type { SweepReport } from '../../../core/sweep/results/report.ts';
  import { allJobs, leftOutNotes } from '../../../core/sweep/results/summary.ts';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';

  let { report }: { report: SweepReport } = $props();

  const MAX_PROBLEMS = 3;
  const { branches, record, leftOut } = $derived(report);
  // A divergence is a result, which the grid shows. Only where nothing else is left does it need a remedy.
  const untold = $derived(branches.every(({ diverged }) => diverged) ? ['blocked'] : ['blocked', 'diverged']);
  const withProblems = $derived(
    allJobs(report).filter(
      ({ name, problem }) => problem && !leftOut.includes(name) && !untold.includes(problem.code),
    ),
  );
  const notes = $derived([
    ...('own' in record.trainer ? record.trainer.own.notes : []),
    ...branches.flatMap(({ tag, notes: own }) => own.map((note) => `${tag}: ${note}`)).slice(0, MAX_PROBLEMS),
    ...leftOutNotes(report),
  ]);
</script>

{#each withProblems.slice(0, MAX_PROBLEMS) as { name, problem } (name)}
  {#if problem}<Notice problem={{ ...problem, message: `${name}: ${problem.message}` }} />{/if}
{/each}
{#if withProblems.length > MAX_PROBLEMS}<Notes
    notes={[`${withProblems.length - MAX_PROBLEMS} more jobs have problems.`]}
  />{/if}
<Notes {notes} />
