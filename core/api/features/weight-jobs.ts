/** Starts studies and packs as jobs, and follows them. */
import path from 'node:path';
import { passAdapterVariables } from '../../engines/interface/adapter-variables.ts';
import type { EngineChoice } from '../../engines/interface/choice.ts';
import { stopJobs, submitJob } from '../../jobs/control.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { listJobs, requireJob, type JobEntry } from '../../jobs/store/registry.ts';
import { jobStatus, type JobStatus } from '../../jobs/store/state.ts';
import { keepSupervisorAlive } from '../../jobs/supervisor/client.ts';
import { CALLER_GONE, type CallContext } from '../../rpc/protocol.ts';
import { AnnealError, cancellation, failure, refusal } from '../../system/errors.ts';
import { nodeExecutable } from '../../system/paths.ts';
import type { Progress } from '../../system/progress.ts';
import {
  readResult,
  readWeightTask,
  removeUnfinished,
  WEIGHT_JOB_FILES,
  type WeightTask,
} from '../../weights/job-files.ts';
import { isWeightJob, type WeightJobKind } from '../../weights/job-kinds.ts';
import { modelStamp } from '../../weights/model/changes.ts';
import { pause } from './common.ts';

const FOLLOW_MS = 100;

export interface WeightJob {
  id: string;
  kind: WeightJobKind;
  model: string;
  out: string;
  /** The text on which its losses are measured. */
  data: string[];
  /** Of the model's files, when the job was made. */
  stamp: string;
}

function nameOf(kind: WeightJobKind, model: string, { out }: WeightTask['input']): string {
  return kind === 'study' ? `Study of ${model}` : `Pack ${path.basename(out)}`;
}

/** `modelName` is for the job's name. */
export function submitWeightJob(
  kind: WeightJobKind,
  modelName: string,
  input: WeightTask['input'],
  choice: EngineChoice,
): Promise<JobEntry> {
  const task: WeightTask = { input, choice, stamp: modelStamp(input.path), umask: process.umask() };
  return submitJob({
    kind,
    name: nameOf(kind, modelName, input),
    task,
    immediate: true,
    outputs: WEIGHT_JOB_FILES,
    worker: { node: nodeExecutable(), environment: choice.adapter ? passAdapterVariables() : {} },
    writeInputs() {},
  });
}

/** The newest first. One that is damaged is left out: the list of all jobs says what is wrong with it. */
export function listWeightJobs(): WeightJob[] {
  const jobs = listJobs().map(jobStatus).filter(isWeightJob);
  return jobs
    .sort((a, b) => b.createdAt.localeCompare(a.createdAt))
    .flatMap(({ id, kind, folder }) => {
      try {
        const { input, stamp } = readWeightTask(folder);
        const { path: model, out, evalData = [] } = input;
        const data = evalData.length > 0 ? evalData : input.data;
        return { id, kind: kind as WeightJobKind, model, out, data, stamp };
      } catch (error) {
        if (error instanceof AnnealError) return [];
        throw error;
      }
    });
}

function whyUnfinished({ kind, state, problem }: JobStatus): Error {
  if (problem) return new AnnealError(problem);
  if (state === 'stopped')
    return failure('cancelled', `The ${kind} was stopped, so nothing was written.`, '');
  return failure('interrupted', `The ${kind} was killed, or its machine restarted.`, 'Start it again.');
}

/** Sends the job's progress, and returns its result or throws what ended it. The job does not depend on this call. */
export async function followWeightJob<Result>(
  id: string,
  { signal, emit }: CallContext<Progress>,
): Promise<Result> {
  const entry = requireJob(id);
  let status = jobStatus(entry);
  if (!isWeightJob(status))
    throw refusal('no-such-job', `"${status.name}" is not a study or a pack.`, 'Give the id of one.');
  for (let sent = 'null'; isActive(status.state); status = jobStatus(entry)) {
    const now = JSON.stringify(status.activity);
    if (status.activity && now !== sent) emit(status.activity);
    sent = now;
    await keepSupervisorAlive();
    if (!(await pause(FOLLOW_MS, signal))) throw cancellation();
  }
  if (status.state === 'done') return readResult(entry.folder) as Result;
  removeUnfinished(entry.folder);
  throw whyUnfinished(status);
}

/** For the call that has started the job. If that is cancelled the job stops, and if its caller goes away the job goes on. */
export async function awaitWeightJob<Result>(
  { id, folder }: JobEntry,
  context: CallContext<Progress>,
): Promise<Result> {
  const { signal } = context;
  try {
    return await followWeightJob(id, context);
  } catch (error) {
    if (!signal.aborted || signal.reason === CALLER_GONE) throw error;
    await stopJobs([folder], false);
    return followWeightJob(id, { ...context, signal: new AbortController().signal });
  }
}
