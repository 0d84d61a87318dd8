/** Owns a host's sidecars: warm child processes that start on demand, and start again after a crash. */
import { spawn, type ChildProcess } from 'node:child_process';
import os from 'node:os';
import type { EngineChoice } from '../../engines/interface/choice.ts';
import { engineProcess } from '../../engines/registry.ts';
import { connect } from '../../rpc/client.ts';
import type { Caller, Contract } from '../../rpc/protocol.ts';
import { AnnealError, cancellation, failure, toProblem } from '../../system/errors.ts';
import { appPath, childEnvironment, nodeExecutable } from '../../system/paths.ts';
import { lastWords } from '../../system/processes.ts';
import type { ingestWork, queryWork } from './benchmarks.ts';
import type { sidecarContract } from './contract.ts';
import type { weightsWork } from './weights.ts';

type Call = Caller<typeof sidecarContract>;
type WeightsCall = Caller<typeof weightsWork>;

/** A sidecar that has had nothing to do for this long is ended, and its memory freed. */
const IDLE_MS = 600_000;
/** Others may be waiting for the card. */
const IDLE_ON_GPU_MS = 60_000;

function crash(role: string, how: string, stderr: string): Error {
  const words = lastWords(stderr);
  const known = toProblem(new Error(words));
  if (known.code !== 'unexpected') return new AnnealError(known);
  const message = `The process for ${role} ended unexpectedly (${how})${words ? `: ${words}` : '.'}`;
  return failure('crashed', message, 'Try again. If it happens again, run `anneal doctor`.');
}

export class Sidecars {
  private readonly running = new Map<string, { child: ChildProcess; call: Caller<Contract> }>();

  private started = 0;

  private start(
    role: string,
    node: string,
    environment: Record<string, string>,
    script = 'sidecar',
    idleMs = IDLE_MS,
  ): Caller<Contract> {
    const known = this.running.get(role);
    if (known) return known.call;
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
    const idle = setTimeout(() => {
      if (pending > 0) return void idle.refresh();
      forget();
      child.kill();
    }, idleMs).unref();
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
    const call: Caller<Contract> = (...request) => (pending++, send(...request).finally(() => pending--));
    this.running.set(role, { child, call });
    return call;
  }

  /** A process per role, so that a chart never waits behind a corpus. */
  reader(role: 'text' | 'metrics' | 'fits' | 'disk'): Call {
    return this.start(role, nodeExecutable(), {});
  }

  inference(choice: EngineChoice): Call {
    const { node, environment } = engineProcess(choice, { lanes: os.availableParallelism(), threads: 1 });
    return this.start(
      `inference on the ${[choice.name, 'engine', choice.runtime, choice.gpu?.uuid].filter(Boolean).join(' ')}`,
      node,
      environment,
      'sidecar',
      choice.gpu ? IDLE_ON_GPU_MS : IDLE_MS,
    );
  }

  weights(role: 'pictures' | 'statistics'): WeightsCall {
    return this.start(role, nodeExecutable(), {}, 'weights');
  }

  queries(): Caller<typeof queryWork> {
    return this.start('queries', nodeExecutable(), {}, 'queries');
  }

  once<Result>(
    choice: EngineChoice,
    signal: AbortSignal,
    work: (call: WeightsCall) => Promise<Result>,
  ): Promise<Result> {
    const cores = os.availableParallelism();
    const { node, environment } = engineProcess(choice, { lanes: cores, threads: cores });
    // What suits a training step's allocations slows the codecs, and keeps memory that they have freed.
    const variables = Object.entries(environment).filter(([name]) => !name.startsWith('MALLOC_'));
    return this.alone<typeof weightsWork, Result>(
      'weights',
      node,
      Object.fromEntries(variables),
      signal,
      work,
    );
  }

  ingest<Result>(
    signal: AbortSignal,
    work: (call: Caller<typeof ingestWork>) => Promise<Result>,
  ): Promise<Result> {
    // A newer Node lets each thread's short-lived objects take hundreds of megabytes, and is no faster for it.
    const NODE_OPTIONS = `--max-semi-space-size=8 ${process.env.NODE_OPTIONS ?? ''}`;
    return this.alone<typeof ingestWork, Result>('ingest', nodeExecutable(), { NODE_OPTIONS }, signal, work);
  }

  /** Long work gets a process of its own, which has ended when this returns, however the work did. */
  private async alone<Calls extends Contract, Result>(
    script: string,
    node: string,
    environment: Record<string, string>,
    signal: AbortSignal,
    work: (call: Caller<Calls>) => Promise<Result>,
  ): Promise<Result> {
    const role = `${script} (${++this.started})`;
    const call = this.start(role, node, environment, script) as Caller<Calls>;
    const { child } = this.running.get(role) as { child: ChildProcess };
    const closed = new Promise((resolve) => child.once('close', resolve).once('error', resolve));
    try {
      if (signal.aborted) throw cancellation();
      return await work(call);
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
