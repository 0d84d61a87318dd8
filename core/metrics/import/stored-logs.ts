/** The runs that have been imported, and what each has stored of its logs. */
import { attemptFiles, jobFiles, readSpec } from '../../jobs/store/folder.ts';
import { listJobs, type JobEntry } from '../../jobs/store/registry.ts';
import { statIfPresent } from '../../system/files.ts';
import { IMPORT_KIND } from '../job-series.ts';
import type { Source } from '../readers/reader.ts';
import { readCatalog, type StoredSource } from '../store/catalog.ts';
import { stamped } from '../store/update.ts';
import { importTaskSchema, type ImportTask } from './task.ts';

/** A log that is being written may be imported too, so a last record that is not whole is waited for. */
export const AS_ARCHIVE = { isFinished: false, isArchive: true };

export interface EarlierImport extends JobEntry {
  task: ImportTask;
}

/** Oldest id first, so that a copy of a job's folder never takes the original's place. */
export function listImports(): EarlierImport[] {
  const imports = listJobs().flatMap((entry) => {
    try {
      const { kind, task } = readSpec(entry.folder);
      return kind === IMPORT_KIND ? { ...entry, task: importTaskSchema.parse(task) } : [];
    } catch {
      // The list of jobs tells of the damage, and the logs are imported anew.
      return [];
    }
  });
  return imports.sort((a, b) => (a.id < b.id ? -1 : 1));
}

export const storeOf = ({ folder }: JobEntry): string => jobFiles(folder).importedSeries;

export const storedSourcesOf = (job: JobEntry): StoredSource[] => readCatalog(storeOf(job))?.sources ?? [];

/** When an import last added to it. */
export const importedAt = ({ folder }: JobEntry): number =>
  statIfPresent(attemptFiles(folder, 1).log)?.mtimeMs ?? 0;

/** By the file's size and times. */
export const isUntouched = (source: Source, stored: StoredSource): boolean =>
  stamped([source], AS_ARCHIVE)[0]?.stamp === stored.stamp;

/** Whether this very part of this very file has been read. */
export const holds = (stored: StoredSource[], source: Source): boolean =>
  stored.some(
    (each) => each.key === source.key && each.option === source.option && isUntouched(source, each),
  );
