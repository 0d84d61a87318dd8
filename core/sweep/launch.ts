/** Turns a planned request into queued jobs. Asking again is always safe: it queues only what is still to do. */
import fs from 'node:fs';
import path from 'node:path';
import type { Hardware } from '../engines/choose-layout.ts';
import { PORTABLE } from '../engines/interface/choice.ts';
import { ensureRuntime, forecastEngine, selectEngine, type EngineForecast } from '../engines/select.ts';
import { writeRecord } from '../formats/json-file.ts';
import { deleteJob, queueGraph } from '../jobs/control.ts';
import { newId, type Entry } from '../jobs/store/folder-registry.ts';
import { jobRegistry } from '../jobs/store/registry.ts';
import { eligible, type Candidates } from '../launch/placement/candidates.ts';
import { choose, type Choice, type RemoteOptions, type Room } from '../launch/placement/choose.ts';
import { requireConsent } from '../launch/placement/consent.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { cpuModel } from '../system/processes.ts';
import { gpuNeedsOf, hardwareIn, serverEngine, serverForecast } from '../train/on-server.ts';
import { copyCheckpoint } from '../train/run/checkpoints.ts';
import { SOURCES_FORMAT } from '../train/run/files.ts';
import type { StartOptions } from '../train/submit.ts';
import type { TextFacts } from '../train/text-facts.ts';
import type { SweepRequest } from './design/request.ts';
import { commandGraph } from './external/command-graph.ts';
import { saveEnvironment } from './external/environment.ts';
import { askSaved, assumeSaved } from './external/saved-there.ts';
import type { CommandTrainer } from './external/trainer.ts';
import { missingCheckpoints, type Graph, type Order } from './graph.ts';
import { engineWanted, inServerFolder, sweepCandidates, sweepText, withServers } from './on-servers.ts';
import { ownGraph } from './own-graph.ts';
import type { SweepPlan } from './plan.ts';
import {
  environmentFile,
  hasSweep,
  initFolder,
  readSweep,
  sourcesFile,
  sweepFiles,
  sweepRegistry,
  writeSweep,
  type OwnTrainer,
  type SweepRecord,
} from './record.ts';

/** `planSweep`, in a process that may compute. */
export type SweepPlanner = (
  request: SweepRequest,
  hardware: Hardware,
  text?: TextFacts,
) => Promise<SweepPlan>;

type Machine = Pick<OwnTrainer, 'engine' | 'cpu' | 'notes'>;

export interface DryRun {
  plan: Omit<SweepPlan, 'sources'>;
  forecast: EngineForecast;
  /** The jobs that would be queued, in order. */
  jobs: { name: string; after: string[]; command: string[] }[];
  /** Why the sweep could not start now, though its request is sound. */
  obstacle: { message: string; hint: string } | null;
}

export interface StartedSweep extends Entry {
  /** The branches that the request was for. */
  tags: string[];
  queued: number;
  notes: string[];
}

/** What planning takes, wherever the sweep runs. */
async function prepare(given: SweepRequest, planner: SweepPlanner, options: RemoteOptions) {
  const existing = given.out && hasSweep(given.out) ? readSweep(given.out) : null;
  const candidates = sweepCandidates(given, existing);
  const request = inServerFolder(given, candidates);
  const wanted = engineWanted(request, existing);
  const forecast = candidates ? serverForecast(wanted) : await forecastEngine(wanted);
  const text = await sweepText(request, existing, candidates, options);
  const planOn = (hardware: Hardware) => planner(request, hardware, text);
  return { request, candidates, wanted, forecast, planOn, plan: await planOn(forecast.hardware) };
}
type Prepared = Awaited<ReturnType<typeof prepare>>;

function recordOf(request: SweepRequest, plan: SweepPlan, id: string, machine: Machine): SweepRecord {
  const { existing, settings, trunks, branches, trainer } = plan;
  const fallback = request.out ? path.basename(request.out) : path.parse(request.data.at(0) ?? 'sweep').name;
  return {
    id: existing?.id ?? id,
    name: request.name?.trim() || existing?.name || fallback,
    createdAt: existing?.createdAt ?? new Date().toISOString(),
    settings,
    trainer: 'own' in trainer ? { own: { ...machine, ...trainer.own } } : trainer,
    trunks,
    branches,
    remote: existing?.remote,
  };
}

async function graphOf(
  folder: string,
  record: SweepRecord,
  { wanted }: SweepPlan,
  { only }: SweepRequest,
  findSaved: (order: Order, trainer: CommandTrainer) => Order['saved'] | Promise<Order['saved']>,
): Promise<Graph> {
  const order = { folder, record, wanted, only };
  if ('own' in record.trainer) return ownGraph(order, record.trainer.own);
  const { command } = record.trainer;
  return commandGraph({ ...order, saved: record.remote && (await findSaved(order, command)) }, command);
}

function obstacleTo({ missing }: Graph, { trainer }: SweepRecord) {
  if (missing.length === 0) return null;
  const remedy =
    'own' in trainer || trainer.command.trunk
      ? 'Leave {setting:decayOnly} out to train up to them'
      : 'Train the trunk so that it saves them';
  return missingCheckpoints(
    missing,
    `${remedy}, or choose {setting:budgets}, {setting:decayRatio} and {setting:minDecay} that branch where it has saved.`,
  );
}

