/** The JSON lines that a job appends to $ANNEAL_METRICS: {"step": 10, "any/name": 0.5}. */
import { isObject, parsePythonJson } from '../../formats/python-json.ts';
import { readLinePages, type LinePlace } from './growing-lines.ts';
import type { LogFormat, LogReader, LogSink } from './reader.ts';
import { addValue } from './values.ts';

/** The first of these that a line has is its step. */
const STEP_KEYS = ['step', '_step', 'global_step'];
/** How often the parser may fail on one damaged line. */
const MAX_TRIES = 16;

type Entry = Record<string, unknown>;

interface State extends LinePlace {
  /** The last step that a line gave. */
  step?: number;
  /** Until a line gives a step: how many lines have been read. */
  count: number;
}

const stepKeyOf = (entry: Entry) => STEP_KEYS.find((key) => entry[key] != null);

function addEntry(entry: Entry, state: State, sink: LogSink): void {
  const where = () => `line ${state.line}`;
  const stepKey = stepKeyOf(entry);
  const step = stepKey ? entry[stepKey] : (state.step ?? state.count++);
  if (typeof step !== 'number' || !Number.isFinite(step)) return sink.fault('a step is no number', where());
  if (stepKey) state.step = step;
  const time = typeof entry._timestamp === 'number' ? entry._timestamp : NaN;
  const place = { step, time, where };
  for (const key of Object.keys(entry))
    if (key !== stepKey && key !== 'step' && key !== '_timestamp') addValue(sink, key, entry[key], place);
}

/**
 * The whole objects in a line that is not JSON: a job that was killed in the middle of a line appends to it when it
 * starts again, and a network disk leaves NULs. An object without a step may be a nested one, and is not trusted.
 */
function salvage(line: string): { entries: Entry[]; isWhole: boolean } {
  const entries: Entry[] = [];
  let [end, tries] = [line.length, 0];
  for (let start = end; start > 0 && tries < MAX_TRIES && (start = line.lastIndexOf('{', start - 1)) >= 0;) {
    const entry = parsePythonJson(line.slice(start, end).replace(/[\0\ufeff]/g, ''));
    if (isObject(entry) && (stepKeyOf(entry) || start === 0)) {
      entries.push(entry);
      [end, tries] = [start, 0];
    } else tries++;
  }
  return { entries: entries.reverse(), isWhole: end === 0 && !line.includes('\0') };
}

function readLine(written: string, isEnded: boolean, state: State, sink: LogSink): void {
  state.line++;
  // This also takes off a byte-order mark and a carriage return.
  const line = written.trim();
  if (line === '') return;
  const entry = parsePythonJson(line);
  if (isObject(entry)) return addEntry(entry, state, sink);
  if (entry !== undefined) return sink.fault('a line is not a JSON object', `line ${state.line}`);
  const { entries, isWhole } = salvage(line);
  if (!isWhole) sink.fault(isEnded ? 'a line is not JSON' : 'the last line is cut off', `line ${state.line}`);
  for (const each of entries) addEntry(each, state, sink);
}

const readerFor = (format: LogFormat): LogReader<State> => ({
  format,
  read(reading, sink) {
    const state = { line: 0, count: 0, ...reading.state };
    const offset = readLinePages(reading, state, sink, (page) => {
      const lines = page.toString().split('\n');
      const last = lines.pop();
      for (const line of lines) readLine(line, true, state, sink);
      if (last) readLine(last, false, state, sink);
    });
    return { offset, state };
  },
});

export const linesReader: LogReader = readerFor('lines');
export const gpusReader: LogReader = readerFor('gpus');
