/** Follows the attempts in one work folder of one server: it looks at them again and again, and fetches their files. */
import { supervisorFiles } from '../../jobs/supervisor/contract.ts';
import type { Access, Connections } from '../../servers/ssh/connections.ts';
import { errorCode, failure, toProblem } from '../../system/errors.ts';
import { removeStaging, statIfPresent } from '../../system/files.ts';
import { abridge } from '../../system/units.ts';
import type { CargoByKind } from '../spec/artifacts.ts';
import { currentEntry, readTicket, type Placement } from '../spec/launch-spec.ts';
import { end, isOpen, lose, readSeen, see } from '../spec/status.ts';
import { fetchFiles, type Fetched, type FetchOrder } from '../transfer/download.ts';
import { Line } from '../transfer/remote-shell.ts';
import { recall } from '../transfer/send.ts';
import { endingOf, standing } from './endings.ts';
import { look, type Placed, type Sighting } from './poll.ts';

const WATCHED_MS = 1000;
const UNWATCHED_MS = 10_000;
const LONGEST_MS = 30_000;
/** squeue troubles a whole cluster. */
const SLURM_MS = 5000;
/** Looking, and copying checkpoints, each take at most one part of the time to this many parts of rest. */
const REST = 4;
const FETCH_MS = 2000;

const isWatched = () => Date.now() - (statIfPresent(supervisorFiles().watched)?.mtimeMs ?? 0) < 5000;

const keyOf = ({ folder, attempt }: Placed) => `${attempt} ${folder}`;

const MOST_PICKS = 5;
const picks = new Map<string, number>();

/** For a job that lost its GPU to another at the last moment. */
function mayPickAgain(job: Placed): boolean {
  const { servers, wait } = readTicket(job.folder, job.attempt);
  const count = (picks.get(keyOf(job)) ?? 0) + 1;
  picks.set(keyOf(job), count);
  return servers.length > 1 && (wait || count < MOST_PICKS);
}

/** Runs its tasks one after another. */
class Turns {
  private last: Promise<unknown> = Promise.resolve();
  waiting = 0;

  take<T>(task: () => Promise<T>): Promise<T> {
    this.waiting++;
    const result = this.last.then(task).finally(() => this.waiting--);
    this.last = result.catch(() => {});
    return result;
  }
}

export class Lane {
  jobs: Placed[] = [];
  private readonly connections: Connections;
  private readonly cargoes: CargoByKind;
  private readonly looks = new Turns();
  private readonly fetches = new Turns();
  /** By attempt: the ends that are being brought home, and the state of its snapshots when they last were. */
  private readonly endings = new Map<string, Promise<void>>();
  private readonly stamps = new Map<string, string>();
  private lookedAt = 0;
  private restMs = 0;
  private slurmAskedAt = 0;
  private fetchAt = 0;

  constructor(connections: Connections, cargoes: CargoByKind) {
    this.connections = connections;
    this.cargoes = cargoes;
  }

  get isBusy(): boolean {
    return this.looks.waiting + this.fetches.waiting > 0;
  }

  tick(access: Access): void {
    const restMs = Math.max(this.restMs, isWatched() ? WATCHED_MS : UNWATCHED_MS);
    if (this.looks.waiting === 0 && Date.now() - this.lookedAt >= restMs) void this.refresh(access);
  }

  /** Looks now. What goes wrong is recorded in the jobs. */
  refresh(access: Access): Promise<void> {
    const report = (error: unknown) =>
      console.error(`A look at a server failed: ${toProblem(error).message}`);
    return this.looks.take(() => this.lookAtAll(access)).catch(report);
  }

  /** Resolves when the jobs that were seen to end have come home. */
  async settled(): Promise<void> {
    await Promise.all(this.endings.values());
  }

  fetch(
    access: Access,
    job: Pick<Placed, 'folder' | 'kind' | 'placement'>,
    what: FetchOrder['what'],
  ): Promise<Fetched> {
    const order = { local: job.folder, remote: job.placement.folder, cargo: this.cargoes[job.kind], what };
    return this.fetches.take(() => {
      removeStaging(job.folder);
      return fetchFiles(this.line(job.placement, access), order);
    });
  }

