/** Starts a sweep, or shows what starting it would do. Asking again is always safe: only what is still to do is queued. */
import fs from 'node:fs';
import path from 'node:path';
import { PORTABLE } from '../engines/interface/choice.ts';
import type { EnginePreview } from '../engines/select.ts';
import { writeRecord } from '../formats/json-file.ts';
import { queueGraph } from '../jobs/control.ts';
import { deleteJob } from '../jobs/deletion.ts';
import { markOwner } from '../jobs/store/owner.ts';
import { newId, jobRegistry, type Entry } from '../jobs/store/registry.ts';
import type { RemoteOptions } from '../launch/client.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { copyCheckpoint } from '../train/run/checkpoints.ts';
import { SOURCES_FORMAT } from '../train/run/files.ts';
import { TASKS_FORMAT } from '../train/run/scores.ts';
import type { StartOptions } from '../train/submit.ts';
import { allocationOf } from './allocation.ts';
import { askedJobs } from './asked.ts';
import { builtInGraph } from './built-in-graph.ts';
import { commandGraph } from './command-graph.ts';
import { claimSweep } from './copies.ts';
import { branchesByTrunk } from './design/design.ts';
import type { SweepRequest } from './design/schema.ts';
import { hasVariants, planTree, type PlanTree } from './design/tree.ts';
import type { CheckpointStatus } from './external/checkpoints.ts';
import { saveEnvironment } from './external/environment.ts';
import type { GraphInput, SweepJob } from './graph.ts';
import { startOfTrunk, TASKS_INPUT } from './inputs.ts';
import { withServers } from './on-servers.ts';
import type { SweepPlan } from './plan.ts';
import {
  environmentFile,
  hasSweep,
  inputPath,
  storageId,
  sweepFiles,
  sweepRegistry,
  writeSweep,
  type SweepRecord,
} from './record.ts';
import { placeHere, placeOnServers, type Machine, type Placement } from './placement.ts';
import { prepare, type Prepared, type SweepPlanner } from './prepare.ts';
import { queryCheckpoints, rereadOnServers } from './server-queries.ts';
import { rememberTrunks } from './trainer-files.ts';

export interface DryRun {
  plan: Omit<SweepPlan, 'sources' | 'tasks'>;
  forecast: EnginePreview;
  /** The jobs that would be queued, in order. */
  jobs: (Pick<SweepJob, 'name' | 'stage' | 'command'> & { after: string[] })[];
  /** Why the sweep could not start now, though its request is valid. */
  obstacle: { message: string; hint: string } | null;
}

export interface StartedSweep extends Entry {
  /** The branches that the request was for. */
  tags: string[];
  queued: number;
  /** Of those branches, if the sweep has variants. */
  tree: PlanTree | null;
  unit: string;
  notes: string[];
}

/** The sweep with this plan added to it. A new one gets `id`. */
function graphInput(
  { request, candidates }: Prepared,
  plan: SweepPlan,
  id: string,
  placement: Placement,
  options: RemoteOptions,
): GraphInput {
  const {
    existing,
    settings,
    trunks,
    branches,
    trainer,
    wanted,
    vary,
    recipes,
    decays,
    stages,
    isAllDecay,
    tasks,
  } = plan;
  const fallback = request.out ? path.basename(request.out) : path.parse(request.data.at(0) ?? 'sweep').name;
  const machine: Machine = { engine: PORTABLE, cpu: '', notes: [], ...placement.machine };
  let record: SweepRecord = {
    id: existing?.id ?? id,
    copyId: existing?.copyId,
    name: request.name?.trim() || existing?.name || fallback,
    createdAt: existing?.createdAt ?? new Date().toISOString(),
    settings,
    trainer: 'own' in trainer ? { own: { ...machine, ...trainer.own } } : trainer,
    trunks,
    branches,
    ...{ vary, recipes, decays, stages, isAllDecay },
    tasks: tasks?.files ?? existing?.tasks,
    taskDigests: tasks?.tasks.map(({ digest }) => digest) ?? existing?.taskDigests,
    ...allocationOf(request, existing),
    remote: existing?.remote,
    file: request.file ?? existing?.file,
    asked: existing?.asked,
  };
  if (candidates) record = withServers(record, candidates, placement.choice ?? null, options);
  return { folder: request.out ?? sweepRegistry.home(id), record, wanted, only: request.only };
}

