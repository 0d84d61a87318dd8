/**
 * The jobs of a sweep with Anneal's trainer. A trunk is a chain of segments, each ending at a branch point, so every
 * job needs only the one before it. A later budget's segment starts from the nearest point below its own: that extends
 * the trunk or replays part of it, and since a step depends only on its number, both give the same weights.
 */
import fs from 'node:fs';
import path from 'node:path';
import { engineProcess } from '../engines/registry.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { linkOrCopy, listFolder } from '../system/files.ts';
import { serverWorker } from '../train/on-server.ts';
import { pointedCheckpoint } from '../train/run/checkpoints.ts';
import {
  copiedCheckpointFiles,
  parseTask,
  RUN_OUTPUTS,
  runFiles,
  TRAIN_KIND,
  type TrainTask,
} from '../train/run/files.ts';
import { trainArguments } from '../train/settings/command-line.ts';
import { toSteps } from '../train/settings/schedule.ts';
import { branchesByTrunk, runSettings } from './design/design.ts';
import { UNIT_ABBREVIATIONS } from './design/names.ts';
import type { Branch, Trunk } from './design/schema.ts';
import { describeMissingCheckpoints } from './external/task.ts';
import {
  isJobActive,
  isJobDone,
  jobStateIn,
  relativeFolder,
  type GraphInput,
  type SweepJob,
  type TrunkGraph,
} from './graph.ts';
import { launchSpecFor } from './on-servers.ts';
import {
  branchFolder,
  initFolder,
  sourcesFile,
  sweepFiles,
  type BuiltInTrainer,
  type SweepRecord,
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
  return path.join(sweepFiles(folder).trunks, `${branch.trunk}_to_${UNIT_ABBREVIATIONS[unit]}${at}`);
}

const holdsCheckpoint = (segment: string) =>
  isJobDone(segment) && fs.existsSync(pointedCheckpoint(segment, 'latest') ?? '');

/** Resuming would repeat the same steps. */
const hasDiverged = (job: string) => jobStateIn(job)?.problem?.code === 'diverged';

/** A later job takes the tokens that an earlier one counted, so text that has changed since cannot slip in. */
function pinnedCorpus({ folder, record }: GraphInput, seed: number): string | undefined {
  const trunks = record.trunks.filter((trunk) => trunk.seed === seed);
  return branchesByTrunk(trunks, record.branches)
    .flatMap(([, branches]) => branches)
    .map((branch) => runFiles(segmentFolder(folder, record, branch)).corpus)
    .find((file) => fs.existsSync(file));
}

/** A part of the single run that `branch` equals. It starts where `parent` leaves the trunk, or at the beginning. */
type Stage = { stage: SweepJob['stage']; branch: Branch; parent?: Branch };

function stageJob(
  order: GraphInput,
  own: BuiltInTrainer,
  trunk: Trunk,
  { stage, branch, parent }: Stage,
): SweepJob {
  const { folder: sweep, record } = order;
  const folder = stage === 'decay' ? branchFolder(sweep, branch) : segmentFolder(sweep, record, branch);
  const after = parent
    ? { folder: relativeFolder(folder, segmentFolder(sweep, record, parent)), at: parent.branch }
    : null;
  const model = trunk.model as NonNullable<Trunk['model']>;
  const { layout } = model;
  const settings = runSettings(record.settings, trunk, branch);
  const phase = stage === 'trunk' ? 'stable' : 'decay';
  const task: TrainTask = { ...own, settings, layout, part: { phase, after } };
  return {
    kind: TRAIN_KIND,
    name: path.basename(folder),
    folder,
    stage,
    task,
    needs: after ? [{ folder: after.folder, until: 'done' }] : [],
    sweep: record.id,
    outputs: RUN_OUTPUTS,
    worker:
      launchSpecFor(order, trunk, folder, serverWorker(own.engine, model)) ??
      engineProcess(own.engine, layout),
    command: trainArguments(task),
    writeInputs() {
      const files = runFiles(folder);
      linkOrCopy(sourcesFile(sweep, trunk.seed), files.sources);
      const corpus = after ? undefined : pinnedCorpus(order, trunk.seed);
      if (corpus) linkOrCopy(corpus, files.corpus);
      if (!own.initFrom) return;
      fs.mkdirSync(files.init, { recursive: true });
      const ours = copiedCheckpointFiles(initFolder(sweep));
      for (const name of listFolder(initFolder(sweep)).filter((each) => ours.includes(each)))
        linkOrCopy(path.join(initFolder(sweep), name), path.join(files.init, name));
    },
  };
}

export function builtInGraph(
  order: GraphInput,
  own: BuiltInTrainer,
  trunk: Trunk,
  wanted: Branch[],
): TrunkGraph {
  const { folder, record, only } = order;
  const segmentOf = (branch: Branch) => segmentFolder(folder, record, branch);
  const [[, all]] = branchesByTrunk([trunk], record.branches);
  const jobs: SweepJob[] = [];
  const planned = new Set<string>();
  const diverged: string[] = [];

  /** Adds the segments that take the trunk to this branch's point. False if it can never get there. */
  function reach(branch: Branch): boolean {
    const segment = segmentOf(branch);
    if (planned.has(segment) || holdsCheckpoint(segment)) return true;
    if (hasDiverged(segment)) {
      diverged.push(segment);
      return false;
    }
    const replaces = isJobDone(segment);
    const earlier = all.filter((each) => pointOf(record, each).at < pointOf(record, branch).at);
    let parent = earlier.findLast((each) => planned.has(segmentOf(each)) || hasJob(segmentOf(each)));
    if (hasJob(segment) && !replaces) {
      const needed = parseTask(segment).part?.after;
      parent = earlier.find((each) => needed && segmentOf(each) === path.resolve(segment, needed.folder));
    }
    if (parent && !reach(parent)) return false;
    jobs.push({ ...stageJob(order, own, trunk, { stage: 'trunk', branch, parent }), replaces });
    planned.add(segment);
    return true;
  }

  const open = wanted.filter((branch) => !isJobDone(branchFolder(folder, branch)));
  for (const branch of only === 'trunk' ? wanted : open) {
    const reached = only === 'decay' || reach(branch);
    if (reached && only !== 'trunk' && !hasDiverged(branchFolder(folder, branch)))
      jobs.push(stageJob(order, own, trunk, { stage: 'decay', branch, parent: branch }));
  }

  const isAvailable = (branch: Branch) =>
    holdsCheckpoint(segmentOf(branch)) || isJobActive(segmentOf(branch));
  const absent = only === 'decay' ? open.filter((branch) => !isAvailable(branch)) : [];
  if (absent.length === 0) return { jobs, diverged };
  const nameOf = ({ unit, at }: ReturnType<typeof pointOf>) => `${unit.slice(0, -1)} ${at}`;
  const names = (branches: Branch[]) => [
    ...new Set(branches.map((branch) => nameOf(pointOf(record, branch)))),
  ];
  const lacking = names(absent).map((point) => `at ${point}`);
  const present = names(all.filter(isAvailable));
  return { jobs, missing: describeMissingCheckpoints(`The trunk ${trunk.name}`, lacking, present) };
}
