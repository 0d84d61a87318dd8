/** The supervisor's part in jobs on servers. All that it knows is in the jobs' folders, so it may be killed at any time. */
import path from 'node:path';
import { sum } from 'd3-array';
import { readSpec } from '../../jobs/store/folder.ts';
import { ownership } from '../../jobs/store/owner.ts';
import type { JobStatus } from '../../jobs/store/state.ts';
import type { SupervisorFeature } from '../../jobs/supervisor/supervisor.ts';
import type { CallContext, Handlers } from '../../rpc/protocol.ts';
import type { CallerInfo } from '../../servers/client.ts';
import type { Server } from '../../servers/config/server.ts';
import type { ServersService } from '../../servers/service.ts';
import type { LoginSession } from '../../servers/ssh/connections.ts';
import { readableName } from '../../system/file-names.ts';
import { launchCalls, type RemoteEvent } from '../client.ts';
import type { Artifacts } from '../spec/artifacts.ts';
import { addFetched, nothingFetched, type Fetched } from '../spec/fetched.ts';
import {
  currentEntry,
  lastPlaced,
  readPlacement,
  readLaunchSpec,
  type Placement,
} from '../spec/launch-spec.ts';
import { recordSendFailure, recordUnreachable, type RemoteAttempt } from '../spec/status.ts';
import { sortLeftovers } from '../transfer/leftovers.ts';
import { runQuery } from '../transfer/query.ts';
import { remoteShell, type RemoteShell } from '../transfer/remote-shell.ts';
import { removeOnServer, type ServerFile } from '../transfer/server-files.ts';
import { readServerInfo } from '../transfer/server-info.ts';
import { dispatch } from './dispatch.ts';
import { Poller, type BeforeEnd } from './poller.ts';

/** Between two tries at a batch that found no GPU, or no connection. */
const RETRY_MS = 3000;

interface Batch {
  folders: string[];
  cancel: AbortController;
  /** Null while it is being sent. */
  triedAt: number | null;
}

type ArtifactsByKind = Partial<Record<string, Artifacts>>;

/** What the parts above this one know of jobs. */
interface JobKinds {
  artifacts: ArtifactsByKind;
  /** The kinds that run the user's own program. */
  commandKinds: string[];
  beforeEnd: BeforeEnd;
}

export class LaunchService implements SupervisorFeature {
  private readonly servers: ServersService;
  private readonly artifacts: ArtifactsByKind;
  private readonly commandKinds: string[];
  private readonly beforeEnd: BeforeEnd;
  private readonly pollers = new Map<string, Poller>();
  private readonly batches = new Map<string, Batch>();
  private unsent: JobStatus[] = [];

  readonly contract = launchCalls;
  readonly handlers: Handlers<typeof launchCalls> = {
    'remote.info': ({ server, caller }, context) => readServerInfo(this.shell(server, caller, context)),

    'remote.query': ({ server, caller, ...query }, context) =>
      runQuery(this.shell(server, caller, context), query, (status) => context.emit({ status })),

    'remote.refresh': ({ folders, caller }, context) =>
      this.refresh(folders, this.servers.accessFor(caller, context)),

    'remote.pull': ({ folders, root, caller }, context) =>
      this.pull(folders, root, this.servers.accessFor(caller, context)),

    'remote.clear': async ({ server, caller, dryRun, ...request }, context) => {
      const shell = this.shell(server, caller, context);
      const kinds = Object.values(this.artifacts) as Artifacts[];
      const { own, pulled, unpulled, others } = await sortLeftovers(shell, request, kinds);
      if (!dryRun)
        await removeOnServer(
          shell,
          request.remote.folder,
          own.concat(pulled, request.unpulled ? unpulled : []),
        );
      const names = (files: ServerFile[]) => files.map(({ name }) => readableName(name)).sort();
      return {
        unpulled: names(unpulled),
        unpulledBytes: sum(unpulled, ({ size }) => size),
        others: names(others),
      };
    },
  };

  constructor(servers: ServersService, { artifacts, commandKinds, beforeEnd }: JobKinds) {
    this.servers = servers;
    this.artifacts = artifacts;
    this.commandKinds = commandKinds;
    this.beforeEnd = beforeEnd;
  }

