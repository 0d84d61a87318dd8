/** The calls with which a host has the supervisor work on jobs that are on servers. */
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { isActive } from '../jobs/store/job-state.ts';
import { attemptState } from '../jobs/store/state.ts';
import { keepSupervisorAlive } from '../jobs/supervisor/client.ts';
import { typed, type Contract, type InputOf, type OutputOf } from '../rpc/protocol.ts';
import { callerSchema, withLogin, type LoginContext } from '../servers/client.ts';
import { serverSchema, type Server } from '../servers/config/server.ts';
import type { QuestionEvent } from '../servers/ssh/questions.ts';
import { AnnealError, cancellation, failure } from '../system/errors.ts';
import type { Fetched } from './spec/fetched.ts';
import type { QueryResult } from './transfer/query.ts';
import type { ServerInfo } from './transfer/server-info.ts';

/** A login's question, or what is being done just now. */
export type RemoteEvent = QuestionEvent | { status: string };
export type ServerCall = LoginContext<RemoteEvent>;

/** For a call that may have to install a runtime on a server. */
export type RemoteOptions = ServerCall & { downloadMicromamba: boolean };

/** The server was reached, and its answer to a query was an error. */
export class QueryFailed extends AnnealError {}

const FOLLOW_MS = 50;
/** After a login, how long a job may go on reading as unreachable. */
const RECOVERY_MS = 6000;

const event = typed<RemoteEvent>();
const onServer = z.object({ server: serverSchema, caller: callerSchema });
const onJobs = z.object({ folders: z.array(z.string()), caller: callerSchema });

export const launchCalls = {
  'remote.info': { input: onServer, output: typed<ServerInfo>(), event },
  /** Has the worker's code answer a query about files that lie there. */
  'remote.query': {
    input: onServer.extend({ name: z.string(), query: z.unknown(), downloadMicromamba: z.boolean() }),
    output: typed<QueryResult>(),
    event,
  },
  /** Polls these jobs now, and waits for the results of those that have ended. */
  'remote.refresh': { input: onJobs, output: z.void(), event },
  /** Files are named from `root`. */
  'remote.pull': { input: onJobs.extend({ root: z.string() }), output: typed<Fetched>(), event },
  /** Removes Anneal's files, and the output that was pulled, from a job's or a sweep's folder there. */
  'remote.clear': {
    input: onServer.extend({
      local: z.string(),
      remote: z.object({ work: z.string(), folder: z.string() }),
      sync: z.string().nullable(),
      unpulled: z.boolean(),
      dryRun: z.boolean(),
    }),
    output: typed<{ unpulled: string[]; unpulledBytes: number; others: string[] }>(),
    event,
  },
} satisfies Contract;
type Calls = typeof launchCalls;

function callSupervisor<Name extends keyof Calls>(
  name: Name,
  input: Omit<InputOf<Calls[Name]>, 'caller'>,
  login: ServerCall,
) {
  return withLogin<Contract, RemoteEvent, unknown>(login, (call, caller, context) =>
    call(name, { ...input, caller }, context),
  ) as Promise<OutputOf<Calls[Name]>>;
}

export const serverInfo = (server: Server, context: ServerCall) =>
  callSupervisor('remote.info', { server }, context);

export async function queryServer<Value>(
  server: Server,
  name: string,
  query: unknown,
  options: RemoteOptions,
) {
  const { downloadMicromamba } = options;
  const answer = await callSupervisor('remote.query', { server, name, query, downloadMicromamba }, options);
  if ('value' in answer) return answer.value as Value;
  throw new QueryFailed({ ...answer.problem, message: `On ${server.name}: ${answer.problem.message}` });
}

export async function refreshJobs(folders: string[], context: ServerCall): Promise<void> {
  if (folders.length > 0) await callSupervisor('remote.refresh', { folders }, context);
}

export const pullJobs = (folders: string[], root: string, context: ServerCall) =>
  callSupervisor('remote.pull', { folders, root }, context);

export const clearOnServer = (request: Omit<InputOf<Calls['remote.clear']>, 'caller'>, context: ServerCall) =>
  callSupervisor('remote.clear', request, context);

/**
 * Waits until the jobs no longer need this machine: each runs, waits on its server, or has ended. One that waits
 * for a GPU on any of several servers still does, and is not waited for.
 */
export async function waitUntilSent(folders: string[], context: ServerCall): Promise<void> {
  let lastNote = '';
  let loggedInAt: number | null = null;
  for (;;) {
    const pending = folders
      .map(attemptState)
      .flatMap(({ state, remote }) => (isActive(state) && remote) || [])
      .filter(({ phase, activity }) => phase !== 'running' && activity !== 'waiting');
    if (pending.length === 0) return;
    const lost = pending.find((status) => status.lost)?.lost;
    if (lost && loggedInAt === null) {
      await refreshJobs(folders, context);
      loggedInAt = Date.now();
    } else if (lost && Date.now() - (loggedInAt as number) > RECOVERY_MS) {
      const hint = `${lost.hint} The job is saved, and goes on once the server answers.`;
      throw failure(lost.code, lost.message, hint.trim());
    }
    const [{ note }] = pending;
    if (note && note !== lastNote) context.emit({ status: (lastNote = note) });
    await keepSupervisorAlive();
    await sleep(FOLLOW_MS);
    if (context.signal.aborted) throw cancellation();
  }
}
