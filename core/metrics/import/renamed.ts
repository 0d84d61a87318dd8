/** Finds the reader of a log that a user has named, where its name is not the one that its tool gave it. */
import { linesReader } from '../readers/lines.ts';
import type { LogReader } from '../readers/reader.ts';
import { stepTableReader } from '../readers/step-table.ts';
import { trainerStateReader } from '../readers/trainer-state.ts';

export function readerByEnding(file: string): LogReader | undefined {
  if (/\.[ct]sv$/i.test(file)) return stepTableReader;
  if (/\.(jsonl|ndjson)$/i.test(file)) return linesReader;
  return /\.json$/i.test(file) ? trainerStateReader : undefined;
}
