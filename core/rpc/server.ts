/** The answering side: validates a call against its contract and runs its handler. */
import { parse, stringify } from 'devalue';
import { z } from 'zod';
import { AnnealError, refusal, toProblem } from '../system/errors.ts';
import { plainIssue } from '../system/schema-issues.ts';
import {
  CALLER_GONE,
  type CallContext,
  type Caller,
  type Channel,
  type Contract,
  type Handlers,
  type Reply,
} from './protocol.ts';

type UntypedCall = (
  name: string,
  input: unknown,
  context?: Partial<CallContext<unknown>>,
) => Promise<unknown>;

function badInput(call: string, { path, message }: z.core.$ZodIssue): Error {
  const key = path.findLast((part) => typeof part === 'string');
  const subject = key && /^\w+$/.test(key) ? `{setting:${key}}` : `The input of "${call}"`;
  return refusal('bad-arguments', `${subject} is not valid.`, `It ${message}.`);
}

/** Calls handlers in this process. The terminal uses it directly; `serve` puts it behind a channel. */
export function dispatcher<Calls extends Contract>(
  contract: Calls,
  handlers: Handlers<Calls>,
): Caller<Calls> {
  const call: UntypedCall = async (
    name,
    input,
    { signal = new AbortController().signal, emit = () => {} } = {},
  ) => {
    const hint = 'Reload the window, in case Anneal was updated.';
    if (!Object.hasOwn(contract, name)) throw refusal('unknown-call', `There is no call "${name}".`, hint);
    const parsed = contract[name].input.safeParse(input, { error: plainIssue });
    if (!parsed.success) throw badInput(name, parsed.error.issues[0]);
    const handler = handlers[name] as (input: unknown, context: CallContext<unknown>) => unknown;
    return await handler(parsed.data, { signal, emit });
  };
  return call as Caller<Calls>;
}

const requestSchema = z.union([
  z.object({ id: z.number(), cancel: z.literal(true) }),
  z.object({ id: z.number(), name: z.string(), input: z.unknown() }),
]);

function parseRequest(message: string): z.infer<typeof requestSchema> | undefined {
  try {
    return requestSchema.parse(parse(message));
  } catch {
    return undefined;
  }
}

export function serve<Calls extends Contract>(channel: Channel, caller: Caller<Calls>): void {
  const running = new Map<number, AbortController>();

  async function answer(id: number, name: string, input: unknown): Promise<void> {
    const controller = new AbortController();
    const reply = (message: Reply) => void (controller.signal.aborted || channel.send(stringify(message)));
    running.set(id, controller);
    try {
      const context = { signal: controller.signal, emit: (event: unknown) => reply({ id, event }) };
      reply({ id, result: await (caller as UntypedCall)(name, input, context) });
    } catch (error) {
      if (process.env.ANNEAL_DEBUG && !(error instanceof AnnealError)) console.error(error);
      reply({ id, problem: toProblem(error) });
    } finally {
      running.delete(id);
    }
  }

  channel.onMessage((message) => {
    const request = parseRequest(message);
    if (!request) return;
    if ('cancel' in request) running.get(request.id)?.abort();
    else void answer(request.id, request.name, request.input);
  });
  channel.onClose(() => running.forEach((controller) => controller.abort(CALLER_GONE)));
}
