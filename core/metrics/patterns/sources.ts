/** A job's stored patterns, and its logs as the sources that they make. */
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { attemptFiles, attemptsOf, jobFiles } from '../../jobs/store/folder.ts';
import { remove } from '../../system/files.ts';
import type { Source } from '../readers/reader.ts';
import { compilePatterns, hasStep } from './compile.ts';
import { patternReader } from './reader.ts';

const FORMAT: RecordFormat<{ patterns: string[] }> = {
  version: 1,
  schema: z.object({ patterns: z.array(z.string()) }),
};

export const readPatterns = (folder: string): string[] =>
  readRecord(jobFiles(folder).patterns, FORMAT)?.patterns ?? [];

export function writePatterns(folder: string, patterns: string[]): void {
  const file = jobFiles(folder).patterns;
  if (patterns.length > 0) writeRecord(file, FORMAT, { patterns });
  else remove(file);
}

function logSources(folder: string): Source[] {
  const written = readPatterns(folder);
  if (written.length === 0) return [];
  const isCounted = !hasStep(compilePatterns(written));
  return attemptsOf(folder).map((attempt, at, all) => {
    const { log } = attemptFiles(folder, attempt);
    return {
      key: `attempts/${attempt}/${path.basename(log)}`,
      file: log,
      reader: patternReader,
      option: JSON.stringify(written),
      // Counts do not tell where a restart took up, so an earlier attempt's are kept as series of their own.
      group: isCounted && at < all.length - 1 ? `attempt ${attempt}` : '',
    };
  });
}

/** Patterns that cannot be used give a note, and the job's other series stay. */
export function patternSources(folder: string): Source[] {
  try {
    return logSources(folder);
  } catch (error) {
    const file = jobFiles(folder).patterns;
    const read = () => {
      throw error;
    };
    return [{ key: path.basename(file), file, reader: { format: 'pattern', read }, group: '' }];
  }
}
