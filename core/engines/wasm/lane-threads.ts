/** Lanes on other threads. The engine computes each call at once, so their results are waited for, not awaited. */
import { MessageChannel, receiveMessageOnPort, Worker, type MessagePort } from 'node:worker_threads';
import type { Dimensions, Weights } from '../../nn/network.ts';
import { appPath } from '../../system/paths.ts';
import type { LaneSetup, Pass, PassResult } from './lane.ts';

export interface LaneThreadData {
  /** Functions cannot be sent, so the thread makes the network again from its config. */
  setup: Omit<LaneSetup, 'network'> & { config: Dimensions };
  port: MessagePort;
  /** Set to 1, and notified, when the port has an answer. */
  answered: Int32Array;
}
export interface LaneRequest {
  /** Those that have changed. */
  weights: Weights;
  pass: Pass;
}
export type LaneReply = { result: PassResult } | { error: unknown };

// A job keeps its own copy of the bundle, so the script is looked for beside this code.
const SCRIPT = import.meta.url.endsWith('.cjs')
  ? new URL('portable-lane.mjs', import.meta.url)
  : appPath('dist', 'node', 'portable-lane.mjs');

export class LaneThread {
  private readonly thread: Worker;
  private readonly port: MessagePort;
  private readonly answered = new Int32Array(new SharedArrayBuffer(4));

  constructor({ network: { config }, ...setup }: LaneSetup) {
    const { port1, port2 } = new MessageChannel();
    const workerData: LaneThreadData = { setup: { ...setup, config }, port: port2, answered: this.answered };
    this.port = port1;
    this.thread = new Worker(SCRIPT, { workerData, transferList: [port2] });
    this.thread.unref();
  }

  start(order: LaneRequest): void {
    this.port.postMessage(order);
  }

  finish(): LaneReply {
    // An answer may be taken before its wake-up is sent, which then comes during the next wait.
    while (Atomics.load(this.answered, 0) === 0) Atomics.wait(this.answered, 0, 0);
    Atomics.store(this.answered, 0, 0);
    return (receiveMessageOnPort(this.port)?.message ?? {
      error: new Error('A lane has ended.'),
    }) as LaneReply;
  }

  end(): void {
    void this.thread.terminate();
  }
}
