/** Turns a checked request into a queued job, and queues a stopped run again. */
import path from 'node:path';
import type { Hardware } from '../engines/choose-layout.ts';
import { engineProcess } from '../engines/registry.ts';
import type { InstallOptions, InstallProgress } from '../engines/runtime/install.ts';
import { ensureRuntime, forecastEngine, selectEngine } from '../engines/select.ts';
import { writeRecord } from '../formats/json-file.ts';
import { resumeJob, submitJob } from '../jobs/control.ts';
import type { NewJob } from '../jobs/store/create.ts';
import { hasJob, readSpec } from '../jobs/store/folder.ts';
import { newId } from '../jobs/store/folder-registry.ts';
import type { JobEntry } from '../jobs/store/registry.ts';
import { attemptState } from '../jobs/store/state.ts';
import { resumeOnServer } from '../launch/command-job.ts';
import type { RemoteEvent } from '../launch/contract.ts';
import { candidatesFor, checkStaysHere, eligible, type Candidates } from '../launch/placement/candidates.ts';
import { choose, serversOf, type RemoteOptions, type Room } from '../launch/placement/choose.ts';
import { requireConsent } from '../launch/placement/consent.ts';
import { sessionName, type Ticket } from '../launch/spec/launch-spec.ts';
import { isRemote } from '../launch/spec/where-flags.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { cpuModel } from '../system/processes.ts';
import { gpuNeedsOf, hardwareIn, serverEngine, serverForecast, serverWorker } from './on-server.ts';
import type { RunPlan } from './plan.ts';
import { remoteText } from './remote-text.ts';
import { copyCheckpoint } from './run/checkpoints.ts';
import {
  parseTask,
  RUN_OUTPUTS,
  runFiles,
  SOURCES_FORMAT,
  TRAIN_KIND,
  type RunSources,
  type TrainTask,
} from './run/files.ts';
import type { RunRequest } from './settings/schema.ts';
import { withDefaults } from './settings/settings.ts';
import type { TextFacts } from './text-facts.ts';

type Planned = { plan: RunPlan; sources: RunSources };

/** `planRun`, in a process that may compute. */
export type Planner = (hardware: Hardware, text?: TextFacts) => Promise<Planned>;

/** What starting may do on the way: install a runtime, and log in to servers. */
export type StartEvent = InstallProgress | RemoteEvent;
export interface StartOptions extends RemoteOptions {
  emit: (event: StartEvent) => void;
}

type Machine = Pick<TrainTask, 'engine' | 'cpu' | 'notes'>;

function nameOf({ name, out, data }: RunRequest): string {
  return name?.trim() || (out ? path.basename(out) : path.parse(data[0]).name);
}

function runJob(request: RunRequest, { plan, sources }: Planned, machine: Machine): Omit<NewJob, 'worker'> {
  const { settings, layout, initFolder } = plan;
  const { data, field, encoding } = request;
  const where = isRemote(request.where) ? request.where : undefined;
  const start = { initFrom: initFolder ?? undefined, startStep: plan.schedule.startStep };
  const notes = [...machine.notes, ...plan.advice];
  const task: TrainTask = { data, field, encoding, settings, ...start, ...machine, layout, notes, where };
  return {
    kind: TRAIN_KIND,
    name: nameOf(request),
    task,
    folder: request.out,
    outputs: RUN_OUTPUTS,
    async furnish(folder) {
      writeRecord(runFiles(folder).sources, SOURCES_FORMAT, sources);
      if (initFolder) await copyCheckpoint(initFolder, runFiles(folder).init);
    },
  };
}

/** What a run would be, found without installing a runtime or looking at a GPU on a server. */
export async function forecastRun(request: RunRequest, planOn: Planner, options: RemoteOptions) {
  const { where } = request;
  const wanted = withDefaults(request.settings);
  if (where?.dir !== undefined || where?.sync !== undefined)
    throw refusal(
      'bad-gpu-choice',
      '{setting:dir} and {setting:sync} are for commands of your own.',
      'Leave them out.',
    );
  checkStaysHere(where);
  const candidates = isRemote(where) ? candidatesFor(where) : null;
  const forecast = candidates ? serverForecast(wanted) : await forecastEngine(wanted);
  const isThere = candidates && !candidates.terms.upload;
  const text = isThere ? await remoteText(request, eligible(candidates), options) : undefined;
  return { ...(await planOn(forecast.hardware, text)), forecast, candidates };
}

async function startOnServer(
  request: RunRequest,
  planOn: Planner,
  candidates: Candidates,
  options: StartOptions,
) {
  const wanted = withDefaults(request.settings);
  const { upload } = candidates.terms;
  if (upload) requireConsent(request.data, eligible(candidates), request.where?.upload);
  let planned!: Planned;
  async function fit(room: Room): Promise<number> {
    const text = upload ? undefined : await remoteText(request, [room.server], options);
    planned = await planOn(hardwareIn(room, wanted), text);
    return planned.plan.memoryBytes;
  }
  const choice = await choose(candidates, { gpu: gpuNeedsOf(wanted), fit }, options);
  if (options.signal.aborted) throw cancellation();

  const id = newId();
  const engine = serverEngine(wanted);
  const remote: Ticket = {
    ...candidates.terms,
    downloadMicromamba: options.downloadMicromamba,
    // The list of its files is that one server's.
    servers: upload ? serversOf(choice) : [choice.room.server],
    needs: choice.needs,
    path: `jobs/${id}`,
    session: sessionName(`${nameOf(request).slice(0, 30)}-${id}`),
    unique: false,
    payload: serverWorker(engine, planned.plan.layout),
  };
  return submitJob({ ...runJob(request, planned, { engine, cpu: '', notes: [] }), worker: { remote } }, id);
}

export async function startRun(
  request: RunRequest,
  planOn: Planner,
  options: StartOptions,
): Promise<JobEntry> {
  // Bad input is refused before anything is installed.
  const { forecast, candidates, ...first } = await forecastRun(request, planOn, options);
  if (candidates) return startOnServer(request, planOn, candidates, options);
  const { choice, hardware, notes } = await selectEngine(withDefaults(request.settings), forecast, options);
  const asForecast =
    hardware.engine === forecast.hardware.engine && hardware.device === forecast.hardware.device;
  const planned = asForecast ? first : await planOn(hardware);
  if (options.signal.aborted) throw cancellation();
  const job = runJob(request, planned, { engine: choice, cpu: cpuModel(), notes });
  return submitJob({ ...job, worker: engineProcess(choice, planned.plan.layout) });
}

export async function resumeRun(folder: string, install: InstallOptions): Promise<JobEntry> {
  if (!hasJob(folder)) {
    throw refusal(
      'not-a-run',
      `${folder} is not a run's folder.`,
      'Give {setting:resume} the folder that holds job.json. `anneal jobs` lists runs.',
    );
  }
  const { state, problem, remote } = attemptState(folder);
  if (problem?.code === 'diverged') {
    throw refusal('diverged', `${problem.message} Resuming would repeat the same steps.`, problem.hint);
  }
  if (remote && readSpec(folder).sweep === undefined) return resumeOnServer(folder);
  if (remote) throw refusal('not-a-run', `${folder} is part of a sweep on a server.`, 'Resume the sweep.');
  const { engine, layout } = parseTask(folder);
  if (state !== 'done') await ensureRuntime(engine, install);
  return resumeJob(folder, engineProcess(engine, layout));
}
