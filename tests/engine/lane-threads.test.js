import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { expect, onTestFinished, test } from 'vitest';
import { divideBatch } from '../../core/engines/interface/layout.ts';
import { LaneThread } from '../../core/engines/wasm/lane-threads.ts';
import { initialWeights, networkOf } from '../../core/models/registry.ts';
import { BATCH, OURS, SHAPE } from '../support/engines.js';

test("a lane's answer is waited for, also when the wake-up of its last answer comes late", async () => {
  const [parts] = divideBatch(SHAPE.sequences, SHAPE.layout);
  const lane = new LaneThread({ network: networkOf(OURS), shape: SHAPE, parts });
  const script = "setInterval(() => Atomics.notify(require('node:worker_threads').workerData, 0), 1)";
  const waker = new Worker(script, { eval: true, workerData: lane.answered });
  onTestFinished(() => (lane.end(), waker.terminate()));
  await once(waker, 'online');

  lane.start({ weights: initialWeights(OURS, 1), pass: { kind: 'losses', batch: BATCH } });
  expect(lane.finish()).toMatchObject({ result: { values: parts.map(() => expect.any(Float32Array)) } });
});
