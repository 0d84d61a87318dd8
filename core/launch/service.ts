/** The supervisor's part in jobs on servers. All that it knows is in the jobs' folders, so it may be killed at any time. */
import { readSpec } from '../jobs/store/folder.ts';
import type { JobStatus } from '../jobs/store/state.ts';
import type { SupervisorFeature } from '../jobs/supervisor/supervisor.ts';
import type { CallContext, Handlers } from '../rpc/protocol.ts';
import type { Server } from '../servers/config/server.ts';
import type { CallerInfo } from '../servers/contract.ts';
import type { Cluster } from '../servers/service.ts';
import type { Access } from '../servers/ssh/connections.ts';
import { toProblem } from '../system/errors.ts';
import { remoteContract, type RemoteEvent } from './contract.ts';
import { dispatch } from './dispatch.ts';
import { Lane } from './monitor/poller.ts';
import type { CargoByKind } from './spec/artifacts.ts';
import {
  currentEntry,
  lastPlacement,
  readPlacement,
  readTicket,
  type Placement,
} from './spec/launch-spec.ts';
import { giveUp, lose } from './spec/status.ts';
import type { Fetched } from './transfer/download.ts';
import { readFacts } from './transfer/facts.ts';
import { ask } from './transfer/query.ts';
import { Line } from './transfer/remote-shell.ts';

/** Between two tries at a batch that found no GPU, or no connection. */
const RETRY_MS = 3000;

interface Batch {
  folders: string[];
  abandon: AbortController;
  /** Null while it is being sent. */
  triedAt: number | null;
}

export class Remote implements SupervisorFeature {
  private readonly cluster: Cluster;
  private readonly cargoes: CargoByKind;
  private readonly lanes = new Map<string, Lane>();
  private readonly batches = new Map<string, Batch>();
  private unsent: JobStatus[] = [];

  readonly contract = remoteContract;
  readonly handlers: Handlers<typeof remoteContract> = {
    'remote.facts': ({ server, caller }, context) => readFacts(this.line(server, caller, context)),

    'remote.ask': ({ server, caller, name, question, downloadMicromamba }, context) =>
      ask(this.line(server, caller, context), name, question, {
        downloadMicromamba,
        tell: (status) => context.emit({ status }),
      }),

    'remote.refresh': ({ folders, caller }, context) =>
      this.refresh(folders, this.cluster.accessFor(caller, context)),

    'remote.pull': ({ folders, caller }, context) =>
      this.pull(folders, this.cluster.accessFor(caller, context)),

    'remote.remove': async ({ server, caller, folder }, context) => {
      const line = this.line(server, caller, context);
      await line.run('delete its files', 'rm -rf -- "$folder"', { variables: { folder } });
    },
  };

  constructor(cluster: Cluster, cargoes: CargoByKind) {
    this.cluster = cluster;
    this.cargoes = cargoes;
  }

  follow(jobs: JobStatus[]): void {
    const batches = new Map<string, JobStatus[]>();
    this.unsent = jobs.filter(({ remote }) => remote?.phase === 'sending');
    for (const lane of this.lanes.values()) lane.jobs = [];
    // A server starts its jobs in the order in which they come.
    for (const job of jobs.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt))) {
      try {
        const placement = job.remote?.phase !== 'sending' && readPlacement(job.folder, job.attempt);
        if (placement) {
          this.laneOf(placement).jobs.push({ ...job, placement });
          continue;
        }
        const { servers } = readTicket(job.folder, job.attempt);
        const key = JSON.stringify([job.sweep ?? job.id, servers.map(({ name }) => name)]);
        batches.set(key, [...(batches.get(key) ?? []), job]);
      } catch (error) {
        this.quietly(() => giveUp(job, error));
      }
    }
    for (const [key, lane] of this.lanes) {
      if (lane.jobs.length > 0) lane.tick({ environment: this.cluster.environment });
      else if (!lane.isBusy) this.lanes.delete(key);
    }
    this.advance(batches, new Set(jobs.map(({ folder }) => folder)));
  }

  keepsAwake(): boolean {
    return false;
  }

  close(): void {
    for (const { abandon } of this.batches.values()) abandon.abort();
  }

  private advance(due: Map<string, JobStatus[]>, active: Set<string>): void {
    for (const [key, { folders, abandon, triedAt }] of this.batches) {
      if (triedAt !== null && (!due.has(key) || Date.now() - triedAt >= RETRY_MS)) this.batches.delete(key);
      // An install or an upload that nobody waits for any more.
      else if (!folders.some((folder) => active.has(folder))) abandon.abort();
    }
    for (const [key, jobs] of due) {
      if (this.batches.has(key)) continue;
      const batch: Batch = {
        folders: jobs.map(({ folder }) => folder),
        abandon: new AbortController(),
        triedAt: null,
      };
      this.batches.set(key, batch);
      dispatch(this.cluster, jobs, this.cargoes, batch.abandon.signal)
        .catch((error: unknown) => console.error(toProblem(error).message))
        .finally(() => (batch.triedAt = Date.now()));
    }
  }

  private async refresh(folders: string[], access: Access): Promise<void> {
    const isMeant = ({ folder }: { folder: string }) => folders.includes(folder);
    const lanes = [...this.lanes.values()].filter(({ jobs }) => jobs.some(isMeant));
    const looks = lanes.map((lane) => lane.refresh(access).then(() => lane.settled()));
    // One that has not left yet may be waiting for a login that only this caller can answer.
    const logins = this.unsent
      .filter((job) => isMeant(job) && job.state === 'unreachable')
      .flatMap((job) => {
        const { servers, serversFile } = readTicket(job.folder, job.attempt);
        const logIn = (server: Server) =>
          this.cluster.connections.shell(currentEntry(server, serversFile), access);
        return servers.map((server) => logIn(server).catch((error: unknown) => lose(job, error)));
      });
    await Promise.all([...looks, ...logins]);
  }

  private async pull(folders: string[], access: Access): Promise<Fetched> {
    await this.refresh(folders, access);
    const total: Fetched = { files: 0, bytes: 0, unverified: [] };
    for (const folder of folders) {
      const placement = lastPlacement(folder);
      if (!placement) continue;
      const job = { folder, kind: readSpec(folder).kind, placement };
      const { files, bytes, unverified } = await this.laneOf(placement).fetch(access, job, 'all');
      total.files += files;
      total.bytes += bytes;
      total.unverified.push(...unverified);
    }
    return total;
  }

  private laneOf({ server, serversFile, work }: Placement): Lane {
    const key = JSON.stringify([server.name, server.host, server.port, serversFile, work]);
    if (!this.lanes.has(key)) this.lanes.set(key, new Lane(this.cluster.connections, this.cargoes));
    return this.lanes.get(key) as Lane;
  }

  private line(server: Server, caller: CallerInfo, context: CallContext<RemoteEvent>): Line {
    return new Line(this.cluster.connections, server, this.cluster.accessFor(caller, context));
  }

  /** A full disk here must not take the supervisor down. */
  private quietly(write: () => void): void {
    try {
      write();
    } catch (error) {
      console.error(toProblem(error).message);
    }
  }
}
