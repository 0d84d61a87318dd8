/** Turns a checked request into a queued job, and queues a stopped run again. */
import path from 'node:path';
import type { Hardware } from '../engines/choose-layout.ts';
import { engineProcess } from '../engines/registry.ts';
import type { InstallOptions, InstallProgress } from '../engines/runtime/install.ts';
import { ensureRuntime, previewEngine } from '../engines/select.ts';
import { uncompressedName } from '../formats/compressed.ts';
import { writeRecord } from '../formats/json-file.ts';
import { resumeJob, submitJob } from '../jobs/control.ts';
import type { NewJob } from '../jobs/store/create.ts';
import { hasJob, readSpec } from '../jobs/store/folder.ts';
import { newId, type JobEntry } from '../jobs/store/registry.ts';
import { attemptState } from '../jobs/store/state.ts';
import type { RemoteEvent, RemoteOptions } from '../launch/client.ts';
import { candidatesFor, refuseServerSettings, eligibleServers } from '../launch/placement/candidates.ts';
import { choosePlacement, serversOf, type Resources } from '../launch/placement/choose.ts';
import { requireConsent } from '../launch/placement/consent.ts';
import { resumeOnServer } from '../launch/placement/submit.ts';
import { sessionName, type LaunchSpec } from '../launch/spec/launch-spec.ts';
import { isRemote } from '../launch/spec/where-flags.ts';
import { IMPORT_KIND } from '../metrics/job-series.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { cpuModel } from '../system/processes.ts';
import { chooseEngine } from './choose-engine.ts';
import {
  gpuNeedsOf,
  serverHardware,
  serverEngine,
  serverEnginePreview,
  serverWorker,
  remoteText,
} from './on-server.ts';
import { planForHardware } from './plan-hardware.ts';
import type { planRun, RemoteTextInfo, RunPlan } from './plan.ts';
import { copyCheckpoint } from './run/checkpoints.ts';
import { parseTask, RUN_OUTPUTS, runFiles, SOURCES_FORMAT, TRAIN_KIND, type TrainTask } from './run/files.ts';
import { textOf, textPaths, type RunRequest } from './settings/schema.ts';
import { withDefaults } from './settings/settings.ts';

type Planned = ReturnType<typeof planRun>;

/** `planRun`, in a process that may compute. */
export type Planner = (hardware: Hardware, text?: RemoteTextInfo) => Promise<Planned>;

/** What starting may do on the way: install a runtime, and log in to servers. */
export type StartEvent = InstallProgress | RemoteEvent;
export type StartOptions = Omit<RemoteOptions, 'emit'> & { emit: (event: StartEvent) => void };

/** With the figures of its sources as they were planned: estimates, unless `isExact`. */
export type StartedRun = JobEntry & Pick<RunPlan, 'uses'> & { isExact: boolean };

type Machine = Pick<TrainTask, 'engine' | 'cpu' | 'notes'>;

function nameOf({ name, out, data }: RunRequest): string {
  return name?.trim() || (out ? path.basename(out) : path.parse(uncompressedName(data[0])).name);
}

function runJob(request: RunRequest, { plan, sources }: Planned, machine: Machine): Omit<NewJob, 'worker'> {
  const { settings, layout, initFolder } = plan;
  const where = isRemote(request.where) ? request.where : undefined;
  const start = {
    initFrom: initFolder ?? undefined,
    startStep: plan.schedule.startStep,
    startTokens: plan.startTokens ?? undefined,
  };
  const notes = [...machine.notes, ...plan.advice];
  const task: TrainTask = { ...textOf(request), settings, ...start, ...machine, layout, notes, where };
  return {
    kind: TRAIN_KIND,
    name: nameOf(request),
    task,
    folder: request.out,
    outputs: RUN_OUTPUTS,
    async writeInputs(folder) {
      writeRecord(runFiles(folder).sources, SOURCES_FORMAT, sources);
      if (initFolder) await copyCheckpoint(initFolder, runFiles(folder).init);
    },
  };
}

