/** A host's side of the supervisor's calls on servers. */
import { withSupervisor } from '../jobs/supervisor/client.ts';
import type { CallContext } from '../rpc/protocol.ts';
import type { Server, Threshold } from './config/server.ts';
import type { CallerInfo, clusterContract } from './contract.ts';
import { questionsOfCall } from './open-questions.ts';
import { selectGpu, serversFor, type Needs, type Selection, type Wish } from './pick.ts';
import type { ServerView } from './probe/status.ts';
import type { Answers, QuestionEvent } from './ssh/questions.ts';

type Calls = typeof clusterContract;
type Manner = Omit<CallerInfo, 'environment'>;

export const callerInfo = (manner: Manner): CallerInfo => ({ environment: { ...process.env }, ...manner });

/** All at once. Their views come in the order given. */
export function probeServers(
  servers: Server[],
  threshold: Threshold,
  manner: Manner,
  { signal, emit }: CallContext<QuestionEvent>,
): Promise<ServerView[]> {
  const caller = callerInfo(manner);
  const questions = questionsOfCall(emit);
  const context = { signal, emit: questions.emit };
  return withSupervisor<Calls, ServerView[]>((call) =>
    Promise.all(servers.map((server) => call('servers.probe', { server, threshold, caller }, context))),
  ).finally(questions.end);
}

export interface Survey extends Selection {
  servers: ServerView[];
}

/** Probes the servers that a wish concerns, and picks among them. */
export async function survey(
  lab: { servers: Server[]; threshold: Threshold },
  { wish, needs, attended }: { wish: Wish; needs?: Needs; attended: boolean },
  context: CallContext<QuestionEvent>,
): Promise<Survey> {
  const concerned = serversFor(lab.servers, wish);
  const servers = await probeServers(concerned, lab.threshold, { attended, retry: true }, context);
  return { servers, ...selectGpu(servers, wish, needs) };
}

export function answerQuestion(id: string, answers: Answers): Promise<void> {
  return withSupervisor<Calls, void>((call) => call('servers.answer', { id, answers }));
}
