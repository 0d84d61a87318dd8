/**
 * Calls between processes, the same over every transport: Electron's IPC, a WebSocket, the supervisor's socket
 * and a sidecar's pipe. Messages are strings, in which NaN, infinities and typed arrays survive.
 */
import { z } from 'zod';
import type { Problem } from '../system/errors.ts';

export interface CallDefinition {
  input: z.ZodType;
  output: z.ZodType;
  /** What the call reports while it runs. A subscription is a call that only ever reports. */
  event?: z.ZodType;
}
export type Contract = Record<string, CallDefinition>;

/** For results and events. They come from our own code, so the compiler checks them, and nothing at run time. */
export const typed = <T>() => z.custom<T>();

export const noInput = z.object({});

export type InputOf<Call extends CallDefinition> = z.input<Call['input']>;
export type OutputOf<Call extends CallDefinition> = z.output<Call['output']>;
export type EventOf<Call extends CallDefinition> = Call extends { event: z.ZodType }
  ? z.output<Call['event']>
  : never;

/** The reason of a signal that is aborted because the caller has gone away, without cancelling. */
export const CALLER_GONE = new Error('The caller has gone.');

export interface CallContext<Event> {
  /** Aborted when the caller cancels or goes away. */
  signal: AbortSignal;
  emit: (event: Event) => void;
}

export type Handlers<Calls extends Contract> = {
  [Name in keyof Calls]: (
    input: z.output<Calls[Name]['input']>,
    context: CallContext<EventOf<Calls[Name]>>,
  ) => OutputOf<Calls[Name]> | Promise<OutputOf<Calls[Name]>>;
};

export type Caller<Calls extends Contract> = <Name extends keyof Calls & string>(
  name: Name,
  input: InputOf<Calls[Name]>,
  options?: Partial<CallContext<EventOf<Calls[Name]>>>,
) => Promise<OutputOf<Calls[Name]>>;

export interface Channel {
  send(message: string): void;
  onMessage(listener: (message: string) => void): void;
  /** `reason` is what calls in flight fail with. */
  onClose(listener: (reason?: Error) => void): void;
}

export type Request = { id: number; name: string; input: unknown } | { id: number; cancel: true };
export type Reply =
  | { id: number; event: unknown }
  | { id: number; result: unknown }
  | { id: number; problem: Problem };
