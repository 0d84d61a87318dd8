/** Turns a planned request into queued jobs. Asking again is always safe: it queues only what is still to do. */
import fs from 'node:fs';
import path from 'node:path';
import { cpuChoice, engineName } from '../engine/choice.ts';
import type { InstallOptions } from '../engine/install.ts';
import type { Hardware } from '../engine/layout.ts';
import { forecastEngine, selectEngine, type EngineForecast } from '../engine/select.ts';
import { writeRecord } from '../formats/json-file.ts';
import { deleteJob, queueGraph } from '../jobs/control.ts';
import { newId, type Entry } from '../jobs/folder-registry.ts';
import { jobRegistry } from '../jobs/registry.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { withLock } from '../system/lock.ts';
import { cpuModel } from '../system/processes.ts';
import { copyCheckpoint } from '../train/checkpoint-store.ts';
import { SOURCES_FORMAT } from '../train/run-files.ts';
import { withDefaults } from '../train/settings.ts';
import { ensureRuntime } from '../train/submit.ts';
import { commandGraph } from './external/command-graph.ts';
import { saveEnvironment } from './external/environment.ts';
import { missingCheckpoints, type Graph } from './graph.ts';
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
import type { SweepRequest } from './request.ts';

/** `planSweep`, in a process that may compute. */
export type SweepPlanner = (hardware: Hardware) => Promise<SweepPlan>;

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

/** A sweep stays on the engine and the kind of device that it began on. */
function forecastFor(request: SweepRequest): Promise<EngineForecast> {
  const trainer = request.out && hasSweep(request.out) ? readSweep(request.out).trainer : null;
  if (request.trainer || (trainer && 'command' in trainer))
    return forecastEngine({ engine: 'portable', device: 'cpu' });
  if (!trainer) return forecastEngine(withDefaults(request.settings));
  const { engine } = trainer.own;
  return forecastEngine({ engine: engineName(engine), device: engine.gpu ? 'gpu' : 'cpu' });
}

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
  };
}

function graphOf(folder: string, record: SweepRecord, { wanted }: SweepPlan, { only }: SweepRequest): Graph {
  const order = { folder, record, wanted, only };
  return 'own' in record.trainer
    ? ownGraph(order, record.trainer.own)
    : commandGraph(order, record.trainer.command);
}

function obstacleTo({ missing }: Graph, { trainer }: SweepRecord) {
  if (missing.length === 0) return null;
  const remedy =
    'own' in trainer || trainer.command.trunk
      ? 'Leave --decay-only out to train up to them'
      : 'Train the trunk so that it saves them';
  return missingCheckpoints(
    missing,
    `${remedy}, or choose --budgets, --decay-ratio and --min-decay that branch where it has saved.`,
  );
}

export async function dryRun(request: SweepRequest, planOn: SweepPlanner): Promise<DryRun> {
  const forecast = await forecastFor(request);
  const plan = await planOn(forecast.hardware);
  const record = recordOf(request, plan, 'new', { engine: cpuChoice(null), cpu: '', notes: [] });
  const graph = graphOf(request.out ?? sweepRegistry.home(record.id), record, plan, request);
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

/** With `adoptEnvironment`, another trainer gets this process's environment, even if the sweep has one stored. */
export async function startSweep(
  request: SweepRequest,
  planOn: SweepPlanner,
  options: InstallOptions & { adoptEnvironment: boolean },
): Promise<StartedSweep> {
  // Bad input is refused before anything is installed or written.
  const { plan: first, forecast, obstacle } = await dryRun(request, planOn);
  if (obstacle) throw refusal('no-branch-checkpoint', obstacle.message, obstacle.hint);
  let { hardware } = forecast;
  let machine: Machine = { engine: cpuChoice(null), cpu: cpuModel(), notes: [] };
  if (first.existing && 'own' in first.existing.trainer) {
    await ensureRuntime(first.existing.trainer.own.engine, options);
  } else if ('own' in first.trainer) {
    const selected = await selectEngine(first.settings, forecast, options);
    machine = { ...machine, engine: selected.choice, notes: selected.notes };
    hardware = selected.hardware;
  }
  if (options.signal.aborted) throw cancellation();

  const id = newId();
  const folder = request.out ?? sweepRegistry.home(id);
  return withLock(sweepFiles(folder).lock, async () => {
    // Again, since another host may have added to the sweep meanwhile.
    const plan = await planOn(hardware);
    const record = recordOf(request, plan, id, machine);
    const graph = graphOf(folder, record, plan, request);
    const late = obstacleTo(graph, record);
    if (late) throw late;
    await store(folder, record, plan);
    const [entry] = await sweepRegistry.register([folder]);
    if (
      'command' in record.trainer &&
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
