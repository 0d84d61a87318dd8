/** Reads a job's log and progress while its worker writes them. */
import fs from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import type { z } from 'zod';
import { rename, unlessInUse } from '../../system/busy-files.ts';
import { readSlice, readTextIfPresent, statIfPresent } from '../../system/files.ts';
import { attemptFiles, attemptsOf } from './folder.ts';

const PAGE_BYTES = 1 << 18;
/** Training waits meanwhile. */
const PROGRESS_PATIENCE_MS = 30;

/** How far a reader has come. */
export interface LogCursor {
  attempt: number;
  offset: number;
}

/** The whole lines of a growing file from `offset`, about `most` bytes of them. A torn last line is left. */
export function readLineBytes(file: string, offset: number, most: number): Buffer {
  const available = (statIfPresent(file)?.size ?? 0) - offset;
  if (available <= 0) return Buffer.alloc(0);
  const bytes = readSlice(file, offset, Math.min(available, most));
  const end = bytes.lastIndexOf(10) + 1;
  return end === 0 && available > most ? readLineBytes(file, offset, 2 * most) : bytes.subarray(0, end);
}

/** What a terminal would be left showing: no colours, and of a progress bar only its last state. */
export function visibleText(text: string): string {
  const statesOf = (line: string) => stripVTControlCharacters(line).replaceAll('\b', '').split('\r');
  const lastState = (line: string) => statesOf(line).findLast((state) => state.trim() !== '') ?? '';
  return text.split('\n').map(lastState).join('\n');
}

/** The next page of the log, through all attempts in turn; empty at its end. */
export function readLog(folder: string, cursor: LogCursor): { text: string; cursor: LogCursor } {
  for (const attempt of attemptsOf(folder).filter((each) => each >= cursor.attempt)) {
    const from = attempt === cursor.attempt ? cursor.offset : 0;
    const bytes = readLineBytes(attemptFiles(folder, attempt).log, from, PAGE_BYTES);
    if (bytes.length > 0)
      return { text: visibleText(bytes.toString()), cursor: { attempt, offset: from + bytes.length } };
  }
  return { text: '', cursor };
}

/** Replaces the file in one step. It is not flushed, since losing it costs nothing. */
export function writeProgress(file: string, content: string | Buffer): void {
  unlessInUse(() => {
    fs.writeFileSync(`${file}.new`, content);
    rename(`${file}.new`, file, PROGRESS_PATIENCE_MS);
  });
}

/** The latest progress that any attempt reported; null if there is none that can be read. */
export function readProgress<T>(folder: string, schema: z.ZodType<T>): T | null {
  for (const attempt of attemptsOf(folder).reverse()) {
    try {
      return schema.parse(JSON.parse(readTextIfPresent(attemptFiles(folder, attempt).progress) ?? ''));
    } catch {
      // Absent, or emptied by a power cut: an earlier attempt's will do.
    }
  }
  return null;
}
