/** Finds the numbers that a sweep's pattern matches in a job's log. */
import { parseLocalAmount } from '../../formats/numbers.ts';
import { readLog, type LogCursor } from '../../jobs/store/log.ts';
import { compilePatterns, matchLine, parseCapture, STEP } from '../../metrics/patterns/compile.ts';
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

type Matcher = (line: string) => LogMatch[];

/** Whether it is written as `step {step} loss {loss}`. One with a group for a number is a regular expression, whatever braces it has. */
export function isTemplate(pattern: string): boolean {
  const rest = pattern.replace(/\{[a-z_][^{}'",]*\}/gi, '');
  return rest !== pattern && !/\(.*[\\[.].*\)/.test(rest);
}

function templateMatcher(template: string): Matcher {
  const [compiled] = compilePatterns([template]);
  return (line) => {
    const captures = matchLine(compiled, line) ?? [];
    const [step, number] = [true, false].map(
      (isStep) => captures.find(({ name }) => isStep === (name === STEP))?.text,
    );
    return number ? [{ text: number, value: parseCapture(number) ?? NaN, step: numberIn(step) }] : [];
  };
}

function expressionMatcher(pattern: string): Matcher {
  const expression = new RegExp(pattern, 'dg');
  return (line) =>
    [...line.matchAll(expression)].flatMap((match) => {
      const ofStep = match.length > 2 ? match.indices?.groups?.[STEP] : undefined;
      const text = match.find((group, at) => at > 0 && group && match.indices?.[at] !== ofStep);
      return text ? { text, value: numberIn(text), step: ofStep ? numberIn(match.groups?.[STEP]) : NaN } : [];
    });
}

export function lineMatcher(pattern: string): Matcher {
  const matchesIn = (isTemplate(pattern) ? templateMatcher : expressionMatcher)(pattern);
  return (line) => (line.startsWith(COMMAND_PROMPT) ? [] : matchesIn(line));
}

/** Follows a pattern's matches in a job's log as it grows. */
export class PatternFollower {
  private readonly folder: string;
  private readonly matchesIn: Matcher;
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
