/** Follows the attempts in one work folder of one server: it polls them, and downloads their files. */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { retryOnce, supervisorFiles } from '../../jobs/supervisor/client.ts';
import type { LoginSession, Connections } from '../../servers/ssh/connections.ts';
import { errorCode, failure, toProblem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import { describeMissing } from '../spec/fetched.ts';
import { currentEntry, readLaunchSpec, type Placement } from '../spec/launch-spec.ts';
import {
  filesOf,
  logError,
  recordEnd,
  isUnfinished,
  recordUnreachable,
  readStatus,
  updateStatus,
} from '../spec/status.ts';
import { fetchFiles, type FetchScope } from '../transfer/download.ts';
import { remoteShell, type RemoteShell } from '../transfer/remote-shell.ts';
import type { Stamps } from './copies.ts';
import { LogCopier } from './log-copier.ts';
import { exitRecordOf, keyOf, statusFrom, poll, type SentAttempt, type PollResult } from './poll.ts';

/** With the supervisor's ticks, a poll every second. */
const WATCHED_MS = 500;
const UNWATCHED_MS = 10_000;
/** After a poll that has failed, at first and at last. */
const RETRY_MS = 1000;
const LONGEST_MS = 30_000;
/** squeue puts load on a whole cluster. */
const SLURM_MS = 5000;
/** After a poll or a download, the next one waits this many times as long as it took. */
const POLL_REST = 2;
const REST = 4;
const FETCH_MS = 2000;
/** How long a host that wants fresh series waits for the logs of jobs that still run. */
const FRESH_LOGS_MS = 2000;

const isWatched = () => Date.now() - (statIfPresent(supervisorFiles().watched)?.mtimeMs ?? 0) < 5000;

const MOST_PICKS = 5;
const picks = new Map<string, number>();

/** For a job that lost its GPU to another at the last moment. */
function mayPickAgain(job: SentAttempt): boolean {
  const { servers, wait } = readLaunchSpec(job.folder, job.attempt);
  const count = (picks.get(keyOf(job)) ?? 0) + 1;
  picks.set(keyOf(job), count);
  return servers.length > 1 && (wait || count < MOST_PICKS);
}

/** Makes such an attempt as new, so that it can go to another server. */
async function takeBack(shell: RemoteShell, job: SentAttempt): Promise<void> {
  await shell.remove(job.placement.folder);
  const note = 'Picking another GPU';
  updateStatus(job, { phase: 'sending', server: null, session: null, activity: 'picking', note });
  for (const file of [filesOf(job).placement, filesOf(job).launched]) fs.rmSync(file, { force: true });
}

/** Runs its tasks one after another. */
class SerialQueue {
  private last: Promise<unknown> = Promise.resolve();
  waiting = 0;

  run<T>(task: () => Promise<T>): Promise<T> {
    this.waiting++;
    const result = this.last.then(task).finally(() => this.waiting--);
    this.last = result.catch(() => {});
    return result;
  }
}

/** Awaited once an attempt's series are all here, before its end is recorded. */
export type BeforeEnd = (job: SentAttempt) => Promise<void>;

export class Poller {
  jobs: SentAttempt[] = [];
  private readonly connections: Connections;
  private readonly beforeEnd: BeforeEnd;
  private readonly polls = new SerialQueue();
  private readonly fetches = new SerialQueue();
  /** By attempt: the download of its results, and the state of its snapshots when they were last downloaded. */
  private readonly endings = new Map<string, Promise<void>>();
  private readonly stamps = new Map<string, string>();
  private readonly seriesStamps: Stamps = new Map();
  private readonly logCopier = new LogCopier();
  private readonly logRounds = new SerialQueue();
  private copyingLogs: Promise<void> | null = null;
  private polledAt = 0;
  private restMs = 0;
  private slurmQueriedAt = 0;
  private fetchAt = 0;

  constructor(connections: Connections, beforeEnd: BeforeEnd) {
    this.connections = connections;
    this.beforeEnd = beforeEnd;
  }

  get isBusy(): boolean {
    return this.polls.waiting + this.fetches.waiting + this.logRounds.waiting > 0;
  }

  tick(access: LoginSession): void {
    const restMs = Math.max(this.restMs, isWatched() ? WATCHED_MS : UNWATCHED_MS);
    if (this.polls.waiting === 0 && Date.now() - this.polledAt >= restMs) void this.refresh(access);
  }

  /** Polls now. What goes wrong is recorded in the jobs. */
  refresh(access: LoginSession): Promise<void> {
    return this.polls.run(() => this.pollAll(access)).catch(logError);
  }

  /** Resolves once the results of the jobs that have ended are here. */
  async endsRecorded(): Promise<void> {
    await Promise.all(this.endings.values());
  }

  /** Resolves once the logs of the jobs that run have caught up, or soon. */
  async logsCopied(): Promise<void> {
    await Promise.race([this.copyingLogs, sleep(FRESH_LOGS_MS)]);
  }

  fetch(
    access: LoginSession,
    job: Pick<SentAttempt, 'folder' | 'artifacts' | 'placement'>,
    what: FetchScope,
  ) {
    const request = { local: job.folder, remote: job.placement, artifacts: job.artifacts, what };
    return this.fetches.run(() => fetchFiles(this.shell(job.placement, access), request));
  }

  private shell({ server, serversFile }: Placement, access: LoginSession): RemoteShell {
    return remoteShell(this.connections, currentEntry(server, serversFile), access);
  }

  private async pollAll(access: LoginSession): Promise<void> {
    let began = Date.now();
    let restMs = 0;
    const due = () =>
      this.jobs.filter(
        (job) => isUnfinished(job) && readStatus(job)?.phase !== 'sending' && !this.endings.has(keyOf(job)),
      );
    try {
      for (let jobs = due(); jobs.length > 0;) {
        // Catching up takes many rounds, and is no sign of a slow server.
        began = Date.now();
        const shell = this.shell(jobs[0].placement, access);
        const querySlurm = shell.server.slurm !== undefined && Date.now() - this.slurmQueriedAt >= SLURM_MS;
        if (querySlurm) this.slurmQueriedAt = Date.now();
        // A connection that died while the laptop slept shows it only when it is used.
        const results = await retryOnce('connection-lost', () =>
          poll(shell, jobs, querySlurm, this.seriesStamps),
        );
        results.forEach((result, index) => this.apply(jobs[index], result, querySlurm, access));
        // All of them again, so that the others stay live while one catches up.
        jobs = results.some(({ more }) => more !== undefined) ? due() : [];
      }
      restMs = Math.min(POLL_REST * (Date.now() - began), UNWATCHED_MS);
      this.copyingLogs ??= this.copyLogs({ environment: access.environment }).finally(
        () => (this.copyingLogs = null),
      );
    } catch (error) {
      restMs = Math.min(Math.max(2 * this.restMs, RETRY_MS), LONGEST_MS);
      if (errorCode(error) !== 'cancelled') for (const job of due()) recordUnreachable(job, error);
    } finally {
      [this.polledAt, this.restMs] = [Date.now(), restMs];
    }
  }

  /** In rounds, between which a job that has ended gets its turn. */
  private async copyLogs(access: LoginSession): Promise<void> {
    const round = async () => {
      const jobs = this.jobs.filter(
        (job) =>
          job.isCommand &&
          isUnfinished(job) &&
          readStatus(job)?.phase === 'running' &&
          !this.endings.has(keyOf(job)),
      );
      return jobs.length > 0 && this.logCopier.advance(this.shell(jobs[0].placement, access), jobs);
    };
    // What fails here is tried again after the next poll, and the copy at the job's end reports it.
    while (await this.logRounds.run(round).catch(() => false));
  }

  private apply(
    job: SentAttempt,
    result: PollResult,
    queriedSlurm: boolean,
    { environment }: LoginSession,
  ): void {
    const key = keyOf(job);
    const hasEnded = result.ended !== undefined || result.absent !== undefined;
    const changes = statusFrom(job, result);
    // Between two calls of squeue, the reason that it gave last still stands.
    const isStillPending = result.slurm && !queriedSlurm && changes.phase === 'waiting';
    if (isStillPending && readStatus(job)?.activity === 'waiting') delete changes.note;
    updateStatus(job, changes);
    if (hasEnded && result.more === undefined) {
      const ending = this.finish(job, result, { environment })
        .catch((error: unknown) => recordUnreachable(job, error))
        .catch(logError)
        .finally(() => [this.endings.delete(key), this.stamps.delete(key)]);
      this.endings.set(key, ending);
    } else if (result.results && result.results !== this.stamps.get(key)) {
      if (this.fetches.waiting === 0 && Date.now() >= this.fetchAt)
        void this.fetchSnapshots(job, result.results, { environment });
    }
  }

  private async fetchSnapshots(job: SentAttempt, fingerprint: string, access: LoginSession): Promise<void> {
    const began = Date.now();
    // What fails here is tried again, and the fetch at the job's end reports it.
    const fetched = await this.fetch(access, job, 'snapshots').catch(() => null);
    if (fetched) this.stamps.set(keyOf(job), fingerprint);
    this.fetchAt = Date.now() + Math.max(FETCH_MS, REST * (Date.now() - began));
  }

  /** The end is recorded only once the results are here, so that whoever reads it finds them. */
  private async finish(job: SentAttempt, result: PollResult, access: LoginSession): Promise<void> {
    const ending = exitRecordOf(job, result);
    if (ending.problem?.code === 'no-free-gpu' && mayPickAgain(job))
      return takeBack(this.shell(job.placement, access), job);
    if (result.started === undefined) return recordEnd(job, ending);
    const { name } = job.placement.server;
    updateStatus(job, { activity: 'downloading', note: `Copying its results from ${name}` });
    if (job.isCommand)
      await this.logRounds.run(() => this.logCopier.complete(this.shell(job.placement, access), job));
    const { unverified, missing } = await this.fetch(access, job, 'results');
    await this.beforeEnd(job);
    if (unverified.length + missing.length === 0 || ending.state !== 'done') return recordEnd(job, ending);
    const message =
      missing.length > 0
        ? describeMissing(missing)
        : `On ${name}, ${formatList(unverified)} does not match its checksums.`;
    const problem = toProblem(failure('damaged-file', message, 'Resume the job, which makes it again.'));
    recordEnd(job, { state: 'failed', exitCode: null, problem });
  }
}