/** Plans a run, without installing a runtime or probing a server's GPUs. */
export async function previewRun(request: RunRequest, planOn: Planner, options: RemoteOptions) {
  const { where } = request;
  if (where?.dir !== undefined || where?.sync !== undefined) {
    const message = '{setting:dir} and {setting:sync} are for commands of your own.';
    throw refusal('bad-gpu-choice', message, 'Leave them out.');
  }
  const candidates = isRemote(where) ? candidatesFor(where) : refuseServerSettings(where);
  // The engine is needed before there is a plan. From then on, the plan's settings stand for the request's.
  const engine = withDefaults(request.settings);
  const forecast = candidates ? serverEnginePreview(engine) : await previewEngine(engine);
  const isThere = candidates && !candidates.launchOptions.upload;
  const text = isThere ? await remoteText(request, eligibleServers(candidates), options) : undefined;
  return { planned: await planOn(forecast.hardware, text), forecast, candidates, text };
}

/** The run is planned once, so that bad input is refused before anything is installed, and then fitted to its hardware. */
export async function startRun(
  request: RunRequest,
  planOn: Planner,
  options: StartOptions,
): Promise<StartedRun> {
  const { planned, candidates, text } = await previewRun(request, planOn, options);
  const { settings } = planned.plan;
  let { plan, sources } = planned;
  const started = (job: JobEntry) => ({ ...job, uses: plan.uses, isExact: plan.corpus.exact });
  if (!candidates) {
    const { choice: engine, hardware, notes } = await chooseEngine(settings, options);
    plan = planForHardware(plan, hardware);
    if (options.signal.aborted) throw cancellation();
    const job = runJob(request, { plan, sources }, { engine, cpu: cpuModel(), notes });
    return started(await submitJob({ ...job, worker: engineProcess(engine, plan.layout) }));
  }

  if (!text) requireConsent(textPaths(request), eligibleServers(candidates), request.where?.upload);
  async function fit(resources: Resources): Promise<number> {
    const hardware = serverHardware(resources, settings);
    // Another server has other files under the same paths, and they need a plan of their own.
    const there = text && (await remoteText(request, [resources.server], options));
    ({ plan, sources } = there === text ? planned : await planOn(hardware, there));
    plan = planForHardware(plan, hardware);
    return plan.memoryBytes;
  }
  const choice = await choosePlacement(candidates, { gpu: gpuNeedsOf(settings), fit }, options);
  if (options.signal.aborted) throw cancellation();

  const id = newId();
  const engine = serverEngine(settings);
  const remote: LaunchSpec = {
    ...candidates.launchOptions,
    downloadMicromamba: options.downloadMicromamba,
    servers: text ? [choice.resources.server] : serversOf(choice),
    needs: choice.needs,
    path: `jobs/${id}`,
    session: sessionName(`${nameOf(request).slice(0, 30)}-${id}`),
    unique: false,
    payload: serverWorker(engine, plan),
  };
  const job = runJob(request, { plan, sources }, { engine, cpu: '', notes: [] });
  return started(await submitJob({ ...job, worker: { remote } }, id));
}

export async function resumeRun(folder: string, install: InstallOptions): Promise<JobEntry> {
  if (!hasJob(folder)) {
    const hint = '{terminal:Give {setting:resume} the folder that holds job.json. `anneal jobs` lists runs.}';
    throw refusal('not-a-run', `${folder} is not a run's folder.`, hint + '{window:It may have been moved.}');
  }
  if (readSpec(folder).kind === IMPORT_KIND) {
    const hint = 'Resume it with the script that trained it, and import its logs again.';
    throw refusal('not-a-run', `${folder} holds an imported run, which Anneal did not train.`, hint);
  }
  const { state, problem, remote } = attemptState(folder);
  if (problem?.code === 'diverged')
    throw refusal('diverged', `${problem.message} Resuming would repeat the same steps.`, problem.hint);
  if (remote && readSpec(folder).sweep === undefined) return resumeOnServer(folder);
  if (remote) throw refusal('not-a-run', `${folder} is part of a sweep on a server.`, 'Resume the sweep.');
  const { engine, layout } = parseTask(folder);
  if (state !== 'done') await ensureRuntime(engine, install);
  return resumeJob(folder, engineProcess(engine, layout));
}
