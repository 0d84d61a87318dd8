/**
 * Steps that have been handed to the device and not yet read. A GPU is kept several steps ahead, so that it never waits
 * while the host prepares a batch or writes a line of metrics.
 */
import type { StepResult } from '../../engines/interface/engine.ts';

const [FEWEST_AHEAD, MOST_AHEAD] = [2, 8];
/** A stop waits for the steps in flight, so slow steps get a short queue. */
const AHEAD_MS = 500;

export interface TimedStep extends StepResult {
  /** Since the step before it ended, or since it was handed over, if that was later. */
  ms: number;
}

export class StepQueue {
  private readonly runsAhead: boolean;
  private readonly pending: Promise<TimedStep>[] = [];
  private endedAt = 0;
  private lastMs = Infinity;

  constructor(runsAhead: boolean) {
    this.runsAhead = runsAhead;
  }

  get length(): number {
    return this.pending.length;
  }

  get isFull(): boolean {
    const ahead = Math.min(MOST_AHEAD, Math.max(FEWEST_AHEAD, AHEAD_MS / this.lastMs));
    return this.length >= (this.runsAhead ? ahead : 1);
  }

  add(start: () => Promise<StepResult>): void {
    const began = performance.now();
    const timed = start().then((result) => {
      const now = performance.now();
      this.lastMs = now - Math.max(began, this.endedAt);
      this.endedAt = now;
      return { ...result, ms: this.lastMs };
    });
    // Once one step has failed, nobody asks for those behind it.
    timed.catch(() => {});
    this.pending.push(timed);
  }

  oldest(): Promise<TimedStep> {
    return this.pending.shift() as Promise<TimedStep>;
  }

  /** A process must not end while its threads wait for the device. */
  async abandon(): Promise<void> {
    await Promise.allSettled(this.pending.splice(0));
  }
}
