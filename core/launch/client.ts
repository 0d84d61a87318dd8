/** A host's side of the supervisor's calls on jobs that are on servers. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isActive } from '../jobs/store/job-state.ts';
import { attemptState } from '../jobs/store/state.ts';
import { keepSupervisor, withSupervisor } from '../jobs/supervisor/client.ts';
import type { CallContext, Caller } from '../rpc/protocol.ts';
import { callerInfo } from '../servers/client.ts';
import type { Server } from '../servers/config/server.ts';
import type { CallerInfo } from '../servers/contract.ts';
import { questionsOfCall } from '../servers/open-questions.ts';
import { cancellation, failure, toProblem } from '../system/errors.ts';
import type { remoteContract, RemoteEvent } from './contract.ts';
import { currentEntry, lastPlacement, type Placement } from './spec/launch-spec.ts';
import type { Fetched } from './transfer/download.ts';
import type { Facts } from './transfer/facts.ts';

type Calls = typeof remoteContract;

/** `attended` says that someone will answer a login's questions, which come among the events. */
export interface Visit extends CallContext<RemoteEvent> {
  attended: boolean;
}

const FOLLOW_MS = 50;
/** After a login, how long a job may go on reading as unreachable. */
const RECOVERY_MS = 6000;

function visit<Result>(
  { attended, signal, emit }: Visit,
  work: (call: Caller<Calls>, caller: CallerInfo, context: CallContext<RemoteEvent>) => Promise<Result>,
  retry = true,
): Promise<Result> {
  const questions = questionsOfCall(emit);
  const context = {
    signal,
    emit: (event: RemoteEvent) => ('status' in event ? emit(event) : questions.emit(event)),
  };
  return withSupervisor<Calls, Result>((call) =>
    work(call, callerInfo({ attended, retry }), context),
  ).finally(questions.end);
}

export const serverFacts = (server: Server, how: Visit): Promise<Facts> =>
  visit(how, (call, caller, context) => call('remote.facts', { server, caller }, context));

export function askServer<Answer>(
  server: Server,
  name: string,
  question: unknown,
  { downloadMicromamba, ...how }: Visit & { downloadMicromamba: boolean },
): Promise<Answer> {
  const input = { server, name, question, downloadMicromamba };
  return visit(how, (call, caller, context) =>
    call('remote.ask', { ...input, caller }, context),
  ) as Promise<Answer>;
}

/** With `retry`, a login that has failed before is tried again: only at the user's word. */
export async function refreshJobs(folders: string[], how: Visit, retry = true): Promise<void> {
  if (folders.length === 0) return;
  await visit(how, (call, caller, context) => call('remote.refresh', { folders, caller }, context), retry);
}

export const pullJobs = (folders: string[], how: Visit): Promise<Fetched> =>
  visit(how, (call, caller, context) => call('remote.pull', { folders, caller }, context));

/** Where these jobs have been sent. One whose record of that is damaged can still be deleted. */
export function placesOf(folders: string[]): Placement[] {
  return folders.flatMap((folder) => {
    try {
      return lastPlacement(folder) ?? [];
    } catch {
      return [];
    }
  });
}

/** Returns a note for each folder that had to stay. */
export async function removeFromServers(places: Placement[], how: Visit): Promise<string[]> {
  const distinct = new Map(places.map((place) => [`${place.server.name} ${place.folder}`, place]));
  const removals = [...distinct.values()].map(({ server, serversFile, folder }) => {
    const input = { server: currentEntry(server, serversFile), folder };
    return visit(how, (call, caller, context) => call('remote.remove', { ...input, caller }, context)).then(
      () => [],
      (error: unknown) => [`${folder} stays on ${server.name}. ${toProblem(error).message}`],
    );
  });
  return (await Promise.all(removals)).flat();
}

/**
 * Waits until the jobs no longer need this machine: each runs, waits on its server, or has ended. One that waits
 * for a GPU on any of several servers still does, and is not waited for.
 */
export async function awaitHandover(folders: string[], how: Visit): Promise<void> {
  let told = '';
  let loggedInAt: number | null = null;
  for (;;) {
    const leaving = folders
      .map((folder) => ({ folder, ...attemptState(folder) }))
      .filter(({ state, remote }) => isActive(state) && remote && remote.phase !== 'running')
      .filter(({ remote }) => !remote?.note?.startsWith('Waiting'));
    if (leaving.length === 0) return;
    const lost = leaving.find(({ remote }) => remote?.lost)?.remote?.lost;
    if (lost && loggedInAt === null) {
      await refreshJobs(folders, how);
      loggedInAt = Date.now();
    } else if (lost && Date.now() - (loggedInAt as number) > RECOVERY_MS) {
      throw failure(
        lost.code,
        lost.message,
        `${lost.hint} The job is saved, and goes on once the server answers.`.trim(),
      );
    }
    const status = leaving[0].remote?.note;
    if (status && status !== told) how.emit({ status: (told = status) });
    await keepSupervisor();
    await sleep(FOLLOW_MS);
    if (how.signal.aborted) throw cancellation();
  }
}
