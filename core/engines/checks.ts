/**
 * Tries things on an engine in a process of its own, since a driver or a compiler may fail by ending its process, and
 * remembers what has worked.
 */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { AnnealError, errorCode, failure, type Problem } from '../system/errors.ts';
import { readTextIfPresent, replaceFile, sha256, statIfPresent } from '../system/files.ts';
import { appPath, appVersion, childEnvironment, workspacePath } from '../system/paths.ts';
import { machineName, outputTail } from '../system/processes.ts';
import type { EngineChoice } from './interface/choice.ts';
import type { DeviceInfo } from './interface/entry.ts';
import { engineProcess } from './registry.ts';

const TIMEOUT_MS = 600_000;
/** Before an engine has added to them. */
const { XLA_FLAGS } = process.env;

/** A worker starts another like itself, from its own copy of the code. A host starts this version's. */
function workerFor(choice: EngineChoice) {
  if (path.basename(process.argv[1] ?? '') === 'worker.mjs')
    return { node: process.execPath, script: process.argv[1], env: process.env };
  const { node, environment } = engineProcess(choice, { lanes: 1, threads: 1 });
  return { node, script: appPath('dist', 'worker', 'worker.mjs'), env: childEnvironment(environment) };
}

/** The answer of `worker.mjs --ask NAME`. A process that ends without one is a failure with the code `crashed`. */
export function queryWorker<Answer>(
  choice: EngineChoice,
  name: string,
  question: unknown,
  signal?: AbortSignal,
): Promise<Answer> {
  const { node, script, env } = workerFor(choice);
  const options = {
    env,
    signal,
    timeout: TIMEOUT_MS,
    killSignal: 'SIGKILL',
    maxBuffer: 1 << 26,
    windowsHide: true,
  } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(node, [script, '--ask', name], options, (error, stdout, stderr) => {
      // Libraries may print before the answer, and crash as they are unloaded after it.
      const [answer] = /\{"(value|problem)":.*\}$/s.exec(stdout) ?? [];
      if (answer) {
        const { value, problem } = JSON.parse(answer) as { value: Answer; problem?: Problem };
        return problem ? reject(new AnnealError(problem)) : resolve(value);
      }
      const words = outputTail(stderr, 1).replace(/^.*?:\d+\] /, '');
      const message = `Its process ended with ${error?.signal ?? `status ${error?.code ?? 0}`}${words && ` (${words})`}.`;
      reject(failure('crashed', message, '{terminal:Run `anneal doctor`}{window:See the Engine screen}.'));
    });
    // One that has ended before it has read the question is reported above.
    child.stdin?.on('error', () => {}).end(JSON.stringify(question));
  });
}

/** Another machine, card, driver or plugin is tried anew. */
function resultFile(
  { name, runtime, plugin = process.env.ANNEAL_PJRT_PLUGIN, gpu, adapter }: EngineChoice,
  topic: unknown,
): string {
  const driver = gpu && readTextIfPresent('/proc/driver/nvidia/version');
  const own = plugin ? [plugin, statIfPresent(plugin)?.mtimeMs] : null;
  const identity = JSON.stringify([
    machineName(),
    name,
    runtime,
    own,
    adapter ?? gpu,
    driver,
    XLA_FLAGS,
    topic,
  ]);
  return workspacePath('cache', 'checks', sha256([identity]).slice(0, 32));
}

/** What `cachedCheck` has stored, if anything. */
export function cachedResult<Result>(choice: EngineChoice, topic: unknown): Result | undefined {
  try {
    return JSON.parse(fs.readFileSync(resultFile(choice, topic), 'utf8')) as Result;
  } catch {
    // What is absent or damaged is found out again.
    return undefined;
  }
}

export function storeResult(choice: EngineChoice, topic: unknown, result: unknown): void {
  try {
    const file = resultFile(choice, topic);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    replaceFile(file, JSON.stringify(result));
  } catch (error) {
    // On a full disk, it is found out again the next time.
    if (!errorCode(error)) throw error;
  }
}

/** The result of `attempt`, which is not made again once it has succeeded here. */
export async function cachedCheck<Result>(
  choice: EngineChoice,
  topic: unknown,
  attempt: () => Promise<Result>,
): Promise<Result> {
  const known = cachedResult<Result>(choice, topic);
  if (known !== undefined) return known;
  const result = await attempt();
  storeResult(choice, topic, result);
  return result;
}

/** Opens the device, to see that it can be. */
export const probeDevice = (choice: EngineChoice): Promise<DeviceInfo> =>
  queryWorker(choice, 'probe', choice);

export const cachedProbe = (choice: EngineChoice): Promise<DeviceInfo> =>
  cachedCheck(choice, 'probe', () => probeDevice(choice));

/** The topic under which a device is remembered to have passed a self-check, with the first method that did. */
export const PASSED_SELF_CHECK = 'trained';

/** A failure may have a passing cause, such as another program that held the memory. */
const FAILURE_STANDS_MS = 86_400_000;
const failureTopic = () => ['failed', appVersion()];

/** Remembers that no method has passed on this device. With null, one has since. */
export const recordFailedSelfCheck = (choice: EngineChoice, fault: string | null): void =>
  storeResult(choice, failureTopic(), { at: Date.now(), fault });

/** How the device has lately failed with every method, if it has. */
export function failedSelfCheck(choice: EngineChoice): string | null {
  const known = cachedResult<{ at: number; fault: string | null }>(choice, failureTopic());
  return known && Date.now() - known.at < FAILURE_STANDS_MS ? known.fault : null;
}
