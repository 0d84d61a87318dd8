/** A sweep as the window and the terminal show it. All of it follows from its record and its jobs. */
import { min, sum } from 'd3-array';
import path from 'node:path';
import { isActive, type JobState } from '../../jobs/store/job-state.ts';
import { jobRegistry, type Entry } from '../../jobs/store/registry.ts';
import { currentEntry } from '../../launch/spec/launch-spec.ts';
import { toProblem, type Problem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { segmentFolder } from '../built-in-jobs.ts';
import { trunkJobFolders } from '../command-graph.ts';
import { branchesByTrunk } from '../design/design.ts';
import type { SweepRequest } from '../design/schema.ts';
import { hasVariants } from '../design/tree.ts';
import { withoutProposed } from '../proposed-runs.ts';
import { readSweep, stageFolder, sweepFiles, sweepRegistry, type SweepRecord } from '../record.ts';
import { requestOf } from '../reproduce.ts';
import { readPredictions, type StoredPredictions } from '../stored-predictions.ts';
import { branchRow, type BranchRow, type TrunkRow } from './branch-row.ts';
import { jobView, type JobView, type Locator } from './job-view.ts';
import { allJobs } from './summary.ts';
import { timeLeft } from './time-left.ts';

export type { BranchRow, StageRow, TrunkRow } from './branch-row.ts';
export type { JobView };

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
  predictions: StoredPredictions;
}

const isDone = (job: JobView | null | undefined) => job?.state === 'done';

function progressOf(record: SweepRecord, trunks: TrunkRow[], branches: BranchRow[]) {
  const { asked } = record;
  const jobs = new Map(allJobs({ trunks, branches }).map((job) => [job.name, job]));
  const tags = branches.map(({ tag }) => tag);
  const namesOf = ({ tag, stages, scoringJobs = [] }: BranchRow) => [
    tag,
    ...stages.map(({ name }, index) => path.basename(stageFolder('', { tag }, index, name))),
    ...scoringJobs.map(({ name }) => name),
  ];
  const goals = asked?.trunkOnly
    ? asked.trunkJobs
    : branches.filter(({ tag }) => asked?.branches.includes(tag) ?? true).flatMap(namesOf);
  // Where variants are compared, that some diverge is a part of the answer.
  const hasAnswer = hasVariants(record) && branches.some(({ job, diverged }) => isDone(job) && !diverged);
  const diverged = (hasAnswer ? branches : []).flatMap((branch) => {
    const runs = [branch, ...branch.stages];
    return namesOf(branch).filter((_, at) => runs.at(at)?.diverged);
  });
  const unfinished = goals.filter((name) => !isDone(jobs.get(name)) && !diverged.includes(name));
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
        ? own.map((branch) => [segmentFolder(folder, record, trunk, branch), branch.branch])
        : trunkJobFolders(folder, trunk).map((job) => [job, null]),
    );
    const jobs = [...ends].flatMap(([job, until]) => {
      const view = jobView(job, entryAt);
      return view ? { ...view, until } : [];
    });
    return { ...trunk, jobs };
  });
  const branches = grouped.flatMap(([, own], index) =>
    own.map((branch) => branchRow(folder, record, trunks[index], branch, entryAt)),
  );
  const jobs = allJobs({ trunks, branches });
  const { state, unfinished, leftOut } = progressOf(record, trunks, branches);
  const stopping = isActive(state) && jobs.every((job) => job.stopping || !isActive(job.state));
  const secondsLeft = isActive(state) && !stopping && !record.remote ? timeLeft(trunks, branches) : null;
  const predictions = readPredictions(folder);
  const request = currentRequest(withoutProposed(record, predictions.made), branches);
  const progress = { state, stopping, secondsLeft, unfinished, leftOut };
  return { id, folder, record, trunks, branches, ...progress, request, predictions };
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
