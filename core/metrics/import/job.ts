/**
 * An imported run as a job: one attempt that is done and was never queued, and a store of series. It is made under
 * another name and then renamed, so that it is listed whole or not at all.
 */
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { writeRecord } from '../../formats/json-file.ts';
import {
  attemptFiles,
  EXIT_FORMAT,
  hasJob,
  jobFiles,
  readName,
  readSpec,
  writeName,
  writeSpec,
} from '../../jobs/store/folder.ts';
import { removeEmptied } from '../../jobs/store/own-files.ts';
import { jobRegistry, newId, type JobEntry } from '../../jobs/store/registry.ts';
import { rename } from '../../system/busy-files.ts';
import { refusal } from '../../system/errors.ts';
import { remove, statIfPresent } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import type { OwnFiles } from '../../system/own-files.ts';
import { workspacePath } from '../../system/paths.ts';
import { plural } from '../../system/units.ts';
import { IMPORT_KIND } from '../job-series.ts';
import type { JobSeries } from '../queries.ts';
import type { Source } from '../readers/reader.ts';
import { STORE_FILES } from '../store/catalog.ts';
import { openStore, updateStore } from '../store/store.ts';
import { sourcesOf, type FoundRun } from './find-runs.ts';
import { fingerprintOf } from './fingerprint.ts';
import { withoutOlderStates, type PartsJoiner } from './further-sources.ts';
import { withWholeLastLine } from './last-line.ts';
import { placeSource } from './place.ts';
import type { ImportedRun } from './result.ts';
import { AS_ARCHIVE, importedAt, type EarlierImport } from './stored-logs.ts';
import type { ImportTask } from './task.ts';
import { isGone, isUpload } from './whereabouts.ts';

const MAX_NAME_LENGTH = 200;

export const IMPORT_OUTPUTS: OwnFiles = [
  { folder: path.basename(jobFiles('').importedSeries), holds: STORE_FILES },
];

const readInto = (folder: string, sources: Source[], place: string) =>
  updateStore(
    jobFiles(folder).importedSeries,
    [...sources.map(withWholeLastLine), placeSource(place, sources[0].file)],
    AS_ARCHIVE,
  );

const pointsIn = ({ series }: JobSeries) => series.reduce((sum, { count }) => sum + count, 0);

function writeLog(folder: string, from: string, found: JobSeries, oldNotes: string[] = []): void {
  const holds = `${plural(pointsIn(found), 'point')} of ${found.series.length} series`;
  const notes = found.notes.filter((note) => !oldNotes.includes(note)).map((note) => `note: ${note}\n`);
  const line = `${new Date().toISOString()} Imported from ${from}. It has ${holds}.\n`;
  fs.appendFileSync(attemptFiles(folder, 1).log, line + notes.join(''));
}

function report(
  { id, folder }: JobEntry,
  task: ImportTask,
  found: JobSeries,
  change: ImportedRun['change'],
): ImportedRun {
  const [name, { notes, series }] = [readName(folder) ?? id, found];
  return {
    id,
    name,
    path: task.path,
    place: task.place,
    change,
    series: series.length,
    points: pointsIn(found),
    notes,
  };
}

/** It began when its logs say so. It ended when they were last written, or for W&B after its runtime. */
function datesOf(sources: Source[], startedAt: number | null, { settings }: JobSeries) {
  const now = Date.now();
  const changes = sources.map(({ file }) => Math.min(now, statIfPresent(file)?.mtimeMs ?? now));
  const created = Date.parse(String(settings.get('wandb.created')));
  const isPast = (date: number) => date > 0 && date <= now;
  const start = [created, 1000 * (startedAt ?? NaN)].find(isPast) ?? Math.min(...changes);
  const ended = created + 1000 * Number(settings.get('wandb.runtime'));
  const end = Math.max(start, ...(isPast(ended) ? [ended] : changes));
  return { createdAt: new Date(start).toISOString(), endedAt: new Date(end).toISOString() };
}

