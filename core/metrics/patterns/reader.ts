/** Reads series from what a script prints. A source's option is its patterns, as JSON. */
import { formatInteger } from '../../system/units.ts';
import type { LogReader } from '../readers/reader.ts';
import { compilePatterns } from './compile.ts';
import { logPages, PAGE_BYTES, placeAt, type LogPlace } from './log-lines.ts';
import { addPoints, matchPage, noteLongLines, type Counting } from './match.ts';

interface State {
  place: LogPlace;
  counting: Counting;
  /** A pattern has backtracked for too long. Trying it again at each new line would hold up every chart. */
  isAbandoned: boolean;
}

const LONG_LINE = `a line is longer than ${formatInteger(PAGE_BYTES)} bytes`;
const TOO_SLOW =
  'a regular expression backtracks for too long, so the rest is not read until the pattern is changed';

export const patternReader: LogReader<State> = {
  format: 'pattern',
  read({ file, option = '[]', isFinished, state: stored }, sink) {
    const patterns = compilePatterns(JSON.parse(option) as string[]);
    const state = structuredClone(stored) ?? {
      place: placeAt(0),
      counting: { step: 0, series: [] },
      isAbandoned: false,
    };
    for (const lines of state.isAbandoned ? [] : logPages(file, state.place, isFinished)) {
      if (!lines) {
        sink.fault(LONG_LINE, `line ${state.place.line + 1}`);
        continue;
      }
      const matched = matchPage(patterns, lines);
      if (!matched) {
        sink.fault(TOO_SLOW, `line ${lines[0].number} or after`);
        state.isAbandoned = true;
        break;
      }
      noteLongLines(patterns, lines, sink);
      addPoints(patterns, matched, state.counting, sink);
    }
    return { offset: state.place.offset, state };
  },
};
