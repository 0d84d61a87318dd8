/** The JSON lines that a job appends to $ANNEAL_METRICS: {"step": 10, "any/name": 0.5}. */
import { isObject, parsePythonJson } from '../../formats/python-json.ts';
import { readNewLines, type LinePlace } from './growing-lines.ts';
import type { LogFormat, LogReader, LogSink } from './reader.ts';
import { addValue, NO_STEP } from './values.ts';

/** The first of these that a line has is its step. */
const STEP_KEYS = ['step', '_step', 'global_step', 'iteration', 'iter'];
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

function addEntry(entry: Entry, where: () => string, state: State, sink: LogSink): void {
  const stepKey = stepKeyOf(entry);
  const step = stepKey ? entry[stepKey] : (state.step ?? state.count++);
  if (typeof step !== 'number' || !Number.isFinite(step)) return sink.fault(NO_STEP, where());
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

function readLine(line: string, isEnded: boolean, where: () => string, state: State, sink: LogSink): void {
  const entry = line[0] === '{' ? parsePythonJson(line) : undefined;
  if (isObject(entry)) return addEntry(entry, where, state, sink);
  const { entries, isWhole } = salvage(line);
  if (!isWhole) sink.fault(isEnded ? 'a line is not a JSON object' : 'the last line is cut off', where());
  for (const each of entries) addEntry(each, where, state, sink);
}

const readerFor = (format: LogFormat): LogReader<State> => ({
  format,
  read(reading, sink) {
    const state: State = { line: 0, count: 0, ...reading.state };
    let number = 0;
    const where = () => `line ${number}`;
    const offset = readNewLines(reading, state, 'utf-8', sink, (pieces) => {
      for (const piece of pieces) {
        const lines = piece.split('\n');
        number = state.line - (lines.length - 1);
        for (let at = 0; at < lines.length; at++) {
          number++;
          // This also takes off a byte-order mark.
          const line = lines[at].trim();
          if (line) readLine(line, at < lines.length - 1, where, state, sink);
        }
      }
    });
    return { offset, state };
  },
});

export const linesReader: LogReader = readerFor('lines');
export const gpusReader: LogReader = readerFor('gpus');
