/**
 * A sweep with someone else's trainer. One job trains a trunk to all its branch points, since a stranger's trainer
 * may not stop and go on exactly. Its branches wait for its end, or on a server with several GPUs for their own
 * checkpoint, and then run if that is there.
 */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { hasJob, readSpec, type Need } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { listFolder } from '../../system/files.ts';
import { nodeExecutable } from '../../system/paths.ts';
import { byTrunk } from '../design/design.ts';
import { UNIT_MARKS } from '../design/names.ts';
import { relativeFolder, stateIn, type Graph, type Order, type SweepJob } from '../graph.ts';
import { ticketFor } from '../on-servers.ts';
import {
  branchFolder,
  environmentFile,
  sweepFiles,
  type Branch,
  type SweepRecord,
  type Trunk,
} from '../record.ts';
import { ENVIRONMENT_VARIABLE } from './environment.ts';
import { savedMarker, type Saved } from './saved.ts';
import { COMMAND_KIND, parseCommandTask, resolveTask, RESULT_FILE, type CommandTask } from './task.ts';
import type { CommandTrainer } from './trainer.ts';
import { branchValues, runValues } from './values.ts';

/** In the order of their last branch points. */
export function trunkJobFolders(sweep: string, trunk: Trunk): string[] {
  const { trunks } = sweepFiles(sweep);
  return listFolder(trunks)
    .filter((name) => name.startsWith(`${trunk.name}_to_`))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((name) => path.join(trunks, name))
    .filter(hasJob);
}

const isUnderWay = (folder: string) => isActive(stateIn(folder)?.state ?? 'stopped');

const PLAIN_NODE = { worker: { runtime: null, environment: {}, cores: null, milestone: null } };

/** A task that stands for the trunk as a whole. */
export function trunkTask(
  { settings }: SweepRecord,
  trainer: CommandTrainer,
  trunk: Trunk,
  points: number[],
): CommandTask {
  const values = runValues(trainer, settings, trunk);
  return { phase: 'trunk', trainer, values, points, trunkOut: `../../trunks/${trunk.name}` };
}

function commandJob(
  order: Order,
  trunk: Trunk,
  folder: string,
  task: CommandTask,
  after: string[],
): SweepJob {
  const { record } = order;
  const marker = task.phase === 'decay' ? savedMarker(task.points[0]) : undefined;
  const needs = after.map((other): Need => ({
    folder: relativeFolder(folder, other),
    until: 'ended',
    marker,
  }));
  const here = {
    node: nodeExecutable(),
    environment: { [ENVIRONMENT_VARIABLE]: environmentFile(record.id) },
  };
  // A job's spec never changes, so a mended command takes a new job. What the old one wrote to {out} stays.
  const spec = hasJob(folder) && !isUnderWay(folder) ? readSpec(folder) : null;
  const serves =
    isDeepStrictEqual(spec?.task, JSON.parse(JSON.stringify(task))) &&
    needs.every((need) => spec?.needs?.some((earlier) => earlier.folder === need.folder));
  return {
    kind: COMMAND_KIND,
    name: path.basename(folder),
    folder,
    task,
    needs,
    sweep: record.id,
    outputs: [RESULT_FILE],
    worker: ticketFor(order, trunk, folder, PLAIN_NODE) ?? here,
    command: resolveTask(folder, task).argv,
    replaces: spec !== null && !serves,
    furnish() {},
  };
}

function trunkGraph(order: Order, trainer: CommandTrainer, trunk: Trunk, wanted: Branch[]): Graph {
  const { folder: sweep, record, only } = order;
  const { trunks } = sweepFiles(sweep);
  const run = runValues(trainer, record.settings, trunk);

  const open = wanted.filter(
    (branch) => only === 'trunk' || stateIn(branchFolder(sweep, branch))?.state !== 'done',
  );
  if (open.length === 0) return { jobs: [], missing: [] };

  const taskFor = (points: number[]) => trunkTask(record, trainer, trunk, points);
  function lookFor(points: number[]): Saved {
    const told = order.saved?.get(trunk.name);
    if (!told) return resolveTask(path.join(trunks, trunk.name), taskFor(points));
    return { ...told, absent: told.absent.filter((point) => points.includes(point)) };
  }
  const underWay = trunkJobFolders(sweep, trunk).filter(isUnderWay);
  const promised = underWay.flatMap((job) => parseCommandTask(job).points);
  const points = [...new Set(open.map(({ branch }) => branch))];
  const absent = lookFor(points).absent.filter((point) => !promised.includes(point));
  const canTrain = trainer.trunk && only !== 'decay';

  // They are queued already, unless that was in another workspace.
  const jobs = underWay.map((job) => commandJob(order, trunk, job, parseCommandTask(job), []));
  if (absent.length > 0 && canTrain) {
    const name = `${trunk.name}_to_${UNIT_MARKS[record.settings.unit]}${Math.max(...absent)}`;
    // A job of that name that is done has lost its checkpoints since, and cannot be run again.
    let folder = path.join(trunks, name);
    for (let copy = 2; stateIn(folder)?.state === 'done'; copy++)
      folder = path.join(trunks, `${name}_${copy}`);
    const earlier = hasJob(folder) ? parseCommandTask(folder).points : [];
    jobs.push(
      commandJob(
        order,
        trunk,
        folder,
        taskFor(absent.every((point) => earlier.includes(point)) ? earlier : absent),
        underWay,
      ),
    );
  }
  const makers = jobs.map(({ folder, task }) => ({ folder, points: (task as CommandTask).points }));
  for (const branch of only === 'trunk' ? [] : open) {
    const task: CommandTask = {
      ...taskFor([branch.branch]),
      phase: 'decay',
      values: branchValues(run, branch),
    };
    const after = makers.filter((maker) => maker.points.includes(branch.branch)).map((maker) => maker.folder);
    jobs.push(commandJob(order, trunk, branchFolder(sweep, branch), task, after));
  }
  return { jobs, missing: absent.length > 0 && !canTrain ? [lookFor(absent).missing] : [] };
}

export function commandGraph(order: Order, trainer: CommandTrainer): Graph {
  const graphs = byTrunk(order.record.trunks, order.wanted).map(([trunk, wanted]) =>
    trunkGraph(order, trainer, trunk, wanted),
  );
  return { jobs: graphs.flatMap(({ jobs }) => jobs), missing: graphs.flatMap(({ missing }) => missing) };
}
