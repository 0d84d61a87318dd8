/**
 * The jobs of a sweep with an external trainer. One job trains a trunk to all its branch points, since that trainer
 * may not stop and resume exactly. Its branches wait for its end, or on a server with several GPUs for their own
 * checkpoint, and then run if that is there.
 */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { bundleHash } from '../jobs/store/bundle.ts';
import { hasJob, readSpec, type JobDependency } from '../jobs/store/folder.ts';
import { listFolder } from '../system/files.ts';
import { nodeExecutable } from '../system/paths.ts';
import { UNIT_ABBREVIATIONS } from './design/names.ts';
import type { Branch, Trunk } from './design/schema.ts';
import { savedMarker, type CheckpointStatus } from './external/checkpoints.ts';
import { ENVIRONMENT_VARIABLE } from './external/environment.ts';
import {
  COMMAND_KIND,
  COMMAND_OUTPUTS,
  parseCommandTask,
  resolveTask,
  type CommandTask,
} from './external/task.ts';
import type { CommandTrainer } from './external/trainer.ts';
import {
  isJobActive,
  isJobDone,
  relativeFolder,
  type GraphInput,
  type SweepJob,
  type TrunkGraph,
} from './graph.ts';
import { launchSpecFor } from './on-servers.ts';
import { branchValues, decayTrainer, stageTrainer, stageValues, trunkValues } from './placeholders.ts';
import { branchFolder, environmentFile, stageFolder, storageId, sweepFiles } from './record.ts';

/** In the order of their last branch points. */
export function trunkJobFolders(sweep: string, trunk: Trunk): string[] {
  const { trunks } = sweepFiles(sweep);
  return listFolder(trunks)
    .filter((name) => name.startsWith(`${trunk.name}_to_`))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((name) => path.join(trunks, name))
    .filter(hasJob);
}

const PLAIN_NODE = { worker: { runtime: null, environment: {}, cores: null, milestone: null } };

export const branchPoints = (branches: Branch[]) => [...new Set(branches.map(({ branch }) => branch))];
const pointsOfJob = (folder: string) => parseCommandTask(folder).points;

export function trunkTask(
  { record }: GraphInput,
  trainer: CommandTrainer,
  trunk: Trunk,
  points: number[],
): CommandTask {
  const values = trunkValues(record, trainer, trunk);
  return { phase: 'trunk', trainer, values, points, trunkOut: `../../trunks/${trunk.name}` };
}

function commandJob(
  order: GraphInput,
  trunk: Trunk,
  folder: string,
  task: CommandTask,
  after: string[],
): SweepJob {
  const { record } = order;
  const marker = task.phase === 'decay' && !task.before ? savedMarker(task.points[0]) : undefined;
  const needs: JobDependency[] = after.map((job) => ({
    folder: relativeFolder(folder, job),
    until: task.before ? 'done' : 'ended',
    marker,
  }));
  const environment = { [ENVIRONMENT_VARIABLE]: environmentFile(storageId(record)) };
  // A job's spec never changes, so a corrected command takes a new job. What the old one wrote to {out} stays.
  const spec = hasJob(folder) && !isJobActive(folder) ? readSpec(folder) : null;
  const isCurrent =
    isDeepStrictEqual(spec?.task, JSON.parse(JSON.stringify(task))) &&
    needs.every((need) => spec?.needs?.some((earlier) => earlier.folder === need.folder));
  return {
    kind: COMMAND_KIND,
    name: path.basename(folder),
    folder,
    stage: task.before ? 'stage' : task.phase,
    task,
    needs,
    sweep: record.id,
    outputs: COMMAND_OUTPUTS,
    worker: launchSpecFor(order, trunk, folder, PLAIN_NODE) ?? { node: nodeExecutable(), environment },
    command: resolveTask(folder, task).argv,
    replaces: spec !== null && !isCurrent,
    writeInputs() {},
  };
}

function decayTask(order: GraphInput, trainer: CommandTrainer, trunk: Trunk, branch: Branch): CommandTask {
  const { record } = order;
  return {
    ...trunkTask(order, decayTrainer(record, trainer, branch), trunk, [branch.branch]),
    phase: 'decay',
    values: branchValues(record, trainer, trunk, branch),
  };
}

