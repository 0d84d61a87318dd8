/** Calls on the lab's servers: their settings, and what their GPUs are doing. */
import { z } from 'zod';
import { adapterViews } from '../../engines/adapter-views.ts';
import { gpuChoiceSchema } from '../../launch/spec/where.ts';
import { noInput, typed, type CallContext, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { serverCalls, answerQuestion, probeServers } from '../../servers/client.ts';
import { findServer } from '../../servers/config/names.ts';
import { THIS_MACHINE, type Server, type Threshold } from '../../servers/config/server.ts';
import {
  readServersFile,
  removeServer,
  saveServer,
  saveThreshold,
  serverProblems,
  thresholdProblems,
  type ServersFile,
} from '../../servers/config/servers-file.ts';
import { requestedServers, selectGpu, type Selection } from '../../servers/pick.ts';
import { unlistedAdapters, withoutMissingTool, type AdapterView } from '../../servers/probe/adapters.ts';
import { unreachableView } from '../../servers/probe/report.ts';
import type { ServerView } from '../../servers/probe/status.ts';
import { configuredHosts, type ConfiguredHost } from '../../servers/ssh/config-file.ts';
import type { QuestionEvent } from '../../servers/ssh/questions.ts';
import { toProblem, type Problem } from '../../system/errors.ts';
import { pause } from './common.ts';

const FILE_MS = 500;
const REST_MS = 2000;
const LONGEST_REST_MS = 30_000;

/** `lab` and `problem` come whenever the servers file changes, and `view` after each probe of a server. */
export type ProbeEvent = { lab: ServersFile } | { problem: Problem } | { view: ServerView } | QuestionEvent;

const written = z.record(z.string(), z.unknown());
const edited = z.object({ server: written, replaces: z.string().optional() });
const byName = z.object({ name: z.string() });
const problemsByKey = z.record(z.string(), z.string());

export const serversContract = {
  /** Probes and picks. `attended` says that the caller will answer the questions among the events. */
  'servers.survey': {
    input: gpuChoiceSchema.extend({ attended: z.boolean() }),
    output: typed<Selection & { servers: ServerView[]; adapters: AdapterView[]; notes: string[] }>(),
    event: typed<QuestionEvent>(),
  },
  /** Probes each of the workspace's servers over and over, each at its own pace. */
  'servers.watch': { input: noInput, output: z.void(), event: typed<ProbeEvent>() },
  /** Tries a server again now, even if its login has failed before. */
  'servers.retry': { input: byName, output: typed<ServerView>(), event: typed<QuestionEvent>() },
  'servers.answer': serverCalls['servers.answer'],
  'servers.sshHosts': { input: noInput, output: typed<ConfiguredHost[]>() },
  'servers.check': { input: edited, output: problemsByKey },
  'servers.save': { input: edited, output: z.void() },
  'servers.remove': { input: byName, output: z.void() },
  'servers.checkThreshold': { input: z.object({ threshold: written }), output: problemsByKey },
  'servers.saveThreshold': { input: z.object({ threshold: written }), output: z.void() },
} satisfies Contract;

/** Only the first probe may ask the user. Later, a login that needs the user waits for `servers.retry`. */
async function follow(server: Server, threshold: Threshold, context: CallContext<ProbeEvent>): Promise<void> {
  for (let attended = true, restMs = REST_MS; ; attended = false) {
    const [view] = await probeServers([server], threshold, { ...context, attended, retry: false }).catch(
      (error) => [unreachableView(server, toProblem(error))],
    );
    if (context.signal.aborted) return;
    context.emit({ view });
    // A failed login is answered from memory, so probing again costs nothing. sinfo puts load on a whole cluster.
    const isCostly = view.slurm || (view.error && !/^(login|host-key)-/.test(view.error_code ?? ''));
    restMs = isCostly ? Math.min(2 * restMs, LONGEST_REST_MS) : REST_MS;
    if (!(await pause(restMs, context.signal))) return;
  }
}

function readBoard(): { lab: ServersFile } | { problem: Problem } {
  try {
    return { lab: readServersFile() };
  } catch (error) {
    return { problem: toProblem(error) };
  }
}

async function watch({ signal, emit }: CallContext<ProbeEvent>): Promise<void> {
  const followed = new Map<string, AbortController>();
  let last = '';
  do {
    const board = readBoard();
    if (JSON.stringify(board) === last) continue;
    last = JSON.stringify(board);
    emit(board);
    const { servers = [], threshold } = 'lab' in board ? board.lab : {};
    const wanted = new Map(servers.map((server) => [JSON.stringify([server, threshold]), server]));
    for (const [key, following] of followed) if (!wanted.has(key) && followed.delete(key)) following.abort();
    for (const [key, server] of wanted) {
      if (!threshold || followed.has(key)) continue;
      const following = new AbortController();
      followed.set(key, following);
      void follow(server, threshold, { signal: following.signal, emit });
    }
  } while (await pause(FILE_MS, signal));
  followed.forEach((following) => following.abort());
}

export const serversHandlers: Handlers<typeof serversContract> = {
  async 'servers.survey'({ servers: file, attended, ...request }, context) {
    const listing = readServersFile(file);
    if (file === undefined && listing.servers.length === 0) {
      listing.servers.push(THIS_MACHINE);
      listing.notes.push(
        `Only this machine is shown. Add servers on the Servers screen, or in ${listing.file}.`,
      );
    }
    const wanted = requestedServers(listing.servers, request);
    const showsThisMachine = request.server === undefined || wanted[0].local;
    const [probed, found] = await Promise.all([
      probeServers(wanted, listing.threshold, { attended, ...context }),
      showsThisMachine ? adapterViews() : [],
    ]);
    const servers = probed.map((view, at) => (wanted[at].local ? withoutMissingTool(view, found) : view));
    const adapters = unlistedAdapters(
      found,
      servers.filter((_, at) => wanted[at].local),
    );
    return { servers, adapters, ...selectGpu(servers, request), notes: listing.notes };
  },

  'servers.watch': (_, context) => watch(context),

  async 'servers.retry'({ name }, context) {
    const { servers, threshold } = readServersFile();
    return (await probeServers([findServer(servers, name)], threshold, { ...context, attended: true }))[0];
  },

  'servers.answer': ({ id, answers }) => answerQuestion(id, answers),
  'servers.sshHosts': () => configuredHosts(process.env),
  'servers.check': ({ server, replaces }) => serverProblems(server, replaces),
  'servers.save': ({ server, replaces }) => saveServer(server, replaces),
  'servers.remove': ({ name }) => removeServer(name),
  'servers.checkThreshold': ({ threshold }) => thresholdProblems(threshold),
  'servers.saveThreshold': ({ threshold }) => saveThreshold(threshold),
};
