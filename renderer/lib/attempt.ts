import { toProblem, type Problem } from '../../core/system/errors.ts';

/** What a pure check gives: its value, or the problem that it threw. */
export function attempt<T>(work: () => T): { value?: T; problem?: Problem } {
  try {
    return { value: work() };
  } catch (error) {
    return { problem: toProblem(error) };
  }
}
