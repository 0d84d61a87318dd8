/**
 * The jobs of a sweep with Anneal's trainer. A trunk is a chain of segments, each ending at a branch point, so every
 * job needs only the one before it. A later budget's segment starts from the nearest point below its own: that extends
 * the trunk or replays part of it, and since a step depends only on its number, both give the same weights.
 */
import fs from 'node:fs';
import path from 'node:path';
import { hasJob } from '../jobs/store/folder.ts';
import { refusal } from '../system/errors.ts';
import { pointedCheckpoint } from '../train/run/checkpoints.ts';
import { parseTask, type TrainTask } from '../train/run/files.ts';
import { textOf } from '../train/settings/schema.ts';
import { builtInJobs, pointOf, type BuiltInJob } from './built-in-jobs.ts';
import { fingerprint } from './design/changes.ts';
import { branchesByTrunk } from './design/design.ts';
import type { Branch, Trunk } from './design/schema.ts';
import { describeMissingCheckpoints } from './external/task.ts';
import {
  isJobActive,
  isJobDone,
  jobStateIn,
  type GraphInput,
  type SweepJob,
  type TrunkGraph,
} from './graph.ts';
import { branchFolder, type BuiltInTrainer } from './record.ts';

const holdsCheckpoint = (segment: string) =>
  isJobDone(segment) && fs.existsSync(pointedCheckpoint(segment, 'latest') ?? '');

/** Resuming would repeat the same steps. */
const hasDiverged = (job: string) => jobStateIn(job)?.problem?.code === 'diverged';

/** A later request may change these for the whole sweep. */
const UNFELT = ['evalInterval', 'saveInterval', 'keep', 'engine', 'device'];

/** What the weights of a stage depend on, of all that its description says. */
function trainingOf(task: TrainTask): string {
  const settings = Object.entries(task.settings).filter(([name]) => !UNFELT.includes(name));
  return fingerprint([settings, textOf(task), task.part]);
}

/** Whether the job in its folder was made for a stage or for tasks that have been edited since. */
function isOutdated({ folder, name, stage, task }: BuiltInJob): boolean {
  if (!hasJob(folder)) return false;
  if (stage === 'scoring') return !isJobActive(folder) && !hasAllTasks(folder, task);
  if (stage !== 'stage' || trainingOf(parseTask(folder)) === trainingOf(task)) return false;
  if (!isJobDone(folder) && !isJobActive(folder)) return true;
  throw refusal(
    'sweep-mismatch',
    `${name} has trained with other settings than its stage has now, or after another stage.`,
    'Give the stage another name to train it anew, or choose another {setting:out} for a new sweep.',
  );
}

function hasAllTasks(folder: string, { tasks = [] }: TrainTask): boolean {
  return tasks.every((digest) => parseTask(folder).tasks?.includes(digest));
}

export function builtInGraph(
  order: GraphInput,
  own: BuiltInTrainer,
  trunk: Trunk,
  wanted: Branch[],
): TrunkGraph {
  const { folder, record, only } = order;
  const make = builtInJobs(order, own, trunk);
  const { segmentOf } = make;
  const pointAt = (branch: Branch) => pointOf(record, trunk, branch);
  const [[, all]] = branchesByTrunk([trunk], record.branches);
  const jobs: SweepJob[] = [];
  const planned = new Set<string>();
  const diverged: string[] = [];

  /** Adds the segments that take the trunk to this branch's point. False if it can never get there. */
  function reach(branch: Branch): boolean {
    const segment = segmentOf(branch);
    if (record.isAllDecay || planned.has(segment) || holdsCheckpoint(segment)) return true;
    if (hasDiverged(segment)) {
      diverged.push(segment);
      return false;
    }
    const replaces = isJobDone(segment);
    const earlier = all.filter((each) => pointAt(each).at < pointAt(branch).at);
    let parent = earlier.findLast((each) => planned.has(segmentOf(each)) || hasJob(segmentOf(each)));
    if (hasJob(segment) && !replaces) {
      const needed = parseTask(segment).part?.after;
      parent = earlier.find((each) => needed && segmentOf(each) === path.resolve(segment, needed.folder));
    }
    if (parent && !reach(parent)) return false;
    jobs.push({ ...make.segment(branch, parent), replaces });
    planned.add(segment);
    return true;
  }

  /** Adds the job unless it is done, and then its scoring if it lacks tasks. False if it has diverged. */
  function add(job: BuiltInJob): boolean {
    const replaces = isOutdated(job);
    if (!replaces && hasDiverged(job.folder)) return false;
    if (replaces || !isJobDone(job.folder)) jobs.push({ ...job, replaces });
    if (!replaces && hasJob(job.folder) && job.stage !== 'scoring' && !hasAllTasks(job.folder, job.task))
      add(make.scoring(job));
    return true;
  }

  const open = wanted.filter((branch) => !isJobDone(branchFolder(folder, branch)));
  for (const branch of wanted) {
    const needsTrunk = only === 'trunk' || (only !== 'decay' && open.includes(branch));
    if ((needsTrunk && !reach(branch)) || only === 'trunk') continue;
    let last = make.decay(branch);
    for (let index = 0; add(last) && index < (record.stages?.length ?? 0); index++)
      last = make.stage(branch, index, last);
  }

  const isAvailable = (branch: Branch) =>
    record.isAllDecay || holdsCheckpoint(segmentOf(branch)) || isJobActive(segmentOf(branch));
  const absent = only === 'decay' ? open.filter((branch) => !isAvailable(branch)) : [];
  if (absent.length === 0) return { jobs, diverged };
  const nameOf = ({ unit, at }: ReturnType<typeof pointOf>) => `${unit.slice(0, -1)} ${at}`;
  const names = (branches: Branch[]) => [...new Set(branches.map((branch) => nameOf(pointAt(branch))))];
  const lacking = names(absent).map((point) => `at ${point}`);
  const present = names(all.filter(isAvailable));
  return { jobs, missing: describeMissingCheckpoints(`The trunk ${trunk.name}`, lacking, present) };
}
