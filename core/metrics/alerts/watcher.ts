/** The supervisor's part in alerts. It raises them whether or not a window is open. */
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { raiseAlert, readAlerts, type Alert } from '../../jobs/store/alerts.ts';
import { attemptFiles, jobFiles } from '../../jobs/store/folder.ts';
import type { JobStatus } from '../../jobs/store/state.ts';
import type { SupervisorFeature } from '../../jobs/supervisor/supervisor.ts';
import { readPreferences } from '../../preferences/store.ts';
import { toProblem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import type { SeriesInfo } from '../queries.ts';
import { IdleGpus } from './idle-gpus.ts';
import { checkLoss } from './loss.ts';

const INTERVAL_MS = 3000;
/** After a round of checks, the next one waits at least this many times as long as it took. */
const REST = 5;
/** A job's end waits no longer for its last check. */
const LAST_CHECK_MS = 30_000;

type Watched = Pick<JobStatus, 'id' | 'folder' | 'attempt'>;

/** It reads in another process, since the supervisor must not be held up. */
export interface SeriesSource {
  list(id: string): Promise<SeriesInfo[]>;
  close(): void;
}

const lacks = ({ folder, attempt }: Watched, kind: Alert['kind']) =>
  !readAlerts(folder, attempt).some((alert) => alert.kind === kind);

/** Anneal's own trainer has none of these: it fails at such a loss. A short job here is checked by its worker alone. */
function mayLogLoss({ folder, attempt }: Watched): boolean {
  const [{ series, program }, { copiedLogs, patterns }] = [attemptFiles(folder, attempt), jobFiles(folder)];
  const started = statIfPresent(program);
  if (started) return Date.now() - started.mtimeMs >= INTERVAL_MS;
  return [series, copiedLogs, patterns].some((file) => fs.existsSync(file));
}

export class AlertWatcher implements SupervisorFeature {
  readonly contract = {};
  readonly handlers = {};
  private readonly series: SeriesSource;
  /** By the file that each reads. */
  private readonly gpus = new Map<string, IdleGpus>();
  private dueAt = 0;

  constructor(series: SeriesSource) {
    this.series = series;
  }

  observe(jobs: JobStatus[]): void {
    const began = Date.now();
    if (began < this.dueAt) return;
    const running = jobs.filter(({ state }) => state === 'running');
    const files = running.map(({ folder, attempt }) => attemptFiles(folder, attempt).gpus);
    for (const file of this.gpus.keys()) if (!files.includes(file)) this.gpus.delete(file);
    if (running.length === 0) return;
    this.dueAt = Infinity;
    void (async () => {
      for (const job of running) await this.check(job);
      this.dueAt = Date.now() + Math.max(INTERVAL_MS, REST * (Date.now() - began));
    })();
  }

  /** For a job on a server whose files are all here, so that whoever reads its end finds its alerts. */
  beforeEnd(job: Watched): Promise<void> {
    return Promise.race([this.check(job), sleep(LAST_CHECK_MS, undefined, { ref: false })]);
  }

  close(): void {
    this.series.close();
  }

  /** It never fails: series that cannot be read are reported to whoever opens them. */
  private async check(job: Watched): Promise<void> {
    const { id, folder, attempt } = job;
    try {
      const { gpus: file } = attemptFiles(folder, attempt);
      const limitSec = 60 * readPreferences().idleMinutes;
      if (limitSec > 0 && lacks(job, 'gpu-idle')) {
        if (!this.gpus.has(file)) this.gpus.set(file, new IdleGpus(file));
        const message = this.gpus.get(file)?.check(limitSec);
        if (message) raiseAlert(folder, attempt, 'gpu-idle', message);
      }
      if (mayLogLoss(job) && lacks(job, 'loss-not-finite'))
        checkLoss(folder, attempt, await this.series.list(id));
    } catch (error) {
      if (process.env.ANNEAL_DEBUG) console.error(`${folder}: ${toProblem(error).message}`);
    }
  }
}