/** The caller holds the lock of imports. A folder of logs without a curve is refused. */
export async function createImport(run: FoundRun, place: string): Promise<ImportedRun> {
  const staged = workspacePath('jobs', '.importing');
  remove(staged);
  try {
    const sources = sourcesOf(run);
    if (sources.length === 0)
      throw refusal('no-curves', 'Its logs cannot be read.', 'Check their permissions.');
    const store = await readInto(staged, sources, place);
    const found = store.describe();
    // W&B's table of runs has hyperparameters alone.
    if (found.series.length === 0 && run.wandbRun === undefined)
      throw refusal('no-curves', ['It has no scalars.', ...found.notes.slice(0, 3)].join(' '), '');

    const { path: from, named: files, wandbRun } = run;
    const task = {
      path: from,
      place,
      files,
      wandbRun,
      wandbMarks: run.wandb?.marks,
      keysFrom: '.',
      fingerprint: fingerprintOf(sources),
    };
    const { createdAt, endedAt } = datesOf(sources, store.startedAt, found);
    const attempt = attemptFiles(staged, 1);
    fs.mkdirSync(attempt.root, { recursive: true });
    fs.writeFileSync(attempt.succeeded, '');
    writeRecord(attempt.exit, EXIT_FORMAT, { state: 'done', exitCode: 0, endedAt, problem: null });
    writeLog(staged, from, found);
    writeName(staged, [...run.name].slice(0, MAX_NAME_LENGTH).join(''));
    let id = newId();
    while (jobRegistry.byId(id)) id = newId();
    // It has no worker, and so no code of its own.
    writeSpec(staged, { id, kind: IMPORT_KIND, createdAt, bundle: '0', task });
    const folder = jobRegistry.home(id);
    rename(staged, folder);
    return report({ id, folder }, task, found, 'new');
  } finally {
    remove(staged);
  }
}

/** It follows logs that have moved, but does not trade their folder for an upload of it. */
function nextTask(task: ImportTask, run: FoundRun): ImportTask {
  const isInner = task.path.startsWith(run.path + path.sep) && !run.sources;
  const keysFrom = isInner ? path.join(path.relative(run.path, task.path), task.keysFrom) : task.keysFrom;
  if (isUpload(run.path) && !isUpload(task.path) && !isGone(task.path)) return { ...task };
  const hasMoved = task.path !== run.path && !isInner;
  const files = hasMoved ? run.named : task.files && run.named && [...new Set([...task.files, ...run.named])];
  return { ...task, path: run.path, files, keysFrom };
}

/** As they are stored: without what is undefined, and in any order. */
const isSameTask = (a: ImportTask, b: ImportTask) => isDeepStrictEqual(JSON.parse(JSON.stringify(a)), b);

/** Null if the job has been deleted meanwhile. */
export async function updateImport(
  job: EarlierImport,
  run: FoundRun,
  join: PartsJoiner,
): Promise<ImportedRun | null> {
  const { folder } = job;
  const updated = await withLock(jobFiles(folder).controlLock, async () => {
    if (!hasJob(folder)) return null;
    const task = nextTask(job.task, run);
    if (run.wandb?.marks) task.wandbMarks = { ...task.wandbMarks, ...run.wandb.marks };
    const before = openStore(jobFiles(folder).importedSeries).describe();
    const sources = withoutOlderStates(
      sourcesOf(join(run, task, job), task.keysFrom),
      before,
      importedAt(job),
    );
    const found = sources.length > 0 ? (await readInto(folder, sources, task.place)).describe() : before;
    const hasChanged = !isDeepStrictEqual(before, found);
    if (hasChanged) task.fingerprint = fingerprintOf(sources) ?? task.fingerprint;
    if (!isSameTask(task, job.task)) writeSpec(folder, { ...readSpec(folder), task });
    if (hasChanged) writeLog(folder, run.path, found, before.notes);
    return report(job, task, found, hasChanged ? 'updated' : 'unchanged');
  });
  if (!updated) removeEmptied(folder);
  return updated;
}
