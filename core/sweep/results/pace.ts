/** How long a sweep has left, from the pace of the jobs that have run. Pure. */
import { least, sum } from 'd3-array';
import { isActive } from '../../jobs/store/job-state.ts';
import type { BranchRow, TrunkRow } from './report.ts';

/** Seconds, or null before any job has shown its pace. A trunk that has not begun takes the nearest size's, scaled. */
export function timeLeft(trunks: TrunkRow[], branches: BranchRow[]): number | null {
  const accounts = trunks.map(({ name, jobs, model }) => {
    const stretches = [
      ...jobs.map((job, i) => ({ job, length: (job.until ?? 0) - (jobs[i - 1]?.until ?? 0) })),
      ...branches.flatMap(({ trunk, job, decay }) => (trunk === name && job ? { job, length: decay } : [])),
    ];
    const covered = sum(stretches, ({ job, length }) => length * (job.fraction ?? 0));
    return {
      parameters: model?.parameters ?? 1,
      pace: covered > 0 ? sum(stretches, ({ job }) => job.seconds) / covered : null,
      left: sum(stretches, ({ job, length }) =>
        isActive(job.state) ? length * (1 - (job.fraction ?? 0)) : 0,
      ),
    };
  });
  const timed = accounts.filter(({ pace }) => pace !== null);
  if (timed.length === 0) return null;
  return sum(accounts, ({ parameters, pace, left }) => {
    const nearest = least(timed, (other) =>
      Math.abs(Math.log(other.parameters / parameters)),
    ) as (typeof timed)[0];
    return left * (pace ?? ((nearest.pace as number) * parameters) / nearest.parameters);
  });
}
