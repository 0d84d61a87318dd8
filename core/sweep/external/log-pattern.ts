/** Finds the numbers that a sweep's pattern matches in a job's log. */
import { parseLocalAmount } from '../../formats/numbers.ts';
import { readLog, type LogCursor } from '../../jobs/store/log.ts';
import { alongAxis, type Samples } from '../../metrics/thin.ts';

/** The log opens with the command, in which a pattern such as `loss (\S+)` may well match. */
export const COMMAND_PROMPT = '$ ';

export interface LogMatch {
  text: string;
  /** NaN if the text is no number. */
  value: number;
  /** NaN unless the pattern has a group `step` besides that of the number. */
  step: number;
}

// `\S+` also takes the comma or the bracket that follows a number in a progress bar.
const numberIn = (text = '') => parseLocalAmount(text.replace(/[,.;)\]}]+$/, ''), '.') ?? NaN;

export function lineMatcher(pattern: string): (line: string) => LogMatch[] {
  const expression = new RegExp(pattern, 'dg');
  return (line) =>
    [...(line.startsWith(COMMAND_PROMPT) ? [] : line.matchAll(expression))].flatMap((match) => {
      const ofStep = match.length > 2 ? match.indices?.groups?.step : undefined;
      const text = match.find((group, at) => at > 0 && group && match.indices?.[at] !== ofStep);
      return text ? { text, value: numberIn(text), step: ofStep ? numberIn(match.groups?.step) : NaN } : [];
    });
}

/** Follows a pattern's matches in a job's log as it grows. */
export class PatternFollower {
  private readonly folder: string;
  private readonly matchesIn: (line: string) => LogMatch[];
  private cursor: LogCursor = { attempt: 0, offset: 0 };
  /** That of the last match. */
  private attempt = 0;
  private steps: number[] = [];
  private values: number[] = [];
  /** Whether the matches say their steps. If not, they are counted from 1. */
  hasSteps = false;

  constructor(folder: string, pattern: string) {
    [this.folder, this.matchesIn] = [folder, lineMatcher(pattern)];
  }

  get count(): number {
    return this.steps.length;
  }

  points(): Samples {
    return alongAxis(Float64Array.from(this.steps), Float64Array.from(this.values));
  }

  catchUp(): this {
    for (let page; (page = readLog(this.folder, this.cursor)).text; this.cursor = page.cursor)
      for (const line of page.text.split('\n'))
        for (const match of this.matchesIn(line)) this.add(match, page.cursor.attempt);
    return this;
  }

  private add({ step, value }: LogMatch, attempt: number): void {
    const hasStep = !Number.isNaN(step);
    // A later attempt takes the place of what it repeats.
    if (attempt !== this.attempt)
      this.steps.length = this.values.length = hasStep
        ? this.steps.findLastIndex((each) => each < step) + 1
        : 0;
    [this.attempt, this.hasSteps] = [attempt, this.hasSteps || hasStep];
    this.steps.push(this.hasSteps ? step : this.count + 1);
    this.values.push(value);
  }
}
