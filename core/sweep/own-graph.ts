/**
 * A sweep with Anneal's trainer. A trunk is a chain of jobs, each ending at a branch point, so every job needs
 * only the one before it. A later budget's job starts from the nearest point below its own: that extends the
 * trunk or replays a stretch of it, and since a step depends only on its number, both give the same weights.
 */
import fs from 'node:fs';
import path from 'node:path';
import { engineProcess } from '../engines/registry.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { isActive } from '../jobs/store/job-state.ts';
import { linkOrCopy, listFolder } from '../system/files.ts';
import { serverWorker } from '../train/on-server.ts';
import { pointedCheckpoint } from '../train/run/checkpoints.ts';
import {
  parseTask,
  RUN_OUTPUTS,
  runFiles,
  TRAIN_KIND,
  type Part,
  type TrainTask,
} from '../train/run/files.ts';
import { trainArguments } from '../train/settings/command-line.ts';
import { toSteps } from '../train/settings/schedule.ts';
import { byTrunk, runSettings } from './design/design.ts';
import { UNIT_MARKS } from './design/names.ts';
import { relativeFolder, stateIn, type Graph, type Order, type SweepJob } from './graph.ts';
import { ticketFor } from './on-servers.ts';
import {
  branchFolder,
  initFolder,
  sourcesFile,
  sweepFiles,
  type Branch,
  type OwnTrainer,
  type SweepRecord,
  type Trunk,
} from './record.ts';

/** Budgets in tokens may fall on one step, so their trunks count in steps. */
function pointOf({ settings }: SweepRecord, { branch }: Branch): { unit: 'steps' | 'epochs'; at: number } {
  return settings.unit === 'epochs'
    ? { unit: 'epochs', at: branch }
    : { unit: 'steps', at: toSteps(branch, settings, 0) };
}

/** The job that trains the trunk up to where this branch leaves it. */
export function segmentFolder(folder: string, record: SweepRecord, branch: Branch): string {
  const { unit, at } = pointOf(record, branch);
  return path.join(sweepFiles(folder).trunks, `${branch.trunk}_to_${UNIT_MARKS[unit]}${at}`);
}

const holdsCheckpoint = (segment: string) =>
  stateIn(segment)?.state === 'done' && fs.existsSync(pointedCheckpoint(segment, 'latest') ?? '');

/** Resuming would repeat the same steps. */
const hasDiverged = (job: string) => stateIn(job)?.problem?.code === 'diverged';

/** A later job takes the tokens that an earlier one counted, so text that has changed since cannot slip in. */
function pinnedCorpus({ folder, record }: Order, seed: number): string | undefined {
  const trunks = record.trunks.filter((trunk) => trunk.seed === seed);
  return byTrunk(trunks, record.branches)
    .flatMap(([, branches]) =>
      branches.map((branch) => runFiles(segmentFolder(folder, record, branch)).corpus),
    )
    .find((file) => fs.existsSync(file));
}

function partJob(
  order: Order,
  own: OwnTrainer,
  trunk: Trunk,
  branch: Branch,
  phase: Part['phase'],
  after?: Branch,
): SweepJob {
  const { folder: sweep, record } = order;
  const folder = phase === 'decay' ? branchFolder(sweep, branch) : segmentFolder(sweep, record, branch);
  const before = after && {
    folder: relativeFolder(folder, segmentFolder(sweep, record, after)),
    at: after.branch,
  };
  const { layout } = trunk.model as NonNullable<Trunk['model']>;
  const settings = runSettings(record.settings, trunk, branch);
  const task: TrainTask = { ...own, settings, layout, part: { phase, after: before ?? null } };
  return {
    kind: TRAIN_KIND,
    name: path.basename(folder),
    folder,
    task,
    needs: before ? [{ folder: before.folder, until: 'done' }] : [],
    sweep: record.id,
    outputs: RUN_OUTPUTS,
    worker:
      ticketFor(order, trunk, folder, serverWorker(own.engine, layout)) ?? engineProcess(own.engine, layout),
    command: trainArguments(task),
    furnish() {
      const files = runFiles(folder);
      linkOrCopy(sourcesFile(sweep, trunk.seed), files.sources);
      const corpus = before ? undefined : pinnedCorpus(order, trunk.seed);
      if (corpus) linkOrCopy(corpus, files.corpus);
      if (!own.initFrom) return;
      fs.mkdirSync(files.init);
      for (const name of listFolder(initFolder(sweep)))
        linkOrCopy(path.join(initFolder(sweep), name), path.join(files.init, name));
    },
  };
}

function trunkGraph(order: Order, own: OwnTrainer, trunk: Trunk, wanted: Branch[]): Graph {
  const { folder, record, only } = order;
  const segmentOf = (branch: Branch) => segmentFolder(folder, record, branch);
  const [[, all]] = byTrunk([trunk], record.branches);
  const jobs: SweepJob[] = [];
  const coming = new Set<string>();

  /** Sees to it that the trunk reaches this branch's point. False if it never can. */
  function reach(branch: Branch): boolean {
    const segment = segmentOf(branch);
    if (coming.has(segment) || holdsCheckpoint(segment)) return true;
    if (hasDiverged(segment)) return false;
    const replaces = stateIn(segment)?.state === 'done';
    const earlier = all.filter((each) => pointOf(record, each).at < pointOf(record, branch).at);
    let after = earlier.findLast((each) => coming.has(segmentOf(each)) || hasJob(segmentOf(each)));
    if (hasJob(segment) && !replaces) {
      const needed = parseTask(segment).part?.after;
      after = earlier.find((each) => needed && segmentOf(each) === path.resolve(segment, needed.folder));
    }
    if (after && !reach(after)) return false;
    jobs.push({ ...partJob(order, own, trunk, branch, 'stable', after), replaces });
    coming.add(segment);
    return true;
  }

  const isThere = (branch: Branch) =>
    holdsCheckpoint(segmentOf(branch)) || isActive(stateIn(segmentOf(branch))?.state ?? 'stopped');
  const open = wanted.filter((branch) => stateIn(branchFolder(folder, branch))?.state !== 'done');
  for (const branch of only === 'trunk' ? wanted : open) {
    const reached = only === 'decay' || reach(branch);
    if (reached && only !== 'trunk' && !hasDiverged(branchFolder(folder, branch)))
      jobs.push(partJob(order, own, trunk, branch, 'decay', branch));
  }

  const absent = only === 'decay' ? open.filter((branch) => !isThere(branch)) : [];
  const words = (branches: Branch[]) => [
    ...new Set(
      branches.map((branch) => pointOf(record, branch)).map(({ unit, at }) => `${unit.slice(0, -1)} ${at}`),
    ),
  ];
  const lack = { where: `The trunk ${trunk.name}`, wanted: words(absent).map((point) => `at ${point}`) };
  return { jobs, missing: absent.length > 0 ? [{ ...lack, present: words(all.filter(isThere)) }] : [] };
}

export function ownGraph(order: Order, own: OwnTrainer): Graph {
  const graphs = byTrunk(order.record.trunks, order.wanted).map(([trunk, wanted]) =>
    trunkGraph(order, own, trunk, wanted),
  );
  return { jobs: graphs.flatMap(({ jobs }) => jobs), missing: graphs.flatMap(({ missing }) => missing) };
}
