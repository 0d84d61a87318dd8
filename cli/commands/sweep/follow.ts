/** Shows a sweep until its last job has ended. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Call } from '../../../core/api/api.ts';
import { isActive, describeDelay } from '../../../core/jobs/store/job-state.ts';
import type { SweepReport } from '../../../core/sweep/results/report.ts';
import { allJobs } from '../../../core/sweep/results/summary.ts';
import { failure, type AnnealError } from '../../../core/system/errors.ts';
import { formatList, formatRoughly, formatLoss } from '../../../core/system/units.ts';
import { shellQuote } from '../../../core/train/settings/command-line.ts';
import { stopOnInterrupt } from '../../interrupt.ts';
import { progressBar, say, showStatus } from '../../terminal.ts';

const FOLLOW_MS = 300;

function statusLine(report: SweepReport): string {
  const { branches, secondsLeft, stopping } = report;
  const done = `${branches.filter(({ job }) => job?.state === 'done').length}/${branches.length} branches`;
  const job = allJobs(report).find(({ state }) => state === 'running');
  if (stopping) return `${done} | stopping`;
  if (!job)
    return `${done} | ${allJobs(report).flatMap(({ remote }) => describeDelay(remote) ?? [])[0] ?? 'queued'}`;
  const left = secondsLeft === null ? [] : `about ${formatRoughly(secondsLeft)} left`;
  return [done, left, job.name, job.fraction === null ? (job.line ?? 'starting') : progressBar(job.fraction)]
    .flat()
    .join(' | ');
}

/** Ctrl-C stops the sweep, saving first; a second one kills its job. */
export async function followSweep(call: Call, id: string, untilLost = false): Promise<SweepReport> {
  stopOnInterrupt((force) => call('sweeps.stop', { id, force }));
  let report = await call('sweeps.get', { id });
  const reported = new Set(
    allJobs(report)
      .filter(({ name, state }) => state === 'done' || report.leftOut.includes(name))
      .map(({ name }) => name),
  );
  for (;;) {
    for (const { name, state, problem } of allJobs(report)) {
      // Stopping a sweep ends dozens of jobs that never began.
      if (isActive(state) || reported.has(name) || (state === 'stopped' && !problem)) continue;
      const runs = report.branches.flatMap((branch) => [branch, ...branch.stages]);
      const { valLoss: loss, diverged } = runs.find(({ job }) => job?.name === name) ?? {};
      say(
        `${name}: ${diverged ? 'diverged' : state}${loss == null ? '' : `, loss ${formatLoss(loss)}`}${problem ? `. ${problem.message}` : ''}`,
      );
      reported.add(name);
    }
    if (!isActive(report.state) || (untilLost && report.state === 'unreachable')) return report;
    showStatus(statusLine(report));
    await sleep(FOLLOW_MS);
    report = await call('sweeps.get', { id });
  }
}

/** Why the request has not been carried out in full; null if it has, which is when the sweep is listed as done. */
export function unfinished(report: SweepReport): AnnealError | null {
  if (report.state === 'done') return null;
  const cause = allJobs(report).find(
    ({ name, state }) => state === 'failed' && !report.leftOut.includes(name),
  );
  const message = `The sweep has not finished ${formatList(report.unfinished, 5)}.${cause ? ` ${cause.name} failed: ${cause.problem?.message}` : ''}`;
  return failure(
    'unfinished',
    message,
    cause?.problem?.hint || `Finish it with: anneal sweep resume ${shellQuote(report.folder)}`,
  );
}
