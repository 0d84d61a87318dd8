/** The calling side of a channel: it sends calls, and matches the replies to them. */
import { parse, stringify } from 'devalue';
import { AnnealError, cancellation, failure } from '../system/errors.ts';
import type { CallContext, Caller, Channel, Contract, Reply, Request } from './protocol.ts';

export function connect<Calls extends Contract>(channel: Channel): Caller<Calls> {
  const pending = new Map<number, (reply: Reply | Error) => void>();
  const send = (request: Request) => channel.send(stringify(request));
  let lastId = 0;
  let closed: Error | undefined;

  channel.onMessage((message) => {
    const reply = parse(message) as Reply;
    pending.get(reply.id)?.(reply);
  });
  channel.onClose((reason) => {
    closed =
      reason ??
      failure('disconnected', 'The connection to Anneal was lost.', 'Start it again. Runs go on without it.');
    for (const receive of pending.values()) receive(closed);
  });

  const call = (name: string, input: unknown, { signal, emit }: Partial<CallContext<unknown>> = {}) =>
    new Promise((resolve, reject) => {
      if (closed) return reject(closed);
      if (signal?.aborted) return reject(cancellation());
      const id = ++lastId;
      const receive = (reply: Reply | Error) => {
        if ('event' in reply) return emit?.(reply.event);
        pending.delete(id);
        signal?.removeEventListener('abort', cancel);
        if (reply instanceof Error) reject(reply);
        else if ('problem' in reply) reject(new AnnealError(reply.problem));
        else resolve(reply.result);
      };
      const cancel = () => {
        send({ id, cancel: true });
        receive(cancellation());
      };
      pending.set(id, receive);
      signal?.addEventListener('abort', cancel);
      send({ id, name, input });
    });
  return call as Caller<Calls>;
}
