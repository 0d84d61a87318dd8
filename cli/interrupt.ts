/** What Ctrl-C and SIGTERM do. By default they end the command, through `exit`, so that its clean-up runs. */
import os from 'node:os';
import { toProblem } from '../core/system/errors.ts';
import { say, sayProblem, showStatus } from './terminal.ts';

type Signal = 'SIGINT' | 'SIGTERM';

let handler: ((signal: Signal) => Promise<void>) | undefined;

const leave = (signal: Signal): never => process.exit(128 + os.constants.signals[signal]);

export function onInterrupt(replacement: () => Promise<void>): void {
  handler = replacement;
}

/** The first Ctrl-C asks for a stop, and a second one forces it. A third leaves, as a server may never answer. */
export function stopOnInterrupt(stop: (force: boolean) => Promise<void>): void {
  let interrupts = 0;
  onInterrupt(() => {
    if (interrupts === 2) process.exit(130);
    say(
      interrupts === 0
        ? 'Stopping after this step, to save first. Press Ctrl-C again to stop at once.'
        : 'Stopping at once.',
    );
    return stop(interrupts++ > 0);
  });
}

/** Ctrl-C cancels the work, and ends the command once that has returned. A second one does not wait. */
export async function cancellingOnInterrupt<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  handler = (signal) => {
    handler = undefined;
    return Promise.resolve(controller.abort(signal));
  };
  try {
    return await work(controller.signal);
  } finally {
    handler = undefined;
    if (controller.signal.aborted) leave(controller.signal.reason as Signal);
  }
}

export function handleInterrupts(): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      showStatus('');
      if (!handler) return leave(signal);
      handler(signal).catch((error) => sayProblem(toProblem(error)));
    });
  }
}
