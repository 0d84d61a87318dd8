/** Reads the values of one series that a finished decay or stage has logged. */
import path from 'node:path';
import { jobSources, readSeriesOnce } from '../../metrics/job-series.ts';
import { findLogs } from '../../metrics/readers/find.ts';
import type { Source } from '../../metrics/readers/reader.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import { findFiles } from './find-files.ts';
import { logFolder } from './log-folder.ts';
import { ownLogs, type ParentLogs } from './own-logs.ts';
import type { CommandTask, ResolvedTask } from './task.ts';
import type { CommandTrainer } from './trainer.ts';

const MOST_NAMED = 30;

export interface LoggingJob extends Pick<ResolvedTask, 'cwd' | 'values'> {
  folder: string;
  task: CommandTask;
}

const logsIn = (folder: string) => (statIfPresent(folder)?.isDirectory() ? findLogs(folder) : []);

function parentLogs(
  { folder, task, cwd, values }: LoggingJob,
  { trunkLogs, checkpoint }: CommandTrainer,
): ParentLogs {
  const ofTrunk = { ...values, out: path.resolve(folder, task.trunkOut) };
  // A trainer that saves into a folder named for its run usually logs there too, even if the sweep is not told.
  const ofRun = /^.*?\{run\}[^/]*(?=\/)/.exec(checkpoint)?.[0];
  const folders = [
    logFolder(trunkLogs, { cwd, values: ofTrunk }),
    ...(ofRun ? findFiles(ofRun, ofTrunk, cwd).map((found) => found.path) : []),
    ...(task.before ? [path.resolve(folder, task.before.folder, 'output')] : []),
  ];
  return { checkpoint: logsIn(values.checkpoint as string), run: [...new Set(folders)].flatMap(logsIn) };
}

function readSeries(sources: Source[], name: string) {
  return readSeriesOnce(sources, (store) => {
    const { series, notes } = store.describe();
    const names = series.map((each) => each.name);
    return { names, notes, values: names.includes(name) ? store.pointsAsLogged(name).values : null };
  });
}

/** In the order of logging, since steps may count from 0 in each epoch. With `mayInherit`, what the job has only repeated of its trunk's logs counts too. */
export function loggedValues(
  name: string,
  job: LoggingJob,
  trainer: CommandTrainer,
  mayInherit: boolean,
): Float64Array {
  const own = jobSources(job.folder).filter(
    ({ reader }) => reader.format === 'lines' || reader.format === 'pattern',
  );
  const logs = logFolder(trainer.logs, job);
  const found = logsIn(logs);
  const { names, notes, values } = readSeries(
    [...own, ...(found.length > 0 ? ownLogs(found, parentLogs(job, trainer)) : [])],
    name,
  );
  if (values) return values;

  const inherited = readSeries(found, name).values;
  if (inherited && mayInherit) return inherited;
  const has =
    names.length > 0
      ? `Its series are ${formatList(names, MOST_NAMED)}.`
      : `It has logged none, in $ANNEAL_METRICS or in ${logs}.`;
  const cause = inherited
    ? `the job has logged no "${name}" of its own, and only repeats that of the run that it started from. Have it evaluate at its end.`
    : `the job has no series "${name}". ${has}`;
  throw refusal('no-result', [cause, ...notes.slice(0, 1)].join(' '), '');
}