/** The branch's stages that are not done. */
function stageJobs(order: GraphInput, trainer: CommandTrainer, trunk: Trunk, branch: Branch): SweepJob[] {
  const decay = decayTask(order, trainer, trunk, branch);
  const jobs: SweepJob[] = [];
  let last = { folder: branchFolder(order.folder, branch), task: decay };
  for (const [index, stage] of (order.record.stages ?? []).entries()) {
    const folder = stageFolder(order.folder, branch, index, stage.name);
    const {
      trainer: { finalCheckpoint: model = '{out}' },
      values,
    } = last.task;
    const before = { folder: relativeFolder(folder, last.folder), model, values };
    const task = {
      ...decay,
      trainer: stageTrainer(trainer, stage),
      values: stageValues(order.record, trainer, trunk, branch, stage),
      before,
    };
    if (!isJobDone(folder)) jobs.push(commandJob(order, trunk, folder, task, [last.folder]));
    last = { folder, task };
  }
  return jobs;
}

/** `reported` is what the trunk's server has said of its checkpoints. A dry run asks no server. */
export function commandGraph(
  order: GraphInput,
  trainer: CommandTrainer,
  trunk: Trunk,
  wanted: Branch[],
  reported?: CheckpointStatus,
): TrunkGraph {
  const { folder: sweep, record, only } = order;
  const open = wanted.filter((branch) => only === 'trunk' || !isJobDone(branchFolder(sweep, branch)));
  const stages = only === 'trunk' ? [] : wanted.flatMap((branch) => stageJobs(order, trainer, trunk, branch));
  if (open.length === 0) return { jobs: stages };
  const { trunks } = sweepFiles(sweep);
  const existing = trunkJobFolders(sweep, trunk);
  const canTrain = trainer.trunk && only !== 'decay';
  const taskFor = (points: number[]) => trunkTask(order, trainer, trunk, points);

  function statusOf(points: number[]): CheckpointStatus {
    if (!record.remote) return resolveTask(path.join(trunks, trunk.name), taskFor(points));
    if (reported) return { ...reported, absent: reported.absent.filter((point) => points.includes(point)) };
    // What a job has trained, or no job could train, is taken to be there.
    const trained = existing.filter(isJobDone).flatMap(pointsOfJob);
    const absent = canTrain ? points.filter((point) => !trained.includes(point)) : [];
    return { absent, hasEmpty: false, missing: '' };
  }
  const active = existing.filter(isJobActive);
  const coming = active.flatMap(pointsOfJob);
  const status = statusOf(branchPoints(open));
  const absent = status.absent.filter((point) => !coming.includes(point));

  // The active jobs are queued already, unless that was in another workspace.
  const jobs = active.map((folder) => commandJob(order, trunk, folder, parseCommandTask(folder), []));
  if (absent.length > 0 && canTrain) {
    const name = `${trunk.name}_to_${UNIT_ABBREVIATIONS[record.settings.unit]}${Math.max(...absent)}`;
    // A job of that name that is done has lost its checkpoints since, and cannot be run again. One of another version
    // keeps that version's worker, which may take an empty checkpoint for a saved one.
    const isSpent = (job: string) =>
      isJobDone(job) || (status.hasEmpty && hasJob(job) && readSpec(job).bundle !== bundleHash());
    let folder = path.join(trunks, name);
    for (let copy = 2; isSpent(folder); copy++) folder = path.join(trunks, `${name}_${copy}`);
    const earlier = hasJob(folder) ? pointsOfJob(folder) : [];
    const task = taskFor(absent.every((point) => earlier.includes(point)) ? earlier : absent);
    jobs.push(commandJob(order, trunk, folder, task, active));
  }
  const decays = (only === 'trunk' ? [] : open).map((branch) => {
    const parents = jobs.filter((job) => (job.task as CommandTask).points.includes(branch.branch));
    const after = parents.map(({ folder }) => folder);
    return commandJob(
      order,
      trunk,
      branchFolder(sweep, branch),
      decayTask(order, trainer, trunk, branch),
      after,
    );
  });
  const missing = absent.length > 0 && !canTrain ? statusOf(absent).missing : undefined;
  return { jobs: [...jobs, ...decays, ...stages], missing };
}
