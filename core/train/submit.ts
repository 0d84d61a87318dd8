/** Turns a checked request into a queued job, and queues a stopped run again. */
import path from 'node:path';
import { engineProcess, type EngineChoice } from '../engine/choice.ts';
import { installRuntime, type InstallOptions } from '../engine/install.ts';
import type { Hardware } from '../engine/layout.ts';
import { isInstalled, runtimeName } from '../engine/runtime.ts';
import { forecastEngine, selectEngine } from '../engine/select.ts';
import { writeRecord } from '../formats/json-file.ts';
import { resumeJob, submitJob } from '../jobs/control.ts';
import { hasJob } from '../jobs/folder.ts';
import type { JobEntry } from '../jobs/registry.ts';
import { attemptState } from '../jobs/state.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { cpuModel } from '../system/processes.ts';
import { copyCheckpoint } from './checkpoint-store.ts';
import type { RunPlan } from './plan.ts';
import {
  parseTask,
  RUN_OUTPUTS,
  runFiles,
  SOURCES_FORMAT,
  TRAIN_KIND,
  type RunSources,
  type TrainTask,
} from './run-files.ts';
import type { RunRequest } from './settings-schema.ts';
import { withDefaults } from './settings.ts';

/** `planRun`, in a process that may compute. */
export type Planner = (hardware: Hardware) => Promise<{ plan: RunPlan; sources: RunSources }>;

function defaultName({ out, data }: RunRequest): string {
  return out ? path.basename(out) : path.parse(data[0]).name;
}

export async function startRun(
  request: RunRequest,
  planOn: Planner,
  install: InstallOptions,
): Promise<JobEntry> {
  // Bad input is refused before anything is installed.
  const wanted = withDefaults(request.settings);
  const forecast = await forecastEngine(wanted);
  let { plan, sources } = await planOn(forecast.hardware);
  const { choice, hardware, notes } = await selectEngine(wanted, forecast, install);
  if (hardware.engine !== forecast.hardware.engine || hardware.device !== forecast.hardware.device) {
    ({ plan, sources } = await planOn(hardware));
  }
  if (install.signal.aborted) throw cancellation();

  const { settings, layout, initFolder } = plan;
  const { data, field, encoding } = request;
  const start = { initFrom: initFolder ?? undefined, startStep: plan.schedule.startStep };
  const task: TrainTask = {
    data,
    field,
    encoding,
    settings,
    ...start,
    engine: choice,
    layout,
    cpu: cpuModel(),
    notes: [...notes, ...plan.advice],
  };
  return submitJob({
    kind: TRAIN_KIND,
    name: request.name?.trim() || defaultName(request),
    task,
    folder: request.out,
    outputs: RUN_OUTPUTS,
    worker: engineProcess(choice, layout),
    async furnish(folder) {
      writeRecord(runFiles(folder).sources, SOURCES_FORMAT, sources);
      if (initFolder) await copyCheckpoint(initFolder, runFiles(folder).init);
    },
  });
}

export async function ensureRuntime({ runtime }: EngineChoice, install: InstallOptions): Promise<void> {
  if (!runtime || isInstalled(runtime)) return;
  const variant = (['cpu', 'cuda'] as const).find((each) => runtimeName(each) === runtime);
  if (!variant) {
    throw refusal(
      'no-runtime',
      `This run needs the runtime ${runtime}, which this version does not install.`,
      'Go on from its checkpoint with --init-from.',
    );
  }
  await installRuntime(variant, install);
}

export async function resumeRun(folder: string, install: InstallOptions): Promise<JobEntry> {
  if (!hasJob(folder)) {
    throw refusal(
      'not-a-run',
      `${folder} is not a run's folder.`,
      'Give --resume the folder that holds job.json. `anneal jobs` lists runs.',
    );
  }
  const { engine, layout } = parseTask(folder);
  const { state, problem } = attemptState(folder);
  if (problem?.code === 'diverged') {
    throw refusal('diverged', `${problem.message} Resuming would repeat the same steps.`, problem.hint);
  }
  if (state !== 'done') await ensureRuntime(engine, install);
  return resumeJob(folder, engineProcess(engine, layout));
}