  private line({ server, serversFile }: Placement, access: Access): Line {
    return new Line(this.connections, currentEntry(server, serversFile), access);
  }

  private async lookAtAll(access: Access): Promise<void> {
    const began = Date.now();
    let restMs = 0;
    const due = () =>
      this.jobs.filter(
        (job) => isOpen(job) && readSeen(job)?.phase !== 'sending' && !this.endings.has(keyOf(job)),
      );
    try {
      for (let jobs = due(); jobs.length > 0;) {
        const line = this.line(jobs[0].placement, access);
        const askSlurm = line.server.slurm !== undefined && Date.now() - this.slurmAskedAt >= SLURM_MS;
        if (askSlurm) this.slurmAskedAt = Date.now();
        const once = () => look(line, jobs, this.cargoes, askSlurm);
        // A connection that died while the laptop slept shows it only when it is used.
        const sightings = await once().catch((error: unknown) => {
          if (errorCode(error) === 'connection-lost') return once();
          throw error;
        });
        sightings.forEach((sighting, index) => this.take(jobs[index], sighting, askSlurm, access));
        jobs = jobs.filter((_, index) => sightings[index]?.more !== undefined);
      }
      restMs = Math.min(REST * (Date.now() - began), UNWATCHED_MS);
    } catch (error) {
      restMs = Math.min(Math.max(2 * this.restMs, WATCHED_MS), LONGEST_MS);
      if (errorCode(error) !== 'cancelled') for (const job of due()) lose(job, error);
    } finally {
      [this.lookedAt, this.restMs] = [Date.now(), restMs];
    }
  }

  private take(job: Placed, sighting: Sighting, askedSlurm: boolean, { environment }: Access): void {
    const key = keyOf(job);
    const hasEnded = sighting.ended !== undefined || sighting.absent !== undefined;
    const changes = standing(job, sighting);
    // Between two calls of squeue, the reason that it gave last still stands.
    if (sighting.slurm && !askedSlurm && changes.phase === 'waiting' && readSeen(job)?.note)
      delete changes.note;
    see(job, changes);
    if (hasEnded && sighting.more === undefined) {
      const ending = this.conclude(job, sighting, { environment })
        .catch((error: unknown) => lose(job, error))
        .catch(() => {})
        .finally(() => [this.endings.delete(key), this.stamps.delete(key)]);
      this.endings.set(key, ending);
    } else if (sighting.results && sighting.results !== this.stamps.get(key)) {
      if (this.fetches.waiting === 0 && Date.now() >= this.fetchAt)
        void this.catchUp(job, sighting.results, { environment });
    }
  }

  private async catchUp(job: Placed, stamp: string, access: Access): Promise<void> {
    const began = Date.now();
    // What fails here is tried again, and the fetch at the job's end reports it.
    const fetched = await this.fetch(access, job, 'snapshots').catch(() => null);
    if (fetched) this.stamps.set(keyOf(job), stamp);
    this.fetchAt = Date.now() + Math.max(FETCH_MS, REST * (Date.now() - began));
  }

  /** The end is recorded only once the results are here, so that whoever sees it finds them. */
  private async conclude(job: Placed, sighting: Sighting, access: Access): Promise<void> {
    const ending = endingOf(job, sighting);
    if (ending.problem?.code === 'no-free-gpu' && mayPickAgain(job))
      return recall(this.line(job.placement, access), job, job.placement.folder);
    if (sighting.started === undefined) return end(job, ending);
    see(job, { note: `Copying its results from ${job.placement.server.name}` });
    const { unverified } = await this.fetch(access, job, 'results');
    if (unverified.length === 0 || ending.state !== 'done') return end(job, ending);
    const message = `On ${job.placement.server.name}, ${abridge(unverified)} does not match its checksums.`;
    const problem = toProblem(failure('damaged-file', message, 'Resume the job, which makes it again.'));
    end(job, { state: 'failed', exitCode: null, problem });
  }
}
