/** What the readers of files with records share: their limit, and how they name a fault. */
import { refusal } from '../../system/errors.ts';

/** A longer record means a quote that never closes, or a file that is not what its name says. */
const MAX_RECORD_CHARACTERS = 64_000_000;

/** A record's text, or null for a record that has none in that field. */
export type Cell = string | null;

export function malformed(file: string, place: string, reason: string, hint: string): Error {
  return refusal('malformed-record', `${file}, ${place}: ${reason}.`, hint);
}

export function checkLength(file: string, place: string, pending: string): void {
  if (pending.length <= MAX_RECORD_CHARACTERS) return;
  throw malformed(
    file,
    place,
    'a record is longer than 64 million characters',
    'Split it, or close its quotes.',
  );
}
