/** How much an ingest takes. A file that is past a limit is refused, and the rest go on. */
import { refusal } from '../../system/errors.ts';

export const LIMITS = {
  fileBytes: 200e6,
  /** Of JSON Lines. Parsing takes up to 45 bytes of memory for each. */
  recordCharacters: 32e6,
  nesting: 32,
  fileColumns: 2000,
  tableColumns: 5000,
  /** What a spreadsheet's cell holds. */
  cellCharacters: 32_000,
  files: 1e6,
  workloads: 200,
};

export const limitExceeded = (
  message: string,
  hint = 'Split it, or leave out what is not a result.',
): Error => refusal('past-limit', message, hint);
