/** Reads one series, and the names of all, from the jobs of a sweep with an external trainer. */
import { max, min } from 'd3-array';
import path from 'node:path';
import { hasJob, readSpec, seriesCache } from '../../jobs/store/folder.ts';
import { seriesOf } from '../../metrics/job-series.ts';
import type { SeriesInfo } from '../../metrics/queries.ts';
import { findLogs } from '../../metrics/readers/find.ts';
import { updateStore, type SeriesStore } from '../../metrics/store/store.ts';
import { AnnealError } from '../../system/errors.ts';
import { sha256 } from '../../system/files.ts';
import { expandHome } from '../../system/paths.ts';
import { logFolder } from '../external/log-folder.ts';
import { PatternFollower } from '../external/log-pattern.ts';
import { parseCommandTask } from '../external/task.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { trunkValues } from '../placeholders.ts';
import { sweepFiles } from '../record.ts';
import { describeLevels, levelsOf, variedKeys } from './factors.ts';
import { onLoggedSteps, spreadOverBudgets, type JobLog, type LoggedCurves } from './logged-curves.ts';
import type { JobView, SweepReport, TrunkRow } from './report.ts';

/** What the matches of the loss's pattern are called among the series. */
export const PATTERN_SERIES = 'loss, from the log';

interface OpenedLog extends Pick<JobLog, 'from' | 'to' | 'isDone'> {
  store: SeriesStore;
  /** Without the GPUs', whose steps are seconds. */
  series: SeriesInfo[];
  matches?: PatternFollower;
}

/** Those of the sweep that was last asked for, by job and pattern, so that each line is read once. */
let followers = new Map<string, PatternFollower>();

const seriesIn = (store: SeriesStore) => store.describe().series.filter(({ format }) => format !== 'gpus');

/** A trunk that was trained beforehand has no job, and may have trained past its last branch point. */
async function trainedTrunk(
  report: SweepReport,
  trainer: CommandTrainer,
  trunk: TrunkRow,
): Promise<OpenedLog> {
  const out = path.join(sweepFiles(report.folder).trunks, trunk.name);
  const values = { ...trunkValues(report.record, trainer, trunk), out };
  const folder = logFolder(trainer.trunkLogs, { cwd: expandHome(trainer.dir), values });
  const cache = seriesCache(`trunk-${sha256([folder]).slice(0, 16)}`);
  const store = await updateStore(cache, findLogs(folder), { isFinished: false, isArchive: false });
  return { from: 0, to: Infinity, isDone: false, store, series: seriesIn(store) };
}

async function openLogs(report: SweepReport, trainer: CommandTrainer) {
  const pattern = trainer.loss && 'pattern' in trainer.loss ? trainer.loss.pattern : undefined;
  const known = followers;
  const current = (followers = new Map<string, PatternFollower>());

  async function open(
    { id: listed, folder, state }: JobView,
    span: () => [number, number],
  ): Promise<OpenedLog[]> {
    try {
      if (!hasJob(folder)) return [];
      const [{ id }, [from, to]] = [readSpec(folder), span()];
      const key = `${folder} ${id} ${pattern}`;
      if (pattern) current.set(key, (known.get(key) ?? new PatternFollower(folder, pattern)).catchUp());
      const store = await seriesOf({ id: listed ?? id, folder });
      return [
        { from, to, isDone: state === 'done', store, series: seriesIn(store), matches: current.get(key) },
      ];
    } catch (error) {
      // The report names a damaged job, and the others are still drawn.
      if (error instanceof AnnealError) return [];
      throw error;
    }
  }

  const trunks = [];
  for (const trunk of report.trunks) {
    const jobs: OpenedLog[] = [];
    const offTrunk = report.branches.filter((branch) => branch.trunk === trunk.name);
    for (const job of trunk.jobs) {
      const opened = await open(job, () => {
        const { points, trainer: own } = parseCommandTask(job.folder);
        const earlier = offTrunk.map(({ branch }) => branch).filter((point) => point < Math.min(...points));
        return [(own.trunkResume && max(earlier)) ?? 0, Math.max(...points)];
      });
      jobs.push(...opened);
    }
    if (trunk.jobs.length === 0 && trainer.trunkLogs && !report.record.remote)
      jobs.push(await trainedTrunk(report, trainer, trunk));
    const [keys, branches] = [variedKeys(offTrunk), []] as [ReturnType<typeof variedKeys>, OpenedBranch[]];
    for (const branch of offTrunk) {
      const { tag, budget, job } = branch;
      for (const log of job ? await open(job, () => [branch.branch, budget]) : [])
        branches.push({ tag, budget, labels: describeLevels(levelsOf(branch, keys)), log });
    }
    trunks.push({ trunk: trunk.name, jobs, branches });
  }
  return trunks;
}

