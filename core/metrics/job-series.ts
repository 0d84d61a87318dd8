/** Finds where the series of any kind of job come from, and opens them. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { attemptFiles, attemptsOf, jobFiles, readSpec, seriesCache } from '../jobs/store/folder.ts';
import { isActive } from '../jobs/store/job-state.ts';
import type { JobEntry } from '../jobs/store/registry.ts';
import { attemptState } from '../jobs/store/state.ts';
import { readTextIfPresent } from '../system/files.ts';
import { patternSources } from './patterns/sources.ts';
import { findLogs } from './readers/find.ts';
import { gpusReader, linesReader } from './readers/lines.ts';
import type { Source } from './readers/reader.ts';
import { openStore, updateStore, type SeriesStore } from './store/store.ts';
import { trainerReader } from './trainer-reader.ts';

export { readSeriesOnce } from './store/store.ts';

export const IMPORT_KIND = 'import';

/** What this module needs of a task of our own trainer. */
const batchSchema = z.object({ settings: z.object({ batchSize: z.number(), blockSize: z.number() }) });

/** The copies from a server come first: a pull may have brought an older state of the same files. */
function logFolderOf(folder: string): string {
  const { copiedLogs, logFolder } = jobFiles(folder);
  if (fs.existsSync(copiedLogs)) return copiedLogs;
  return path.resolve(folder, readTextIfPresent(logFolder)?.replace(/\n$/, '') || 'output');
}

export function jobSources(folder: string): Source[] {
  const batch = batchSchema.safeParse(readSpec(folder).task).data?.settings;
  const ofAttempts = attemptsOf(folder).flatMap((attempt) => {
    const { metrics, series, gpus } = attemptFiles(folder, attempt);
    const at = (file: string) => ({ file, key: `attempts/${attempt}/${path.basename(file)}`, group: '' });
    const main = batch
      ? { ...at(metrics), reader: trainerReader, option: String(batch.batchSize * batch.blockSize) }
      : {
          ...at(series),
          reader: linesReader,
          key: `$ANNEAL_METRICS${attempt > 1 ? ` of attempt ${attempt}` : ''}`,
        };
    return [main, { ...at(gpus), reader: gpusReader }];
  });
  if (batch) return ofAttempts;
  return [...ofAttempts, ...findLogs(logFolderOf(folder)), ...patternSources(folder)];
}

/** With all that the job has logged so far. */
export async function seriesOf({ id, folder }: JobEntry): Promise<SeriesStore> {
  if (readSpec(folder).kind === IMPORT_KIND) return openStore(jobFiles(folder).importedSeries);
  // The state first: once it says that the job has ended, what is read next is complete.
  const isFinished = !isActive(attemptState(folder).state);
  return updateStore(seriesCache(id), jobSources(folder), { isFinished, isArchive: false });
}