/** The jobs that are still to do, and the missing checkpoints that keep them from starting. */
function pendingJobs(order: GraphInput, reported?: Map<string, CheckpointStatus>) {
  const { trainer, trunks } = order.record;
  const graphs = branchesByTrunk(trunks, order.wanted).map(([trunk, wanted]) =>
    'own' in trainer
      ? builtInGraph(order, trainer.own, trunk, wanted)
      : commandGraph(order, trainer.command, trunk, wanted, reported?.get(trunk.name)),
  );
  const lines = graphs.flatMap(({ missing }) => missing ?? []);
  if (lines.length > 10) lines.splice(10, Infinity, `${lines.length - 10} more trunks lack some.`);
  const remedy =
    'own' in trainer || trainer.command.trunk
      ? 'Leave {setting:decayOnly} out to train up to them'
      : 'Train the trunk so that it saves them';
  const hint = `${remedy}, or choose {setting:budgets}, {setting:decayRatio} and {setting:minDecay} that branch where it has saved.`;
  const obstacle = lines.length > 0 ? { message: lines.join('\n'), hint } : null;
  const diverged = graphs.flatMap((graph) => graph.diverged ?? []);
  return { jobs: graphs.flatMap(({ jobs }) => jobs), diverged, obstacle };
}

function startableJobs(order: GraphInput, reported?: Map<string, CheckpointStatus>) {
  const { obstacle, ...pending } = pendingJobs(order, reported);
  if (obstacle) throw refusal('no-branch-checkpoint', obstacle.message, obstacle.hint);
  return pending;
}

export async function dryRun(
  request: SweepRequest,
  planner: SweepPlanner,
  options: RemoteOptions,
): Promise<DryRun> {
  const prepared = await prepare(request, planner, options);
  const { plan, forecast } = prepared;
  const { jobs, obstacle } = pendingJobs(graphInput(prepared, plan, 'new', {}, options));
  const listed = jobs.map(({ name, stage, command, needs = [] }) => {
    return { name, stage, command, after: needs.map((need) => path.basename(need.folder)) };
  });
  return {
    plan: { ...plan, sources: undefined, tasks: undefined } as DryRun['plan'],
    forecast,
    jobs: listed,
    obstacle,
  };
}

/**
 * The record is what makes the folder a sweep, so it comes first. A kill right after it leaves inputs missing,
 * and the next plan notices.
 */
async function store(folder: string, record: SweepRecord, { sources, tasks }: SweepPlan): Promise<void> {
  writeSweep(folder, record);
  if (!('own' in record.trainer)) return;
  fs.mkdirSync(sweepFiles(folder).inputs, { recursive: true });
  for (const [name, files] of sources) writeRecord(inputPath(folder, name), SOURCES_FORMAT, files);
  if (tasks) writeRecord(inputPath(folder, TASKS_INPUT), TASKS_FORMAT, { tasks: tasks.tasks });
  for (const trunk of record.trunks) {
    const start = startOfTrunk(record.trainer.own, trunk);
    if (start && !fs.existsSync(inputPath(folder, start.input)))
      await copyCheckpoint(start.from, inputPath(folder, start.input));
  }
}

/** With `adoptEnvironment`, an external trainer gets this process's environment, even if the sweep has one stored. */
export async function startSweep(
  request: SweepRequest,
  planner: SweepPlanner,
  options: StartOptions & { adoptEnvironment: boolean },
): Promise<StartedSweep> {
  const id = newId();
  const prepared = await prepare(request, planner, options);
  const { candidates, forecast, planOn } = prepared;
  // Bad input is refused before anything is installed or written.
  const draft = graphInput(prepared, prepared.plan, id, {}, options);
  startableJobs(draft);
  const placement = await (candidates
    ? placeOnServers(prepared, candidates, options)
    : placeHere(prepared, options));
  if (options.signal.aborted) throw cancellation();

  return withLock(sweepFiles(draft.folder).lock, async () => {
    if (hasSweep(draft.folder)) claimSweep(draft.folder);
    // Planned again: the hardware is now known, and another host may have added to the sweep meanwhile.
    const plan = await planOn(placement.hardware ?? forecast.hardware);
    const order = graphInput(prepared, plan, id, placement, options);
    const { folder, record } = order;
    const external = 'command' in record.trainer ? record.trainer.command : undefined;
    const reported = external && (await queryCheckpoints(order, external, options));
    const { jobs, diverged } = startableJobs(order, reported);
    if (!plan.existing) markOwner(folder);
    await store(folder, { ...record, asked: askedJobs(order, jobs, diverged, request.adds) }, plan);
    const [entry] = await sweepRegistry.register([folder]);
    const environment = environmentFile(storageId(record));
    if (external && !record.remote && (options.adoptEnvironment || !fs.existsSync(environment)))
      saveEnvironment(environment);
    const outdated = jobs.filter(({ replaces }) => replaces);
    const entries = await jobRegistry.register(outdated.map((job) => job.folder));
    for (const [index, job] of outdated.entries()) await deleteJob(entries[index], job.outputs);
    if (external) rememberTrunks(record, jobs);
    await queueGraph(jobs);
    const unread = external ? await rereadOnServers(order, external, options) : [];
    const notes = [...(placement.machine?.notes ?? []), ...plan.notes, ...unread];
    const tree = hasVariants(plan) ? planTree(plan) : null;
    return {
      ...entry,
      tags: plan.wanted.map(({ tag }) => tag),
      queued: jobs.length,
      tree,
      unit: plan.settings.unit,
      notes,
    };
  });
}
