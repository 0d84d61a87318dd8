/** Owns a host's sidecars: warm child processes that start on demand, and start again after a crash. */
import { spawn, type ChildProcess } from 'node:child_process';
import os from 'node:os';
import type { EngineChoice } from '../../engines/interface/choice.ts';
import { engineProcess } from '../../engines/registry.ts';
import { connect } from '../../rpc/client.ts';
import type { Caller, Contract } from '../../rpc/protocol.ts';
import { AnnealError, cancellation, errorCode, failure, toProblem } from '../../system/errors.ts';
import { appPath, childEnvironment, nodeExecutable } from '../../system/paths.ts';
import { outputTail } from '../../system/processes.ts';
import type { ingestContract, queryContract } from './benchmarks.ts';
import type { sidecarContract } from './contract.ts';
import type { exportSidecarContract } from './export.ts';
import type { weightsSidecarContract } from './weights.ts';

type Call = Caller<typeof sidecarContract>;
type WeightsCall = Caller<typeof weightsSidecarContract>;

/** A sidecar that has had nothing to do for this long is ended, and its memory freed. */
const IDLE_MS = 600_000;
/** Others may be waiting for the GPU. */
const IDLE_ON_GPU_MS = 60_000;

interface Program {
  /** Its entry point in `core/processes`. */
  script: string;
  node?: string;
  environment?: Record<string, string>;
  idleMs?: number;
}

function crash(role: string, how: string, stderr: string): Error {
  const output = outputTail(stderr);
  const known = toProblem(new Error(output));
  if (known.code !== 'unexpected') return new AnnealError(known);
  const message = `The process for ${role} ended unexpectedly (${how})${output ? `: ${output}` : '.'}`;
  const check = '{terminal:run `anneal doctor`}{window:check the Engine screen}';
  return failure('crashed', message, `Try again. If it happens again, ${check}.`);
}

export class Sidecars {
  private readonly running = new Map<string, { child: ChildProcess; call: Caller<Contract> }>();
  private started = 0;

  /** The sidecar of this role, which is started if it is not running. */
  private start(role: string, { script, node = nodeExecutable(), environment, idleMs = IDLE_MS }: Program) {
    const known = this.running.get(role);
    if (known) return known;
    const child = spawn(node, [appPath('dist', 'node', `${script}.mjs`)], {
      env: childEnvironment(environment),
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
      windowsHide: true,
    });
    let stderr = '';
    let pending = 0;
    child.stderr?.on('data', (chunk: Buffer) => {
      stderr = (stderr + chunk.toString()).slice(-4000);
      if (process.env.ANNEAL_DEBUG) process.stderr.write(chunk);
    });
    const forget = () => void (this.running.get(role)?.child === child && this.running.delete(role));
    const retire = () => (forget(), child.kill());
    const idle = setTimeout(() => (pending > 0 ? idle.refresh() : retire()), idleMs).unref();
    const send = connect<Contract>({
      send(message) {
        idle.refresh();
        // A failed send means that the process is gone, which 'close' reports.
        child.send(message, () => {});
      },
      onMessage: (listener) => void child.on('message', listener).on('message', () => idle.refresh()),
      onClose(listener) {
        const end = (how: string) => {
          forget();
          clearTimeout(idle);
          listener(crash(role, how, stderr));
        };
        child.once('error', (error) => end(error.message));
        child.once('close', (code, signal) => end(signal ?? `exit status ${code}`));
      },
    });
    const call: Caller<Contract> = (...request) => {
      pending++;
      const answer = send(...request).finally(() => pending--);
      // A process that has lost its GPU may not get it again.
      answer.catch(
        (error: unknown) => ['device-failed', 'out-of-memory'].includes(errorCode(error) ?? '') && retire(),
      );
      return answer;
    };
    this.running.set(role, { child, call });
    return { child, call };
  }

  /** A process per role, so that a chart never waits behind a corpus. */
  reader(role: 'text' | 'metrics' | 'fits' | 'disk'): Call {
    return this.start(role, { script: 'sidecar' }).call;
  }

  inference(choice: EngineChoice): Call {
    const engine = engineProcess(choice, { lanes: os.availableParallelism(), threads: 1 });
    const role = [
      'inference on the',
      choice.name,
      'engine',
      choice.runtime,
      choice.adapter?.name ?? choice.gpu?.uuid,
    ];
    const idleMs = choice.gpu ? IDLE_ON_GPU_MS : IDLE_MS;
    return this.start(role.filter(Boolean).join(' '), { script: 'sidecar', ...engine, idleMs }).call;
  }

  weights(role: 'pictures' | 'statistics'): WeightsCall {
    return this.start(role, { script: 'weights' }).call;
  }

  queries(): Caller<typeof queryContract> {
    return this.start('queries', { script: 'queries' }).call;
  }

  /** Long work on a model's weights, in a process of its own. */
  once<T>(choice: EngineChoice, signal: AbortSignal, work: (call: WeightsCall) => Promise<T>): Promise<T> {
    const cores = os.availableParallelism();
    const { node, environment } = engineProcess(choice, { lanes: cores, threads: cores });
    // What suits a training step's allocations slows the codecs, and keeps memory that they have freed.
    const variables = Object.entries(environment).filter(([name]) => !name.startsWith('MALLOC_'));
    return this.alone({ script: 'weights', node, environment: Object.fromEntries(variables) }, signal, work);
  }

  ingest<T>(signal: AbortSignal, work: (call: Caller<typeof ingestContract>) => Promise<T>): Promise<T> {
    // A newer Node lets each thread's short-lived objects take hundreds of megabytes, and is no faster for it.
    const NODE_OPTIONS = `--max-semi-space-size=8 ${process.env.NODE_OPTIONS ?? ''}`;
    return this.alone({ script: 'ingest', environment: { NODE_OPTIONS } }, signal, work);
  }

  export<T>(
    signal: AbortSignal,
    work: (call: Caller<typeof exportSidecarContract>) => Promise<T>,
  ): Promise<T> {
    return this.alone({ script: 'export' }, signal, work);
  }

  import<T>(signal: AbortSignal, work: (call: Call) => Promise<T>): Promise<T> {
    return this.alone({ script: 'sidecar' }, signal, work);
  }

  /** Long work gets a process of its own, which has ended when this returns, however the work did. */
  private async alone<Calls, T>(program: Program, signal: AbortSignal, work: (call: Calls) => Promise<T>) {
    if (signal.aborted) throw cancellation();
    const { child, call } = this.start(`${program.script} (${++this.started})`, program);
    const closed = new Promise((resolve) => child.once('close', resolve).once('error', resolve));
    try {
      return await work(call as Calls);
    } finally {
      child.kill('SIGKILL');
      await closed;
    }
  }

  close(): void {
    for (const { child } of this.running.values()) child.kill();
    this.running.clear();
  }
}
