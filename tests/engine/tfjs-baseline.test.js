/** The benchmark's baseline on TensorFlow.js's WebGPU backend is the same model and optimizer as Anneal's engines train. */
import * as tf from '@tensorflow/tfjs-core';
import { expect, test } from 'vitest';
import { tfjsTrainer } from '../../bench/webgpu/tfjs-trainer.ts';
import { startTraining, workloadOf } from '../../bench/webgpu/trainer.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { wasmEngine } from '../../core/engines/wasm/engine.ts';
import { isSoak } from '../support/quick.js';
import { SOFTWARE_ADAPTER } from '../support/software-adapter.js';

Object.assign(process.env, SOFTWARE_ADAPTER.environment);

/** The second and third steps are in flight together. */
async function threeSteps(trainer, workload) {
  const step = await startTraining(trainer, workload);
  const first = await step();
  const tensors = tf.memory().numTensors;
  const results = [first, ...(await Promise.all([step(), step()]))];
  expect(tf.memory().numTensors).toBe(tensors);
  await trainer.dispose();
  return results;
}

// The software adapter takes ten seconds to compile the backend's shaders.
test.runIf(isSoak && SOFTWARE_ADAPTER.isThere).each([0, 0.1])(
  "it gives the portable engine's losses with dropout %s, and frees its tensors",
  async (dropout) => {
    const workload = workloadOf({ nLayer: 2, nHead: 3, nEmbd: 36, blockSize: 19, batchSize: 3, dropout });
    const expected = await threeSteps(openTrainable(await wasmEngine(), workload.spec), workload);
    const results = await threeSteps(await tfjsTrainer(workload.spec), workload);
    expect(results).toEqual(
      expected.map(({ loss, gradientNorm }) => ({
        loss: expect.closeTo(loss, 5),
        gradientNorm: expect.closeTo(gradientNorm, 5),
      })),
    );
  },
);
