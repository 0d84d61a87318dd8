/** One piece of asynchronous work as a component shows it: busy, with its last event, and then its result or problem. */
import type { CallContext } from '../../core/rpc/protocol.ts';
import type { Problem } from '../../core/system/errors.ts';
import { problemOf } from './attempt.ts';

/** Running it again cancels the run before. */
export class Task<Result, Event = never> {
  busy = $state(false);
  /** The last result stands while the next is on its way, so that nothing flickers. */
  result = $state.raw<Result>();
  event = $state.raw<Event>();
  problem = $state.raw<Problem>();
  private controller: AbortController | undefined;

  /** Resolves to undefined if the work fails or is cancelled. */
  async run(work: (context: CallContext<Event>) => Promise<Result>): Promise<Result | undefined> {
    this.cancel();
    this.controller = new AbortController();
    const { signal } = this.controller;
    this.busy = true;
    try {
      const result = await work({ signal, emit: (event) => void (signal.aborted || (this.event = event)) });
      if (signal.aborted) return undefined;
      this.problem = undefined;
      return (this.result = result);
    } catch (error) {
      if (signal.aborted) return undefined;
      const problem = problemOf(error);
      // The user has said no to a question, and all stays as it was.
      if (problem.code === 'cancelled') return undefined;
      this.problem = problem;
      return (this.result = undefined);
    } finally {
      if (!signal.aborted) this.cancel();
    }
  }

  cancel(): void {
    this.controller?.abort();
    this.busy = false;
    this.event = undefined;
  }

  reset(): void {
    this.cancel();
    this.result = this.problem = undefined;
  }
}
