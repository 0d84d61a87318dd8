/** The lines of a file that may still grow, in bounded memory. */
import fs from 'node:fs';
import { readAt, withOpenFile } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';
import { MAX_LINE_BYTES, type LogSink, type Reading } from './reader.ts';

export interface LinePlace {
  /** How many lines have ended before the cursor. */
  line: number;
  /** The cursor is inside a line that is too long. */
  isSkipping?: boolean;
}

export const LONG_LINE = `a line is longer than ${formatBytes(MAX_LINE_BYTES)}`;

/**
 * Yields whole lines, many at a time, from the cursor on, and returns the new offset. A line that is too long is given as
 * an empty one. `place.line` is left to the caller, who counts the lines as it takes them.
 */
export function readLinePages(
  { file, offset, isFinished }: Reading,
  place: LinePlace,
  sink: LogSink,
  take: (page: Buffer) => void,
): number {
  return withOpenFile(file, 'r', (descriptor) => {
    const { size } = fs.fstatSync(descriptor);
    while (offset < size) {
      const page = readAt(descriptor, offset, Math.min(MAX_LINE_BYTES + 1, size - offset));
      if (page.length === 0) break;
      const end = (place.isSkipping ? page.indexOf(10) : page.lastIndexOf(10)) + 1;
      if (place.isSkipping) {
        if (end > 0) [place.isSkipping, place.line] = [undefined, place.line + 1];
      } else if (end > 0) take(page.subarray(0, end));
      else if (page.length > MAX_LINE_BYTES) {
        sink.fault(LONG_LINE, `line ${place.line + 1}`);
        place.isSkipping = true;
      } else if (isFinished) take(page);
      else break;
      offset += end || page.length;
    }
    return offset;
  });
}
