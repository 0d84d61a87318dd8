<!-- Every branch's state: a row for each trunk, and a column for each budget. -->
<script lang="ts">
  import { groups } from 'd3-array';
  import { isActive } from '../../../core/jobs/store/job-state.ts';
  import type { BranchRow, JobView, SweepReport, TrunkRow } from '../../../core/sweep/results/report.ts';
  import { allJobs, leftOutNotes } from '../../../core/sweep/results/summary.ts';
  import {
    formatCompact,
    formatRoughly,
    formatInteger,
    formatLoss,
    MISSING,
  } from '../../../core/system/units.ts';
  import Notes from '../../components/Notes.svelte';
  import Notice from '../../components/Notice.svelte';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import StateBadge from '../../components/jobs/StateBadge.svelte';
  import { routes } from '../../lib/router.svelte.ts';

  let { report }: { report: SweepReport } = $props();

  const MAX_PROBLEMS = 3;
  const { trunks, branches, record, leftOut } = $derived(report);
  const keyOf = ({ budget, decay, decayType }: BranchRow) => `${budget} ${decay} ${decayType}`;
  const columns = $derived(
    groups(branches, keyOf).sort(([, [a]], [, [b]]) => a.budget - b.budget || a.decay - b.decay),
  );
  const isAsked = ({ name }: JobView) => !leftOut.includes(name);
  const done = $derived(branches.filter(({ job }) => job?.state === 'done').length);
  const jobs = $derived(allJobs(report).filter(isAsked));
  const running = $derived(jobs.find(({ state }) => state === 'running'));
  const withProblems = $derived(jobs.filter(({ problem }) => problem && problem.code !== 'blocked'));
  const notes = $derived([
    ...('own' in record.trainer ? record.trainer.own.notes : []),
    ...branches.flatMap(({ tag, notes: own }) => own.map((note) => `${tag}: ${note}`)).slice(0, MAX_PROBLEMS),
    ...leftOutNotes(report),
  ]);

  /** The job that stands for a trunk: the one that runs, else the first that is not done, else the last. */
  function currentJob(own: TrunkRow['jobs']): JobView | undefined {
    const job =
      own.find(({ state }) => state === 'running') ?? own.find(({ state }) => state !== 'done') ?? own.at(-1);
    if (!job?.until) return job;
    // Its progress is measured along the whole trunk.
    const from = own[own.indexOf(job) - 1]?.until ?? 0;
    return {
      ...job,
      fraction: (from + (job.fraction ?? 0) * (job.until - from)) / (own[own.length - 1].until as number),
    };
  }
</script>

{#snippet cell(job: JobView, branch?: BranchRow)}
  <svelte:element
    this={job.id ? 'a' : 'div'}
    class="cell"
    href={job.id && routes.run(job.id)}
    title={job.name}
  >
    <span class="unseen">{job.name}</span>
    {#if branch?.valLoss != null}
      <strong data-testid="loss">{formatLoss(branch.valLoss)}</strong>
      {#if branch.stableLoss !== null}<span class="muted small">
          from {formatLoss(branch.stableLoss)}
        </span>{/if}
    {:else}
      <StateBadge state={job.state} stopping={job.stopping} />
      {#if job.state === 'running' && job.fraction !== null}
        <span class="muted small">{Math.floor(100 * job.fraction)} %</span>
      {/if}
    {/if}
  </svelte:element>
{/snippet}

{#each withProblems.slice(0, MAX_PROBLEMS) as { name, problem } (name)}
  {#if problem}<Notice problem={{ ...problem, message: `${name}: ${problem.message}` }} />{/if}
{/each}
{#if withProblems.length > MAX_PROBLEMS}<Notes
    notes={[`${withProblems.length - MAX_PROBLEMS} more jobs have problems.`]}
  />{/if}
<Notes {notes} />
<section class="panel stack">
  <div class="row figures">
    <h2>Branches</h2>
    <span class="grow muted truncate">{running?.line ?? ''}</span>
    <span class="muted" data-testid="progress">
      {done} of {branches.length} done{report.secondsLeft === null
        ? ''
        : `, about ${formatRoughly(report.secondsLeft)} left`}
    </span>
  </div>
  {#if isActive(report.state)}<ProgressBar label="Branches done" fraction={done / branches.length} />{/if}
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <div class="scroller" tabindex="0">
    <table aria-label="Final validation loss of each branch">
      <thead>
        <tr>
          <th scope="col">Model</th>
          <th scope="col">Trunk</th>
          {#each columns as [key, [{ budget, decay, decayType }]] (key)}
            <th scope="col">
              <strong>{formatInteger(budget)} {record.settings.unit}</strong><br />{decayType} decay over {formatInteger(
                decay,
              )}
            </th>
          {/each}
        </tr>
      </thead>
      <tbody>
        {#each trunks as { name, model, server, jobs: own } (name)}
          {const job = $derived(currentJob(own.some(isAsked) ? own.filter(isAsked) : own))}
          <tr>
            <th scope="row">
              <strong>{name}</strong>
              {[model && formatCompact(model.parameters), server && `on ${server}`]
                .filter(Boolean)
                .join(', ')}
            </th>
            <td>
              {#if job}{@render cell(job)}{:else}<span class="muted">Trained elsewhere</span>{/if}
            </td>
            {#each columns as [key, column] (key)}
              {const branch = $derived(column.find(({ trunk }) => trunk === name))}
              <td>
                {#if branch?.job}{@render cell(branch.job, branch)}{:else}
                  <span class="muted">{branch ? 'Planned' : MISSING}</span>
                {/if}
              </td>
            {/each}
          </tr>
        {/each}
      </tbody>
    </table>
  </div>
</section>

<style>
  .scroller {
    position: relative;
    max-height: 50vh;
    overflow: auto;
  }
  th,
  td {
    white-space: nowrap;
  }
  thead th {
    position: sticky;
    top: 0;
    z-index: 1;
    background: var(--panel);
    vertical-align: bottom;
  }
  strong {
    color: var(--text);
    font-size: var(--body);
    font-weight: 560;
  }
  .cell {
    display: flex;
    flex-wrap: wrap;
    align-items: center;
    gap: 0 6px;
    min-width: 90px;
    min-height: 24px;
    text-decoration: none;
  }
  a.cell:hover strong {
    text-decoration: underline;
  }
</style>
