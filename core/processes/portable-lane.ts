/** The entry point of a thread that computes one lane of the portable engine. */
import { workerData } from 'node:worker_threads';
import { Lane, startBackend } from '../engines/wasm/lane.ts';
import type { LaneThreadData, LaneRequest, LaneReply } from '../engines/wasm/lane-threads.ts';
import { networkOf, type ModelConfig } from '../models/registry.ts';

const { setup, port, answered } = workerData as LaneThreadData;
const lane = new Lane({ ...setup, network: networkOf(setup.config as ModelConfig) });
const started = startBackend();

function wake(): void {
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
}

async function work({ weights, pass }: LaneRequest): Promise<LaneReply> {
  await started;
  lane.setWeights(weights);
  return { result: lane.run(pass) };
}

// The engine's thread is blocked while it waits, and would not hear of this one's end.
process.on('exit', wake);
port.on('message', (order: LaneRequest) => {
  void work(order)
    .catch((error: unknown) => ({ error }))
    .then((reply) => port.postMessage(reply))
    .finally(wake);
});
