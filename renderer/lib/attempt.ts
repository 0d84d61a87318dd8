/** Runs a check in the window, and catches the problem that it throws. */
import { toProblem, type Problem } from '../../core/system/errors.ts';
import { wordResult } from '../../core/system/wording.ts';
import { inWindowWords } from './words/in-window-words.ts';

/** Whatever was thrown, as a problem in the window's words. */
export const problemOf = (error: unknown): Problem => wordResult(toProblem(error), inWindowWords);

export function attempt<T>(work: () => T): { value?: T; problem?: Problem } {
  try {
    return { value: work() };
  } catch (error) {
    return { problem: problemOf(error) };
  }
}
