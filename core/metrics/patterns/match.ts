/** Matches patterns against a page of lines within a time limit, and turns the matches into points. */
import { createContext, Script } from 'node:vm';
import { errorCode } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { hasStep, matchLine, parseCapture, STEP, type Capture, type Pattern } from './compile.ts';
import type { LogLine } from './log-lines.ts';

/** For one page, which an ordinary pattern matches in a few milliseconds. */
const MOST_MS = 500;
/** Even `.*loss` takes a time that grows with the square of a line's length. */
const MAX_EXPRESSION_LINE = 4000;

export interface MatchedLine {
  line: LogLine;
  /** For each pattern. */
  matches: (Capture[] | null)[];
}

const runWork = new Script('work()');
let context: { work?: () => unknown } | undefined;

/** Null if it takes too long. Only the limit of `vm` can interrupt an expression, so `work` must leave nothing half done. */
function withinLimit<T>(work: () => T): T | null {
  context ??= createContext();
  context.work = work;
  for (let timeout = MOST_MS; ; timeout *= 2) {
    const before = process.cpuUsage();
    try {
      return runWork.runInContext(context, { timeout }) as T;
    } catch (error) {
      if (errorCode(error) !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      // A machine that is busy, or that slept, is not the pattern's fault.
      if (process.cpuUsage(before).user / 1000 > MOST_MS / 2) return null;
    }
  }
}

/** The lines that any of the patterns matches; null if they backtrack for too long. */
export function matchPage(patterns: Pattern[], lines: LogLine[]): MatchedLine[] | null {
  const match = () => {
    const matched: MatchedLine[] = [];
    for (const line of lines) {
      const { text } = line;
      const isLong = text.length > MAX_EXPRESSION_LINE;
      const matches = patterns.map((pattern) =>
        isLong && !pattern.isTemplate ? null : matchLine(pattern, text),
      );
      if (matches.some(Boolean)) matched.push({ line, matches });
    }
    return matched;
  };
  return patterns.every(({ isTemplate }) => isTemplate) ? match() : withinLimit(match);
}

/** What the points of a line depend on, of the lines before it. It is stored as JSON. */
export interface Counting {
  /** The last one that a line gave. */
  step: number;
  /** For each series: how many points it has, and its last step and value as they were written. */
  series: [name: string, count: number, last: string][];
}

export interface PointSink {
  add(name: string, step: number, value: number, time: number): void;
  fault(what: string, where: string): void;
}

export function noteLongLines(patterns: Pattern[], lines: LogLine[], sink: PointSink): void {
  if (patterns.every(({ isTemplate }) => isTemplate)) return;
  const what = `a regular expression passes over a line of more than ${formatInteger(MAX_EXPRESSION_LINE)} characters`;
  for (const { text, number } of lines)
    if (text.length > MAX_EXPRESSION_LINE) sink.fault(what, `line ${number}`);
}

/** A line without a step has the last one that a line gave. If no pattern has a step, each series counts its points from 1. */
export function addPoints(
  patterns: Pattern[],
  lines: MatchedLine[],
  counting: Counting,
  sink: PointSink,
): void {
  const isCounted = !hasStep(patterns);
  const series = new Map(counting.series.map((entry) => [entry[0], entry]));
  for (const { matches, line } of lines) {
    const { number, isRedrawn } = line;
    const captures = matches.length === 1 ? (matches[0] ?? []) : matches.flatMap((each) => each ?? []);
    const given = captures.find(({ name }) => name === STEP);
    const step = given ? (parseCapture(given.text) ?? NaN) : counting.step;
    if (!Number.isFinite(step)) {
      sink.fault('a step is no number', `line ${number}`);
      continue;
    }
    counting.step = step;
    for (const capture of captures) {
      const { name, text } = capture;
      if (name === STEP || captures.find((other) => other.name === name) !== capture) continue;
      const value = parseCapture(text);
      if (value === null) {
        sink.fault(`a value of "${name}" is no number`, `line ${number}`);
        continue;
      }
      const entry = series.get(name) ?? [name, 0, ''];
      const written = `${step} ${text}`;
      // A bar is drawn again as its clock moves, with nothing new to say.
      if (isRedrawn && entry[2] === written) continue;
      [entry[1], entry[2]] = [entry[1] + 1, written];
      series.set(name, entry);
      sink.add(name, isCounted ? entry[1] : step, value, NaN);
    }
  }
  counting.series = [...series.values()];
}
