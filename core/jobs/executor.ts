/** Where attempts run. The supervisor decides when; an executor knows how. */

export interface Executor {
  /** How many jobs it runs at once. */
  readonly capacity: number;
  /** Starts a queued attempt, at most once. The worker must outlive this process. */
  launch(folder: string, attempt: number, onExit: () => void): void;
  /** Ends the attempt's processes at once, and no others. */
  kill(folder: string, attempt: number): void;
}
