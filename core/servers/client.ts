/** The calls with which a host has the supervisor reach servers. */
import { z } from 'zod';
import { withSupervisor } from '../jobs/supervisor/client.ts';
import { typed, type Contract, type CallContext, type Caller } from '../rpc/protocol.ts';
import { serverSchema, thresholdSchema, type Server, type Threshold } from './config/server.ts';
import type { ServerView } from './probe/status.ts';
import { questionsOfCall, type QuestionEvent, type Answers } from './ssh/questions.ts';

/** Part of every call that reaches a server, since another host may have started the supervisor. */
export const callerSchema = z.object({
  environment: z.record(z.string(), z.string().optional()),
  /** Someone is there to answer the login's questions, which come among the call's events. */
  attended: z.boolean(),
  /** The user asked for this very call, so a login that failed before is tried again. */
  retry: z.boolean(),
});
export type CallerInfo = z.infer<typeof callerSchema>;

export const serverCalls = {
  'servers.probe': {
    input: z.object({ server: serverSchema, threshold: thresholdSchema, caller: callerSchema }),
    output: typed<ServerView>(),
    event: typed<QuestionEvent>(),
  },
  'servers.answer': {
    input: z.object({ id: z.string(), answers: z.array(z.string()).nullable() }),
    output: z.void(),
  },
} satisfies Contract;

/** The context of a call that may log in. `retry` is true unless it is given. */
export type LoginContext<Event> = CallContext<Event> & { attended: boolean; retry?: boolean };

/** Makes calls that may log in, and withdraws the questions that are still open when they end. */
export function withLogin<Calls extends Contract, Event extends object, Result>(
  { attended, retry = true, signal, emit }: LoginContext<Event | QuestionEvent>,
  work: (
    call: Caller<Calls>,
    caller: CallerInfo,
    context: CallContext<Event | QuestionEvent>,
  ) => Promise<Result>,
): Promise<Result> {
  const caller = { environment: { ...process.env }, attended, retry };
  const questions = questionsOfCall(emit);
  const context = { signal, emit: questions.emit };
  return withSupervisor<Calls, Result>((call) => work(call, caller, context)).finally(questions.end);
}

/** Probes them all at once. The views come in the order of `servers`. */
export function probeServers(servers: Server[], threshold: Threshold, login: LoginContext<QuestionEvent>) {
  return withLogin<typeof serverCalls, never, ServerView[]>(login, (call, caller, context) =>
    Promise.all(servers.map((server) => call('servers.probe', { server, threshold, caller }, context))),
  );
}

export const answerQuestion = (id: string, answers: Answers) =>
  withSupervisor<typeof serverCalls, void>((call) => call('servers.answer', { id, answers }));
