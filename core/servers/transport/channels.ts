/** Keeps the commands on one connection within what its server allows at a time. The rest wait. */
import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../../system/errors.ts';
import type { Link, Pipe } from './shell.ts';

/** sshd allows ten by default, and frees one a moment after its command has ended. */
const MAX_CHANNELS = 8;
const RETRY_MS = 100;
const RETRIES = 20;

/** The channel counts as taken until `over` is aborted. */
export function limitChannels(link: Link): (over: AbortSignal) => Promise<Pipe> {
  const freed = new EventEmitter().setMaxListeners(0);
  let taken = 0;
  let running = 0;

  return async (over) => {
    while (taken >= MAX_CHANNELS) await once(freed, 'freed', { signal: over });
    over.throwIfAborted();
    taken++;
    let pipe: Pipe | undefined;
    over.addEventListener('abort', () => {
      taken--;
      if (pipe) running--;
      freed.emit('freed');
    });
    for (let refusals = 0; !pipe;) {
      try {
        pipe = await link.open();
      } catch (error) {
        // A server with a lower limit takes the next command once an earlier one has ended.
        if (errorCode(error) !== 'no-channel' || ++refusals > RETRIES) throw error;
        if (running > 0) await once(freed, 'freed', { signal: over }).then(() => (refusals = 0));
        await sleep(RETRY_MS, null, { signal: over });
      }
    }
    if (!over.aborted) running++;
    return pipe;
  };
}
