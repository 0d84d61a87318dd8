<!-- Every branch's state or loss, by its trunk, its budget and its variant. -->
<script lang="ts">
  import { isActive } from '../../../core/jobs/store/job-state.ts';
  import type { JobView, SweepReport, TrunkRow } from '../../../core/sweep/results/report.ts';
  import { allJobs } from '../../../core/sweep/results/summary.ts';
  import { budgetWithUnit } from '../../../core/sweep/results/place-text.ts';
  import { formatCompact, formatRoughly, MISSING } from '../../../core/system/units.ts';
  import ProgressBar from '../../components/ProgressBar.svelte';
  import { decayText, gridLayout, hasEnded } from './grid-layout.ts';
  import RunCell from './RunCell.svelte';

  let { report }: { report: SweepReport } = $props();

  const { branches, record, leftOut, secondsLeft } = $derived(report);
  const { columns, trunks, hasVariantRows } = $derived(gridLayout(report));
  const isAsked = ({ name }: JobView) => !leftOut.includes(name);
  const ended = $derived(branches.filter(hasEnded).length);
  const diverged = $derived(branches.filter((branch) => branch.diverged).length);
  const running = $derived(allJobs(report).find((job) => isAsked(job) && job.state === 'running'));
  const progress = $derived([
    `${ended - diverged} of ${branches.length} done`,
    ...(diverged > 0 ? [`${diverged} diverged`] : []),
    ...(secondsLeft === null ? [] : [`about ${formatRoughly(secondsLeft)} left`]),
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

<section class="panel stack" aria-label="Branches">
  <div class="row figures">
    <h2>Branches</h2>
    <span class="grow muted truncate">{running?.line ?? ''}</span>
    <span class="muted" data-testid="progress">{progress.join(', ')}</span>
  </div>
  {#if isActive(report.state)}<ProgressBar label="Branches done" fraction={ended / branches.length} />{/if}
  <!-- svelte-ignore a11y_no_noninteractive_tabindex (it scrolls, so the keyboard must reach it) -->
  <div class="scroller" tabindex="0">
    <table aria-label="Final validation loss of each branch">
      <thead>
        <tr>
          <th scope="col">Model</th>
          <th scope="col">Trunk</th>
          {#if hasVariantRows}<th scope="col">Decay</th>{/if}
          {#each columns as { budget, variant, decay }, at (at)}
            <th scope="col">
              {#if variant}<strong class="name">{variant}</strong>{budgetWithUnit(
                  budget,
                  record.settings.unit,
                )}
              {:else}<strong>{budgetWithUnit(budget, record.settings.unit)}</strong>{/if}
              <div class="decay">{decay}</div>
            </th>
          {/each}
        </tr>
      </thead>
      <tbody>
        {#each trunks as { trunk: { name, model, server, jobs }, size, values, rows } (name)}
          {const job = $derived(currentJob(jobs.some(isAsked) ? jobs.filter(isAsked) : jobs))}
          {#each rows as { variant, cells }, index (index)}
            <tr class={{ sibling: index > 0 }}>
              {#if index === 0}
                <th scope="row" rowspan={rows.length} title={name}>
                  <div class="name">
                    <strong>{[size, ...values].join(', ')}</strong>
                    {[model && formatCompact(model.parameters), server && `on ${server}`]
                      .filter(Boolean)
                      .join(', ')}
                  </div>
                </th>
                <td rowspan={rows.length}>
                  {#if job}
                    <RunCell {job} diverged={jobs.some(({ problem }) => problem?.code === 'diverged')} />
                  {:else}<span class="muted plain">Trained elsewhere</span>{/if}
                </td>
              {/if}
              {#if hasVariantRows}<th scope="row"><strong class="name">{variant}</strong></th>{/if}
              {#each cells as cell, at (at)}
                <td>
                  {#each cell as branch (branch.tag)}
                    <RunCell {...branch} detail={decayText(branch)} />
                    {#each branch.diverged ? [] : branch.stages as stage (stage.name)}
                      <RunCell {...stage} stage={stage.name} />
                    {/each}
                  {:else}<span class="muted plain">{MISSING}</span>{/each}
                </td>
              {/each}
            </tr>
          {/each}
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
    vertical-align: top;
    white-space: nowrap;
  }
  thead th {
    position: sticky;
    top: 0;
    z-index: 1;
    background: var(--panel);
    vertical-align: bottom;
  }
  tbody th,
  .plain {
    line-height: 24px;
  }
  .decay {
    white-space: normal;
  }
  .sibling {
    border-top: 0;
  }
  .sibling > * {
    padding-top: 0;
  }
  strong {
    color: var(--text);
    font-size: var(--body);
    font-weight: 560;
  }
  .name {
    display: block;
    width: max-content;
    max-width: max(210px, 22vw);
    white-space: normal;
    overflow-wrap: anywhere;
  }
</style>
