/** A log's lines as patterns see them: without colours, and with each state of a progress bar as a line. */
import fs from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { readAt, withOpenFile } from '../../system/files.ts';

/** Also the longest line. */
export const PAGE_BYTES = 1 << 18;
const [NEWLINE, RETURN] = [10, 13];
/** A sweep's log quotes its commands after this. */
const PROMPT = '$ ';

export interface LogLine {
  text: string;
  /** The states of a bar share one. */
  number: number;
  /** It replaces the text before it on a terminal. */
  isRedrawn: boolean;
}

/** Where a reading has come to. It is stored as JSON. */
export interface LogPlace {
  offset: number;
  /** How many lines have ended. */
  line: number;
  isAfterReturn: boolean;
  /** It is inside a line whose start was not read. */
  isSkipping: boolean;
}

export const placeAt = (offset: number): LogPlace => ({
  offset,
  line: 0,
  isAfterReturn: false,
  isSkipping: offset > 0,
});

function splitLines(page: string, place: LogPlace): LogLine[] {
  const lines: LogLine[] = [];
  const hasControls = page.includes('\x1b') || page.includes('\b') || page.includes('\0');
  page.split('\n').forEach((line, at) => {
    if (at > 0) [place.line, place.isAfterReturn] = [place.line + 1, false];
    line.split('\r').forEach((state, within) => {
      place.isAfterReturn ||= within > 0;
      const text = hasControls
        ? stripVTControlCharacters(state).replaceAll('\b', '').replaceAll('\0', '')
        : state;
      if (text.trim() !== '' && !text.startsWith(PROMPT))
        lines.push({ text, number: place.line + 1, isRedrawn: place.isAfterReturn });
    });
  });
  return lines;
}

/**
 * Yields the whole lines from `place`, which it moves on, to about `until`. A last line without an end is waited for,
 * unless the log is finished. A line that is too long is left out, and null is yielded for it.
 */
export function* logPages(
  file: string,
  place: LogPlace,
  isFinished: boolean,
  until = Infinity,
): Generator<LogLine[] | null> {
  const { size } = fs.statSync(file);
  while (place.offset < Math.min(size, until)) {
    const length = Math.min(PAGE_BYTES, size - place.offset);
    const page = withOpenFile(file, 'r', (descriptor) => readAt(descriptor, place.offset, length));
    if (page.length === 0) return;
    if (place.isSkipping) {
      const ends = [page.indexOf(NEWLINE), page.indexOf(RETURN)].filter((at) => at >= 0);
      place.offset += Math.min(page.length, ...ends);
      place.isSkipping = ends.length === 0;
      continue;
    }
    const isLast = isFinished && place.offset + page.length === size;
    const end = isLast ? page.length : Math.max(page.lastIndexOf(NEWLINE), page.lastIndexOf(RETURN)) + 1;
    if (end === 0 && page.length < PAGE_BYTES) return;
    place.offset += end;
    place.isSkipping = end === 0;
    yield end === 0 ? null : splitLines(page.toString('utf8', 0, end), place);
  }
}