async function rehearse(
  { request, candidates, forecast, plan }: Prepared,
  options: RemoteOptions,
): Promise<DryRun> {
  const bare = recordOf(request, plan, 'new', { engine: PORTABLE, cpu: '', notes: [] });
  const record = candidates ? withServers(bare, candidates, null, options) : bare;
  const graph = await graphOf(
    request.out ?? sweepRegistry.home(record.id),
    record,
    plan,
    request,
    assumeSaved,
  );
  const obstacle = obstacleTo(graph, record);
  return {
    plan: { ...plan, sources: undefined } as DryRun['plan'],
    forecast,
    jobs: graph.jobs.map(({ name, needs = [], command }) => ({
      name,
      after: needs.map((need) => path.basename(need.folder)),
      command,
    })),
    obstacle: obstacle && { message: obstacle.message, hint: obstacle.hint },
  };
}

export async function dryRun(
  request: SweepRequest,
  planner: SweepPlanner,
  options: RemoteOptions,
): Promise<DryRun> {
  return rehearse(await prepare(request, planner, options), options);
}

/**
 * The record is what makes the folder a sweep, so it comes first. A kill right after it leaves inputs missing,
 * and the next plan notices.
 */
async function store(folder: string, record: SweepRecord, { sources }: SweepPlan): Promise<void> {
  writeSweep(folder, record);
  if (!('own' in record.trainer)) return;
  fs.mkdirSync(sweepFiles(folder).inputs, { recursive: true });
  for (const [seed, files] of sources) writeRecord(sourcesFile(folder, seed), SOURCES_FORMAT, files);
  const { initFrom } = record.trainer.own;
  if (initFrom && !fs.existsSync(initFolder(folder))) await copyCheckpoint(initFrom, initFolder(folder));
}

interface Placing {
  machine: Machine;
  hardware: Hardware;
  /** Null unless there are new trunks to give a server. */
  choice: Choice | null;
}

async function placeHere({ plan, forecast }: Prepared, options: StartOptions): Promise<Placing> {
  const { existing, trainer, settings } = plan;
  const machine: Machine = { engine: PORTABLE, cpu: cpuModel(), notes: [] };
  if (existing && 'own' in existing.trainer) await ensureRuntime(existing.trainer.own.engine, options);
  if (existing || 'command' in trainer) return { machine, hardware: forecast.hardware, choice: null };
  const { choice: engine, notes, hardware } = await selectEngine(settings, forecast, options);
  return { machine: { ...machine, engine, notes }, hardware, choice: null };
}

async function placeOnServers(
  prepared: Prepared,
  candidates: Candidates,
  options: StartOptions,
): Promise<Placing> {
  const { request, plan, wanted, forecast, planOn } = prepared;
  const { trainer, existing } = plan;
  const { terms } = candidates;
  const machine: Machine = { engine: PORTABLE, cpu: '', notes: [] };
  if ('own' in trainer && (terms.dir ?? terms.sync) !== null)
    throw refusal(
      'bad-gpu-choice',
      '{setting:dir} and {setting:sync} are for commands of your own.',
      'Leave them out.',
    );
  if (plan.trunks.every(({ server }) => server !== undefined))
    return { machine, hardware: forecast.hardware, choice: null };

  const patient = { ...candidates, terms: { ...terms, wait: true } };
  if ('command' in trainer) {
    const onCpu = existing?.remote ? !existing.remote.needs : request.settings.device === 'cpu';
    return {
      machine,
      hardware: forecast.hardware,
      choice: await choose(patient, { gpu: onCpu ? null : {} }, options),
    };
  }
  if (terms.upload) requireConsent(trainer.own.data, eligible(candidates), request.where?.upload);
  const fit = async (room: Room) => (await planOn(hardwareIn(room, wanted))).preview?.memoryBytes ?? 0;
  const choice = await choose(patient, { gpu: gpuNeedsOf(wanted), fit }, options);
  return {
    machine: { ...machine, engine: serverEngine(wanted) },
    hardware: hardwareIn(choice.room, wanted),
    choice,
  };
}

/** With `adoptEnvironment`, another trainer gets this process's environment, even if the sweep has one stored. */
export async function startSweep(
  given: SweepRequest,
  planner: SweepPlanner,
  options: StartOptions & { adoptEnvironment: boolean },
): Promise<StartedSweep> {
  // Bad input is refused before anything is installed or written.
  const prepared = await prepare(given, planner, options);
  const { request, candidates, planOn } = prepared;
  const { obstacle } = await rehearse(prepared, options);
  if (obstacle) throw refusal('no-branch-checkpoint', obstacle.message, obstacle.hint);
  const { machine, hardware, choice } = await (candidates
    ? placeOnServers(prepared, candidates, options)
    : placeHere(prepared, options));
  if (options.signal.aborted) throw cancellation();

  const id = newId();
  const folder = request.out ?? sweepRegistry.home(id);
  return withLock(sweepFiles(folder).lock, async () => {
    // Again, since another host may have added to the sweep meanwhile.
    const plan = await planOn(hardware);
    const bare = recordOf(request, plan, id, machine);
    const record = candidates ? withServers(bare, candidates, choice, options) : bare;
    const graph = await graphOf(folder, record, plan, request, (order, trainer) =>
      askSaved(order, trainer, options),
    );
    const late = obstacleTo(graph, record);
    if (late) throw late;
    await store(folder, record, plan);
    const [entry] = await sweepRegistry.register([folder]);
    if (
      'command' in record.trainer &&
      !record.remote &&
      (options.adoptEnvironment || !fs.existsSync(environmentFile(record.id)))
    )
      saveEnvironment(environmentFile(record.id));
    const outdated = graph.jobs.filter(({ replaces }) => replaces);
    const entries = await jobRegistry.register(outdated.map((job) => job.folder));
    for (const [index, job] of outdated.entries()) await deleteJob(entries[index], job.outputs);
    await queueGraph(graph.jobs);
    const tags = plan.wanted.map(({ tag }) => tag);
    return { ...entry, tags, queued: graph.jobs.length, notes: [...machine.notes, ...plan.notes] };
  });
}