  follow(jobs: JobStatus[]): void {
    const batches = new Map<string, RemoteAttempt[]>();
    this.unsent = jobs.filter(({ remote }) => remote?.phase === 'sending');
    for (const poller of this.pollers.values()) poller.jobs = [];
    // A server starts its jobs in the order in which they come.
    for (const status of jobs.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))) {
      const job = { ...status, artifacts: this.artifacts[status.kind] };
      try {
        const placement = job.remote?.phase !== 'sending' && readPlacement(job.folder, job.attempt);
        if (placement) {
          this.pollerOf(placement).jobs.push({
            ...job,
            placement,
            isCommand: this.commandKinds.includes(job.kind),
          });
          continue;
        }
        const { servers, session } = readLaunchSpec(job.folder, job.attempt);
        // A copy of a sweep has the same id, and another session.
        const key = JSON.stringify([job.sweep ?? job.id, session, servers.map(({ name }) => name)]);
        batches.set(key, [...(batches.get(key) ?? []), job]);
      } catch (error) {
        recordSendFailure(job, error);
      }
    }
    for (const [key, poller] of this.pollers) {
      if (poller.jobs.length > 0) poller.tick({ environment: this.servers.environment });
      else if (!poller.isBusy) this.pollers.delete(key);
    }
    this.advance(batches, new Set(jobs.map(({ folder }) => folder)));
  }

  close(): void {
    for (const { cancel } of this.batches.values()) cancel.abort();
  }

  private advance(due: Map<string, RemoteAttempt[]>, active: Set<string>): void {
    for (const [key, { folders, cancel, triedAt }] of this.batches) {
      if (triedAt !== null && (!due.has(key) || Date.now() - triedAt >= RETRY_MS)) this.batches.delete(key);
      // An install or an upload that nobody waits for any more.
      else if (!folders.some((folder) => active.has(folder))) cancel.abort();
    }
    for (const [key, jobs] of due) {
      if (this.batches.has(key)) continue;
      const folders = jobs.map(({ folder }) => folder);
      const batch: Batch = { folders, cancel: new AbortController(), triedAt: null };
      this.batches.set(key, batch);
      void dispatch(this.servers, jobs, batch.cancel.signal).finally(() => (batch.triedAt = Date.now()));
    }
  }

  private async refresh(folders: string[], access: LoginSession): Promise<void> {
    const isMeant = ({ folder }: { folder: string }) => folders.includes(folder);
    const pollers = [...this.pollers.values()].filter(({ jobs }) => jobs.some(isMeant));
    const polls = pollers.map((poller) =>
      poller.refresh(access).then(() => Promise.all([poller.endsRecorded(), poller.logsCopied()])),
    );
    // One that is not sent yet may be waiting for a login that only this caller can answer.
    const logins = this.unsent
      .filter((job) => isMeant(job) && job.state === 'unreachable')
      .flatMap((job) => {
        const { servers, serversFile } = readLaunchSpec(job.folder, job.attempt);
        const logIn = (server: Server) =>
          this.servers.connections.shell(currentEntry(server, serversFile), access);
        return servers.map((server) =>
          logIn(server).catch((error: unknown) => recordUnreachable(job, error)),
        );
      });
    await Promise.all([...polls, ...logins]);
  }

  private async pull(folders: string[], root: string, access: LoginSession): Promise<Fetched> {
    await this.refresh(folders, access);
    const total = nothingFetched();
    for (const folder of folders) {
      const placed = lastPlaced(folder);
      if (!placed) continue;
      const { attempt, placement } = placed;
      // The original may have trained on since, so a copy takes no results or checkpoints of it.
      const artifacts =
        ownership(folder, attempt) === 'copy' ? undefined : this.artifacts[readSpec(folder).kind];
      const fetched = await this.pollerOf(placement).fetch(access, { folder, artifacts, placement }, 'all');
      addFetched(total, fetched, folder === root ? '' : path.relative(root, folder) + path.sep);
    }
    return total;
  }

  private pollerOf({ server, serversFile, work }: Placement): Poller {
    const key = JSON.stringify([server.name, server.host, server.port, serversFile, work]);
    if (!this.pollers.has(key)) this.pollers.set(key, new Poller(this.servers.connections, this.beforeEnd));
    return this.pollers.get(key) as Poller;
  }

  private shell(server: Server, caller: CallerInfo, context: CallContext<RemoteEvent>): RemoteShell {
    return remoteShell(this.servers.connections, server, this.servers.accessFor(caller, context));
  }
}