interface OpenedBranch {
  tag: string;
  budget: number;
  labels: string[];
  log: OpenedLog;
}

function jobLog({ store, series, matches, ...span }: OpenedLog, name: string): JobLog {
  if (name === PATTERN_SERIES && matches) {
    const points = matches.points();
    const steps = points.x.length > 0 ? { first: points.x[0], last: points.x[points.x.length - 1] } : null;
    return { ...span, points, steps };
  }
  const info = series.find((each) => each.name === name);
  const { steps: x, values: y } = info
    ? store.points(name)
    : { steps: new Float64Array(), values: new Float64Array() };
  // Two loggers of one job may count in different ways, and a constant is often logged at step 0.
  const alike = series.filter(({ format, count }) => format === info?.format && count > 1).concat(info ?? []);
  const [first, last] = [min(alike, ({ firstStep }) => firstStep), max(alike, ({ lastStep }) => lastStep)];
  const steps = first === undefined || last === undefined ? null : { first, last };
  return { ...span, points: { x, y }, steps, isShared: info && !['lines', 'pattern'].includes(info.format) };
}

/** The loss's series if it makes a line, or else another loss that does. */
function usualSeries({ loss }: CommandTrainer, counts: Map<string, number>): string {
  const ofLoss = loss && ('series' in loss ? loss.series : 'csv' in loss ? loss.column : PATTERN_SERIES);
  const names = [...counts.keys()];
  const losses = names.filter((name) => /loss/i.test(name));
  const ranked = [...names.filter((name) => name === ofLoss), ...losses];
  return ranked.find((name) => (counts.get(name) ?? 0) > 1) ?? ranked.at(0) ?? names.at(0) ?? '';
}

export async function loggedCurves(
  report: SweepReport,
  trainer: CommandTrainer,
  chosen?: string,
): Promise<LoggedCurves> {
  const opened = await openLogs(report, trainer);
  const logs = opened.flatMap(({ jobs, branches }) => [...jobs, ...branches.map(({ log }) => log)]);
  /** The most points that any job has. */
  const counts = new Map<string, number>();
  for (const { series, matches } of logs)
    for (const { name, count } of [...series, { name: PATTERN_SERIES, count: matches?.count ?? 0 }])
      if (count > 0) counts.set(name, Math.max(count, counts.get(name) ?? 0));

  const name = chosen !== undefined && counts.has(chosen) ? chosen : usualSeries(trainer, counts);
  const trunks = opened.map(({ trunk, jobs, branches }) => ({
    trunk,
    jobs: jobs.map((log) => jobLog(log, name)),
    branches: branches.map((branch) => ({ ...branch, log: jobLog(branch.log, name) })),
  }));
  const lacksSteps = name === PATTERN_SERIES && !logs.some(({ matches }) => matches?.hasSteps);
  const place = lacksSteps ? spreadOverBudgets : onLoggedSteps;
  return { names: [...counts.keys()], name, ...place(trunks, report.record.settings.unit) };
}
