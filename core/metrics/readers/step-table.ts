/** A CSV file with a row for each step and a column for each series: Lightning's metrics.csv, or a script's own. */
import fs from 'node:fs';
import { decodeChunks, detectEncoding, isBinary } from '../../formats/encoding.ts';
import { refusal } from '../../system/errors.ts';
import { CHUNK_BYTES, readAt, withOpenFile } from '../../system/files.ts';
import { numberOfCell, openCsvLog, type CsvLog } from './csv-rows.ts';
import { LONG_LINE } from './growing-lines.ts';
import { MAX_LINE_BYTES, type LogReader, type LogSink } from './reader.ts';
import { noNumber } from './values.ts';

/** The first of these that a file has is its step. */
const STEP_COLUMNS = ['step', '_step', 'global_step', 'steps', 'iteration', 'iter', 'epoch'];
const TIME_COLUMNS = ['_timestamp', '_runtime'];

const plain = (name: string) => name.trim().toLowerCase().replaceAll(' ', '_');
export const isStepColumn = (name: string): boolean => STEP_COLUMNS.includes(plain(name));
const firstColumn = (fields: string[], names: string[]) =>
  names.map((name) => fields.findIndex((field) => plain(field) === name)).find((at) => at >= 0) ?? -1;

/** Blank cells are no points, since a row has only what was logged at its step. */
export function addStepRows({ fields, unnamed, rows }: CsvLog, sink: LogSink, steps = STEP_COLUMNS): void {
  let [stepAt, timeAt, names] = [-1, -1, [] as (string | null)[]];
  for (const { cells, line } of rows) {
    if (names.length < fields.length) {
      [stepAt, timeAt] = [firstColumn(fields, steps), firstColumn(fields, TIME_COLUMNS)];
      const isSeries = (name: string) =>
        !unnamed.has(name) && !TIME_COLUMNS.includes(name) && !/^(Unnamed: |extra_)\d+$/.test(name);
      names = fields.map((name, at) => (at !== stepAt && isSeries(name) ? name : null));
    }
    const step = numberOfCell(cells[stepAt]) ?? NaN;
    if (!Number.isFinite(step)) {
      sink.fault('a step is no number', `line ${line}`);
      continue;
    }
    const time = numberOfCell(cells[timeAt]) ?? NaN;
    for (let at = 0; at < cells.length; at++) {
      const name = names[at];
      const value = name ? numberOfCell(cells[at]) : null;
      if (value === undefined) sink.fault(noNumber(name as string), `line ${line}`);
      else if (value !== null) sink.add(name as string, step, value, time);
    }
  }
}

interface State {
  encoding: string;
  /** What is put before the new rows, so that they are read as a file of their own. */
  header: string;
  /** How many lines have ended before the cursor. */
  line: number;
}

/** Where the last whole line ends, or `from` if none does. */
function endOfLines(descriptor: number, from: number, size: number): number {
  for (let end = size; end > from; end -= CHUNK_BYTES) {
    const start = Math.max(from, end - CHUNK_BYTES);
    const at = readAt(descriptor, start, end - start).lastIndexOf(10);
    if (at >= 0) return start + at + 1;
  }
  return from;
}

/** Counts the lines, and leaves those that are too long blank. */
function* boundedLines(pieces: Iterable<string>, place: { line: number }, sink: LogSink): Generator<string> {
  let [open, isSkipping] = ['', false];
  for (const piece of pieces) {
    const [first, last] = [piece.indexOf('\n'), piece.lastIndexOf('\n')];
    if (!isSkipping && open.length + (first < 0 ? piece.length : first) > MAX_LINE_BYTES) {
      sink.fault(LONG_LINE, `line ${place.line + 1}`);
      [open, isSkipping] = ['', true];
    }
    if (first < 0) {
      if (!isSkipping) open += piece;
      continue;
    }
    for (let at = first; at >= 0; at = piece.indexOf('\n', at + 1)) place.line++;
    yield open + piece.slice(isSkipping ? first : 0, last + 1);
    [open, isSkipping] = [piece.slice(last + 1), false];
  }
  yield open;
}

export const stepTableReader: LogReader<State> = {
  format: 'lightning',
  read: ({ file, offset, state, isFinished }, sink) =>
    withOpenFile(file, 'r', (descriptor) => {
      const { size } = fs.fstatSync(descriptor);
      if (size <= offset) return { offset, state };
      if (!state && isBinary(file)) throw refusal('not-a-table', `${file} is not text.`, 'Save it as CSV.');
      const encoding = state?.encoding ?? detectEncoding(file, 'windows-1252', MAX_LINE_BYTES).encoding;
      const end = isFinished || /^utf-(16|32)/.test(encoding) ? size : endOfLines(descriptor, offset, size);
      if (end === offset) return { offset, state };

      const place = { line: state?.line ?? 0 };
      function* chunks() {
        for (let at = offset; at < end; at += CHUNK_BYTES)
          yield readAt(descriptor, at, Math.min(CHUNK_BYTES, end - at));
      }
      function* pieces() {
        let header = state?.header ?? '';
        for (const piece of boundedLines(decodeChunks(chunks(), encoding), place, sink)) {
          yield header + piece;
          header = '';
        }
      }
      const log = openCsvLog(pieces(), isStepColumn, sink.fault.bind(sink), state ? state.line - 2 : 0);
      if (log.fields.length === 0) return { offset, state };
      if (!log.fields.some(isStepColumn))
        throw refusal(
          'no-step-column',
          `${file} has no column of steps.`,
          'Name one of its columns step or epoch.',
        );
      addStepRows(log, sink);
      const delimiter = log.delimiter.trim() || log.delimiter;
      const names = log.fields.map((name) =>
        log.unnamed.has(name) ? '' : `"${name.replaceAll('"', '""')}"`,
      );
      return {
        offset: end,
        state: { encoding, header: `sep=${delimiter}\n${names.join(delimiter)}\n`, ...place },
      };
    }),
};
