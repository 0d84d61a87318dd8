/** Queues jobs for servers: any command, which needs only bash there, and a job of any kind that is resumed. */
import { z } from 'zod';
import { resumeJob, submitJob } from '../../jobs/control.ts';
import { lastAttempt, readSpec } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { ownership } from '../../jobs/store/owner.ts';
import { newId, listJobs, type JobEntry } from '../../jobs/store/registry.ts';
import { jobStatus } from '../../jobs/store/state.ts';
import { cancellation, refusal } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import type { ServerCall } from '../client.ts';
import {
  lastPlaced,
  readLaunchSpec,
  sessionName,
  type GpuNeeds,
  type LaunchSpec,
} from '../spec/launch-spec.ts';
import { whereSchema } from '../spec/where.ts';
import { lacksSrun } from '../transfer/slurm-allocation.ts';
import { candidatesFor } from './candidates.ts';
import { choosePlacement, serversOf } from './choose.ts';

export const LAUNCH_KIND = 'command';

export const launchRequestSchema = z.object({
  name: z.string(),
  argv: z.array(z.string()),
  where: whereSchema,
  /** It takes no GPU. */
  cpu: z.boolean().optional(),
  /** On each machine. One if absent. */
  gpus: z.number().optional(),
  /** The GPUs that the user named, in place of `where.gpu`. */
  indices: z.array(z.number()).optional(),
  nodes: z.number().optional(),
  logs: z.string().optional(),
});
export type LaunchRequest = z.infer<typeof launchRequestSchema>;

export const launchTaskSchema = z.object({
  argv: z.array(z.string()),
  dir: z.string().nullable(),
  sync: z.string().nullable(),
  /** One more folder on the server in which to follow logs. A relative one starts from the command's folder. */
  logs: z.string().optional(),
  gpus: z.int().optional(),
  nodes: z.int().optional(),
});
export type LaunchTask = z.infer<typeof launchTaskSchema>;

/** Linux takes no longer argument. */
const MAX_WORD_BYTES = 131_071;

function checkCommand({ name, argv, nodes = 1, logs }: LaunchRequest): void {
  if (!argv[0])
    throw refusal(
      'no-command',
      'No command is given.',
      '{terminal:Put it after --, as in `-- python train.py`.}{window:Type one.}',
    );
  if (argv.some((word) => word.includes('\0') || Buffer.byteLength(word) > MAX_WORD_BYTES))
    throw refusal('bad-text', 'An argument holds a NUL character, or is over 128 kB.', 'Put it in a file.');
  if (logs !== undefined && (!logs.trim() || /[\0\n]/.test(logs)))
    throw refusal(
      'no-such-path',
      '{setting:logs} is empty, or is not one line.',
      'Name a folder on the server.',
    );
  if (nodes > 1 && lacksSrun(argv))
    throw refusal(
      'bad-command',
      `torchrun would start on only the first of ${nodes} nodes, and wait for the others in vain.`,
      'Put srun before it, as in `srun torchrun --nproc-per-node gpu train.py`.',
    );
  const namesake = listJobs()
    .map(jobStatus)
    .find((job) => job.kind === LAUNCH_KIND && job.name === name && isActive(job.state));
  if (!namesake) return;
  const hint = `Choose another {setting:name}, or stop that job{terminal: with \`anneal stop ${namesake.id}\`}.`;
  throw refusal('duplicate-name', `A job called "${name}" is already ${namesake.state}.`, hint);
}

/** Null for a job on the CPU. */
function needsOf({ cpu, gpus, indices = [] }: LaunchRequest): GpuNeeds | null {
  if (cpu && gpus !== undefined)
    throw refusal(
      'bad-gpu-choice',
      'A job on the CPU takes no GPU.',
      'Leave out {setting:gpus}, or {setting:device=cpu}.',
    );
  const twice = indices.find((index, at) => indices.indexOf(index) < at);
  if (twice !== undefined)
    throw refusal('bad-gpu-choice', `{setting:gpu} names GPU ${twice} twice.`, 'Name each one once.');
  if (cpu) return null;
  if (indices.length > 1)
    return { count: gpus ?? indices.length, indices: indices.toSorted((a, b) => a - b) };
  return gpus === undefined ? {} : { count: gpus };
}

export async function launchCommand(request: LaunchRequest, context: ServerCall): Promise<JobEntry> {
  const { name, argv, where, indices, nodes, logs } = request;
  checkCommand(request);
  const gpu = needsOf(request);
  const candidates = candidatesFor({ ...where, gpu: indices?.at(0) ?? where.gpu });
  const choice = await choosePlacement(candidates, { gpu, nodes }, context);
  if (context.signal.aborted) throw cancellation();
  const id = newId();
  const spec: LaunchSpec = {
    ...candidates.launchOptions,
    downloadMicromamba: false,
    servers: serversOf(choice),
    needs: choice.needs,
    nodes,
    path: `jobs/${id}`,
    session: sessionName(name),
    unique: true,
    payload: { argv },
  };
  const task: LaunchTask = { argv, dir: spec.dir, sync: spec.sync, logs, gpus: gpu?.count, nodes };
  return withLock(workspacePath('.launch.lock'), () => {
    checkCommand(request);
    const job = { kind: LAUNCH_KIND, name, task, outputs: [], worker: { remote: spec } };
    return submitJob({ ...job, writeInputs() {} }, id);
  });
}

/** A job of any kind goes back to the server that has its files, and waits for a GPU there. */
export function resumeOnServer(folder: string): Promise<JobEntry> {
  const attempt = lastAttempt(folder);
  const spec = readLaunchSpec(folder, attempt);
  if (ownership(folder, attempt) !== 'own') {
    if (readSpec(folder).sweep !== undefined)
      throw refusal('not-a-run', `${folder} is part of a sweep on a server.`, 'Resume the sweep.');
    // A copy gets a folder and a session of its own there.
    const id = newId();
    [spec.path, spec.session] = [`jobs/${id}`, sessionName(id)];
  }
  const placed = lastPlaced(folder)?.placement.server;
  const servers = placed ? [placed] : spec.servers;
  return resumeJob(folder, { remote: { ...spec, servers, wait: true, force: false, unique: false } });
}
