/** What Ctrl-C and SIGTERM do. By default they end the command, through `exit`, so that its clean-up runs. */
import os from 'node:os';
import { toProblem } from '../core/system/errors.ts';
import { sayProblem, showStatus } from './terminal.ts';

let handler: (() => Promise<void>) | undefined;

export function onInterrupt(replacement: () => Promise<void>): void {
  handler = replacement;
}

export function handleInterrupts(): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.on(signal, () => {
      showStatus('');
      if (!handler) process.exit(128 + os.constants.signals[signal]);
      handler().catch((error) => sayProblem(toProblem(error)));
    });
  }
}
