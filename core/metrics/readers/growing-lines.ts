/** The new lines of a text file that may still grow, in bounded memory. */
import fs from 'node:fs';
import { decodeChunks, detectEncoding } from '../../formats/encoding.ts';
import { CHUNK_BYTES, readAt, withOpenFile } from '../../system/files.ts';
import { MAX_LINE_BYTES, type LogSink, type Reading } from './reader.ts';

export interface LinePlace {
  /** How many lines have ended in the text that was handed on. */
  line: number;
  encoding?: string;
  /** The cursor is inside a line that is too long. */
  isSkipping?: boolean;
}

const LONG_LINE = `a line is left out because it is longer than ${MAX_LINE_BYTES / 2 ** 20} MiB`;

/** Where the last whole line ends; null if what follows it is too long already. */
function endOfLines(descriptor: number, from: number, size: number): number | null {
  for (const length of [1 << 12, MAX_LINE_BYTES + 1]) {
    const start = Math.max(from, size - length);
    const at = readAt(descriptor, start, size - start).lastIndexOf(10);
    if (at >= 0) return start + at + 1;
  }
  return size - from > MAX_LINE_BYTES ? null : from;
}

/** Counts the lines, and leaves those that are too long blank. */
export function* boundedLines(
  pieces: Iterable<string>,
  place: LinePlace,
  report: LogSink['fault'],
): Generator<string> {
  let [open, openBytes] = ['', 0];
  for (const piece of pieces) {
    const [first, last] = [piece.indexOf('\n'), piece.lastIndexOf('\n')];
    if (
      !place.isSkipping &&
      (openBytes += Buffer.byteLength(first < 0 ? piece : piece.slice(0, first))) > MAX_LINE_BYTES
    ) {
      report(LONG_LINE, `line ${place.line + 1}`);
      [open, place.isSkipping] = ['', true];
    }
    if (first < 0) {
      if (!place.isSkipping) open += piece;
      continue;
    }
    for (let at = first; at >= 0; at = piece.indexOf('\n', at + 1)) place.line++;
    const lines = open + piece.slice(place.isSkipping ? first : 0, last + 1);
    open = piece.slice(last + 1);
    [openBytes, place.isSkipping] = [Buffer.byteLength(open), false];
    yield lines;
  }
  if (open) yield open;
}

/**
 * Hands on the text from the cursor, if there is any, and returns the new offset. Each piece ends with a line end, but
 * for the last of a finished file. `fallback` is the encoding of a file that is not Unicode.
 */
export function readNewLines(
  { file, offset, isFinished }: Reading,
  place: LinePlace,
  fallback: string,
  sink: LogSink,
  take: (pieces: Iterable<string>) => void,
): number {
  return withOpenFile(file, 'r', (descriptor) => {
    const { size } = fs.fstatSync(descriptor);
    if (size <= offset) return offset;
    const linesEnd = endOfLines(descriptor, offset, size) ?? size;
    // With a limit that the file reaches, half a character at its end does not count against UTF-8.
    const limit = Math.min(linesEnd === size ? Infinity : size, MAX_LINE_BYTES);
    const encoding = place.encoding ?? detectEncoding(file, fallback, limit).encoding;
    // Only an editor saves in UTF-16, and then the file is whole.
    let end = isFinished || /^utf-(16|32)/.test(encoding) ? size : linesEnd;
    if (end === offset && place.isSkipping) end = size;
    if (end === offset) return offset;
    place.encoding = encoding;
    function* chunks() {
      for (let at = offset; at < end; at += CHUNK_BYTES)
        yield readAt(descriptor, at, Math.min(CHUNK_BYTES, end - at));
    }
    take(boundedLines(decodeChunks(chunks(), encoding), place, sink.fault.bind(sink)));
    return end;
  });
}
