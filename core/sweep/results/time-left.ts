/** How long a sweep has left, from the speed of the jobs that have run. */
import { least, sum } from 'd3-array';
import { isActive } from '../../jobs/store/job-state.ts';
import type { BranchRow, TrunkRow } from './report.ts';

/** Seconds, or null before any job has run. A trunk that has not begun takes the speed of the nearest size, scaled. */
export function timeLeft(trunks: TrunkRow[], branches: BranchRow[]): number | null {
  const estimates = trunks.map(({ name, jobs, model }) => {
    const stages = [
      ...jobs.map((job, i) => ({ job, length: (job.until ?? 0) - (jobs[i - 1]?.until ?? 0) })),
      ...branches
        .filter(({ trunk }) => trunk === name)
        .flatMap(({ job, decay, stages: later = [] }) => [{ job, length: decay }, ...later])
        .flatMap(({ job, length }) => (job && length ? { job, length } : [])),
    ];
    const covered = sum(stages, ({ job, length }) => length * (job.fraction ?? 0));
    return {
      parameters: model?.parameters ?? 1,
      secondsPerUnit: covered > 0 ? sum(stages, ({ job }) => job.seconds) / covered : null,
      left: sum(stages, ({ job, length }) => (isActive(job.state) ? length * (1 - (job.fraction ?? 0)) : 0)),
    };
  });
  const timed = estimates.filter(({ secondsPerUnit }) => secondsPerUnit !== null);
  if (timed.length === 0) return null;
  return sum(estimates, ({ parameters, secondsPerUnit, left }) => {
    const distance = (other: { parameters: number }) => Math.abs(Math.log(other.parameters / parameters));
    const nearest = least(timed, distance) as (typeof timed)[0];
    return left * (secondsPerUnit ?? ((nearest.secondsPerUnit as number) * parameters) / nearest.parameters);
  });
}
