/** What the sidecars share: each answers the host that started it, and ends with it. */
import { setImmediate } from 'node:timers/promises';
import type { Caller, Contract } from '../rpc/protocol.ts';
import { serve } from '../rpc/server.ts';
import { cancellation } from '../system/errors.ts';

export function serveHost<Calls extends Contract>(call: Caller<Calls>): void {
  serve(
    {
      send: (message) => void process.send?.(message, undefined, undefined, () => {}),
      onMessage: (listener) => void process.on('message', listener),
      onClose: () => void process.on('disconnect', () => process.exit()),
    },
    call,
  );
}

/** Requests pile up behind a slow one while the user types, and their cancellations are right behind them. */
export async function unlessCancelled<T>(signal: AbortSignal, work: () => T): Promise<T> {
  await setImmediate();
  if (signal.aborted) throw cancellation();
  return work();
}
