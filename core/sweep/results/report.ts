/** A sweep as the window and the terminal show it. All of it follows from its record and its jobs. */
import { min, sum } from 'd3-array';
import path from 'node:path';
import { z } from 'zod';
import type { TaskScore } from '../../infer/tasks/task.ts';
import { hasJob, type RemoteStatus } from '../../jobs/store/folder.ts';
import { isActive, type JobState } from '../../jobs/store/job-state.ts';
import { readProgress } from '../../jobs/store/log.ts';
import { jobRegistry, type Entry } from '../../jobs/store/registry.ts';
import { jobStatus } from '../../jobs/store/state.ts';
import { currentEntry } from '../../launch/spec/launch-spec.ts';
import { toProblem, type Problem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { progressSchema } from '../../train/run/files.ts';
import { toSteps } from '../../train/settings/schedule.ts';
import { readSummaryIfIntact } from '../../train/worker/summary.ts';
import { segmentFolder } from '../built-in-graph.ts';
import { trunkJobFolders } from '../command-graph.ts';
import { sizeText } from '../design/axes.ts';
import { branchesByTrunk } from '../design/design.ts';
import type { Branch, SweepRequest, Trunk, Values } from '../design/schema.ts';
import { currentResult } from '../external/result.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { branchFolder, readSweep, sweepFiles, sweepRegistry, type SweepRecord } from '../record.ts';
import { requestOf } from '../reproduce.ts';
import { allJobs } from './summary.ts';
import { timeLeft } from './time-left.ts';

export interface JobView {
  /** Null for a job that this workspace does not list. */
  id: string | null;
  name: string;
  folder: string;
  state: JobState;
  stopping: boolean;
  problem: Problem | null;
  /** Null until Anneal's trainer has taken a step, and for external trainers. */
  fraction: number | null;
  seconds: number | null;
  /** What an external trainer printed last, while it runs. */
  line: string | null;
  remote: RemoteStatus | null;
}

/** What is measured of a finished branch or stage. */
export interface Measured {
  valLoss: number | null;
  valBySource: Record<string, number>;
  /** By task. An external trainer reports only `acc`. */
  scores: Record<string, Pick<TaskScore, 'acc'> & Partial<TaskScore>>;
  checkpoint: string | null;
  /** Whether its training, or any before it, has diverged. It then stays out of means and fits, whatever its loss. */
  diverged: boolean;
}

export interface StageRow extends Measured {
  name: string;
  /** Null until it is queued. */
  job: JobView | null;
}

interface Outcome extends Measured {
  /** The trunk's validation loss where the branch left it. */
  stableLoss: number | null;
  params: number | null;
  tokens: number | null;
  notes: string[];
}

export interface BranchRow extends Omit<Branch, 'variant'>, Outcome {
  /** Of every key of the record's `vary`, be it the trunk's or the decay's. */
  values: Values;
  variant: string | null;
  stages: StageRow[];
  setting: string;
  lr: number;
  seed: number;
  /** Null until it is queued. */
  job: JobView | null;
}

export interface TrunkRow extends Trunk {
  /** Each with the branch point that it trains up to. */
  jobs: (JobView & { until: number | null })[];
}

export interface SweepRow extends Entry {
  name: string;
  createdAt: string;
  state: JobState;
  stopping: boolean;
  trunks: number;
  branches: number;
  done: number;
  bestLoss: number | null;
  /** Set if the sweep's record cannot be read. */
  problem: Problem | null;
}

export interface SweepReport extends Entry {
  record: SweepRecord;
  state: JobState;
  stopping: boolean;
  trunks: TrunkRow[];
  branches: BranchRow[];
  secondsLeft: number | null;
  /** The names of the jobs that the last request still lacks. The sweep is done when there is none. */
  unfinished: string[];
  /** The names of the jobs that are neither done nor under way, and that the last request did not need. */
  leftOut: string[];
  /** What would make this sweep anew. */
  request: SweepRequest;
}

type Locator = ReturnType<typeof jobRegistry.locator>;
const NO_OUTCOME: Outcome = {
  valLoss: null,
  valBySource: {},
  scores: {},
  diverged: false,
  stableLoss: null,
  params: null,
  tokens: null,
  checkpoint: null,
  notes: [],
};

function jobView(folder: string, entryAt: Locator): JobView | null {
  if (!hasJob(folder)) return null;
  const name = path.basename(folder);
  const id = entryAt(folder)?.id ?? null;
  const { state, stopping, problem, remote } = jobStatus({ id: name, folder });
  const progress = readProgress(folder, progressSchema);
  const trained = progress?.phase === 'training' ? progress : null;
  return {
    id,
    name,
    folder,
    // Nothing here would ever start a job that was queued elsewhere.
    state: state === 'queued' && id === null ? 'interrupted' : state,
    stopping,
    problem,
    remote,
    fraction: trained?.fraction ?? null,
    seconds: trained?.elapsedSeconds ?? null,
    line: state === 'running' ? (readProgress(folder, z.object({ line: z.string() }))?.line ?? null) : null,
  };
}

function ownOutcome(folder: string, record: SweepRecord, trunk: Trunk, branch: Branch, done: boolean) {
  const { settings } = record;
  const { parameters, tokensTrain } = trunk.model as NonNullable<Trunk['model']>;
  const notes: string[] = [];
  const summary = done ? readSummaryIfIntact(branchFolder(folder, branch), (text) => notes.push(text)) : null;
  const stable = readProgress(segmentFolder(folder, record, branch), progressSchema);
  const steps = toSteps(branch.budget, settings, summary?.tokens_train ?? tokensTrain);
  return {
    valLoss: summary?.last_val ?? null,
    valBySource: summary?.val_by_source ?? {},
    stableLoss: stable?.phase === 'training' && stable.fraction === 1 ? stable.lastVal : null,
    params: summary?.params ?? parameters,
    tokens: steps * settings.batchSize * settings.blockSize,
    checkpoint: summary?.checkpoint ?? null,
    notes,
  };
}

function externalOutcome(folder: string, trainer: CommandTrainer, isHere: boolean): Partial<Outcome> {
  const result = currentResult(folder, trainer, isHere);
  if (!result) return {};
  const { loss, params, tokens, checkpoint, notes } = result;
  return { valLoss: loss, params, tokens, checkpoint, notes };
}

function branchRow(folder: string, record: SweepRecord, trunk: Trunk, branch: Branch, entryAt: Locator) {
  const job = jobView(branchFolder(folder, branch), entryAt);
  const { size, lr, seed } = trunk;
  const row: BranchRow = {
    ...branch,
    values: {},
    variant: null,
    stages: [],
    setting: sizeText(size),
    lr,
    seed,
    job,
    ...NO_OUTCOME,
  };
  const done = job?.state === 'done';
  try {
    if ('own' in record.trainer) return { ...row, ...ownOutcome(folder, record, trunk, branch, done) };
    return done ? { ...row, ...externalOutcome(job.folder, record.trainer.command, !record.remote) } : row;
  } catch (error) {
    // One damaged result leaves the others to be seen.
    return { ...row, notes: [toProblem(error).message] };
  }
}

const isDone = (job: JobView | null | undefined) => job?.state === 'done';

function progressOf({ asked }: SweepRecord, trunks: TrunkRow[], branches: BranchRow[]) {
  const jobs = new Map(allJobs({ trunks, branches }).map((job) => [job.name, job]));
  const tags = branches.map(({ tag }) => tag);
  const goals = asked?.trunkOnly ? asked.trunkJobs : (asked?.branches ?? tags);
  const unfinished = goals.filter((name) => !isDone(jobs.get(name)));
  const needed = new Set(asked ? [...asked.trunkJobs, ...goals] : [...jobs.keys(), ...tags]);
  const leftOut = [...new Set([...jobs.keys(), ...tags])].filter((name) => {
    const job = jobs.get(name);
    return !needed.has(name) && !isDone(job) && !(job && isActive(job.state));
  });
  const counted = [...jobs.values()].filter(({ name }) => !leftOut.includes(name));
  const some = (state: JobState) => counted.some((job) => job.state === state);
  const state: JobState =
    (['running', 'queued', 'unreachable'] as const).find(some) ??
    (unfinished.length === 0 ? 'done' : ((['failed', 'interrupted'] as const).find(some) ?? 'stopped'));
  return { state, unfinished, leftOut };
}

/** Without the unfinished branches that are asked for no more, and with the names that its servers have now. */
function currentRequest(record: SweepRecord, rows: BranchRow[]): SweepRequest {
  const { asked, remote } = record;
  const tags = rows.flatMap(({ tag, job }) =>
    isDone(job) || (asked?.branches.includes(tag) ?? true) ? tag : [],
  );
  const branches = record.branches.filter(({ tag }) => tags.includes(tag));
  const servers = new Map(
    remote?.servers.map((server) => [server.name, currentEntry(server, remote.terms.serversFile)]),
  );
  return requestOf({
    ...record,
    branches,
    trunks: branchesByTrunk(record.trunks, branches).map(([trunk]) => ({
      ...trunk,
      server: servers.get(trunk.server ?? '')?.name,
    })),
    remote: remote && { ...remote, servers: [...servers.values()] },
  });
}

export function sweepReport({ id, folder }: Entry, entryAt: Locator = jobRegistry.locator()): SweepReport {
  const record = readSweep(folder);
  const grouped = branchesByTrunk(record.trunks, record.branches);
  const trunks = grouped.map(([trunk, own]): TrunkRow => {
    const ends = new Map<string, number | null>(
      'own' in record.trainer
        ? own.map((branch) => [segmentFolder(folder, record, branch), branch.branch])
        : trunkJobFolders(folder, trunk).map((job) => [job, null]),
    );
    const jobs = [...ends].flatMap(([job, until]) => {
      const view = jobView(job, entryAt);
      return view ? { ...view, until } : [];
    });
    return { ...trunk, jobs };
  });
  const branches = grouped.flatMap(([trunk, own]) =>
    own.map((branch) => branchRow(folder, record, trunk, branch, entryAt)),
  );
  const jobs = allJobs({ trunks, branches });
  const { state, unfinished, leftOut } = progressOf(record, trunks, branches);
  const stopping = isActive(state) && jobs.every((job) => job.stopping || !isActive(job.state));
  const secondsLeft = isActive(state) && !stopping && !record.remote ? timeLeft(trunks, branches) : null;
  const request = currentRequest(record, branches);
  return { id, folder, record, state, stopping, trunks, branches, secondsLeft, unfinished, leftOut, request };
}

/** Newest first. A damaged sweep is one failed row, and the others still open. */
export function listSweeps(): SweepRow[] {
  const entryAt = jobRegistry.locator();
  const rows = sweepRegistry.list().map((entry): SweepRow => {
    try {
      const { record, state, stopping, trunks, branches } = sweepReport(entry, entryAt);
      return {
        ...entry,
        name: record.name,
        createdAt: record.createdAt,
        state,
        stopping,
        trunks: trunks.length,
        branches: branches.length,
        done: sum(branches, ({ job }) => Number(isDone(job))),
        bestLoss: min(branches, ({ valLoss }) => valLoss) ?? null,
        problem: null,
      };
    } catch (error) {
      const createdAt = (statIfPresent(sweepFiles(entry.folder).record)?.mtime ?? new Date()).toISOString();
      const nothing = { stopping: false, trunks: 0, branches: 0, done: 0, bestLoss: null };
      return { ...entry, name: entry.id, createdAt, state: 'failed', ...nothing, problem: toProblem(error) };
    }
  });
  return rows.sort((a, b) => b.createdAt.localeCompare(a.createdAt));
}
