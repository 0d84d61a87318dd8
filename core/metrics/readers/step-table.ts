/** A CSV file with a row for each step and a column for each series: Lightning's metrics.csv, or a script's own. */
import { isBinary } from '../../formats/encoding.ts';
import { refusal } from '../../system/errors.ts';
import { numberOfCell, openCsvLog, type CsvLog } from './csv-rows.ts';
import { readNewLines, type LinePlace } from './growing-lines.ts';
import type { LogReader, LogSink } from './reader.ts';
import { NO_STEP, noNumber } from './values.ts';

/** The first of these that a file has is its step. */
const STEP_COLUMNS = ['_step', 'step', 'global_step', 'steps', 'iteration', 'iter', 'epoch'];
const TIME_COLUMNS = ['_timestamp', '_runtime', 'wall_time'];
/** With a column `value`, one of these makes a long table, which has a row for each point. */
const NAME_COLUMNS = ['metric', 'tag', 'key', 'name'];

const plain = (name: string) => name.trim().toLowerCase().replaceAll(' ', '_');
export const isStepColumn = (name: string): boolean => STEP_COLUMNS.includes(plain(name));
const firstColumn = (fields: string[], names: string[]) =>
  names.map((name) => fields.findIndex((field) => plain(field) === name)).find((at) => at >= 0) ?? -1;

interface State extends LinePlace {
  /** It is put before the new rows, so that they are read as a file of their own. */
  header?: string;
}

/** Blank cells are no points, since a row has only what was logged at its step. */
function addRows(log: CsvLog, place: LinePlace, sink: LogSink): void {
  const { fields } = log;
  let [stepAt, timeAt, nameAt, valueAt, names] = [-1, -1, -1, -1, [] as string[]];
  for (const { cells, line } of log.rows) {
    if (names.length < fields.length) {
      [stepAt, timeAt] = [firstColumn(fields, STEP_COLUMNS), firstColumn(fields, TIME_COLUMNS)];
      [nameAt, valueAt] = [firstColumn(fields, NAME_COLUMNS), firstColumn(fields, ['value'])];
      names = fields.map((name, at) =>
        at === stepAt || !log.isNamed(name) || TIME_COLUMNS.includes(plain(name)) ? '' : name,
      );
    }
    // The last cell of a row that is cut off may have lost digits.
    if (line > place.line && cells.length < log.width()) cells.pop();
    const step = numberOfCell(cells[stepAt]) ?? NaN;
    if (!Number.isFinite(step)) {
      sink.fault(NO_STEP, `line ${line}`);
      continue;
    }
    const time = numberOfCell(cells[timeAt]) ?? NaN;
    if (nameAt >= 0 && valueAt >= 0)
      [names[nameAt], names[valueAt]] = ['', cells[nameAt]?.trim() || fields[valueAt]];
    for (let at = 0; at < cells.length; at++) {
      const value = names[at] ? numberOfCell(cells[at]) : null;
      if (value === undefined) sink.fault(noNumber(names[at]), `line ${line}`);
      else if (value !== null) sink.add(names[at], step, value, time);
    }
  }
}

function* after(header: string, pieces: Iterable<string>): Generator<string> {
  for (const piece of pieces) {
    yield header + piece;
    header = '';
  }
}

export const stepTableReader: LogReader<State> = {
  format: 'lightning',
  read(reading, sink) {
    const { file } = reading;
    const state: State = { line: 0, ...reading.state };
    const offset = readNewLines(reading, state, 'windows-1252', sink, (pieces) => {
      const { header = '', line } = state;
      const linesBefore = line - (header.split('\n').length - 1);
      const log = openCsvLog(after(header, pieces), isStepColumn, sink.fault.bind(sink), linesBefore);
      if (log.fields.length === 0) return;
      if (!log.fields.some(isStepColumn))
        throw isBinary(file)
          ? refusal('not-a-table', `${file} is not text.`, 'Save it as CSV.')
          : refusal(
              'no-step-column',
              `${file} has no column of steps.`,
              'Name one of its columns step or epoch.',
            );
      addRows(log, state, sink);
      state.header = log.header();
    });
    return { offset, state };
  },
};
