/** Knows a log by a sample of its bytes, without reading its points. */
import { hashOfEnds, statIfPresent } from '../../system/files.ts';
import type { Source } from '../readers/reader.ts';
import type { ImportTask } from './task.ts';

const SAMPLED_BYTES = 4096;

/** Runs with one seed begin alike, so the end counts too. */
function hashOf(file: string, bytes: number): string | null {
  try {
    return hashOfEnds(file, bytes, SAMPLED_BYTES);
  } catch {
    return null;
  }
}

/** Of a log that only grows if there is one, since that still starts alike later. */
export function fingerprintOf(sources: Source[]): ImportTask['fingerprint'] {
  const logs = sources.filter(
    ({ reader, file }) => reader.format !== 'settings' && statIfPresent(file)?.size,
  );
  const log = logs.findLast(({ reader }) => !reader.isRewritten) ?? logs.at(-1);
  const bytes = log && statIfPresent(log.file)?.size;
  const hash = bytes && hashOf(log.file, bytes);
  return hash ? { key: log.key, bytes, sha256: hash } : undefined;
}

/** Whether the file starts with the log of the task's fingerprint. */
export const startsAlike = (file: string, { fingerprint }: ImportTask): boolean =>
  fingerprint !== undefined && hashOf(file, fingerprint.bytes) === fingerprint.sha256;
