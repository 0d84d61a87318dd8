/** The baseline: Anneal's model and optimizer on TensorFlow.js's own WebGPU backend, over Dawn. */
import { WebGPUBackend } from '@tensorflow/tfjs-backend-webgpu';
import * as tf from '@tensorflow/tfjs-core';
import { modelState, type ModelSpec } from '../../core/engines/interface/engine.ts';
import { accumulate, clipAndUpdate, stepScalarNames } from '../../core/engines/interface/step.ts';
import { byName } from '../../core/nn/network.ts';
import { causalMask, positionIds } from '../../core/nn/passes.ts';
import { adapterWith, loadDawn } from './dawn.ts';
import { tfjsOps } from './tfjs-ops.ts';
import { record, Slot } from './tfjs-replay.ts';
import type { Trainer } from './trainer.ts';

/** The backend raises the same ones when it opens a device itself. */
const LIMITS = [
  'maxBufferSize',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeWorkgroupsPerDimension',
  'maxComputeWorkgroupSizeX',
  'maxComputeInvocationsPerWorkgroup',
] as const;

/**
 * On an instance of its own, with Dawn's defaults. Anneal's has no bounds checks, on which the backend's shaders rely:
 * its softmax, for one, is dispatched on more rows than there are once they pass 65,535.
 */
async function startBackend(dawnOptions: string[]): Promise<GPUDevice> {
  const { gpu, adapter } = await adapterWith(dawnOptions);
  const requiredLimits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
  const device = await adapter.requestDevice({ requiredLimits });
  // The backend expects a browser's globals.
  Object.assign(globalThis, loadDawn().globals);
  Object.assign(((globalThis as { navigator?: object }).navigator ??= {}), { gpu });
  tf.enableProdMode();
  tf.registerBackend('webgpu', () => new WebGPUBackend(device, adapter.info));
  if (!(await tf.setBackend('webgpu'))) throw new Error('The WebGPU backend of TensorFlow.js did not start.');
  return device;
}

const ints = (values: ArrayLike<number>) => tf.tensor1d(Int32Array.from(values), 'int32');

/** One at a time. It takes the whole batch at once, and every token counts. */
export async function tfjsTrainer(spec: Required<ModelSpec>, dawnOptions: string[] = []): Promise<Trainer> {
  const device = await startBackend(dawnOptions);
  const { network, optimizer, shape } = spec;
  const { sequences, length } = shape;
  const state = byName(modelState(spec), () => new Slot());
  const [tokens, targets, noise, positions, mask] = Array.from({ length: 5 }, () => new Slot());
  const scalars = stepScalarNames(optimizer).map(() => new Slot());
  positions.tensor = ints(positionIds(sequences, length));
  mask.tensor = tf.tensor(causalMask(length), [length, length]);

  let [lossAndNorm, updated] = [new Slot(), state];
  const { replay, dispose } = record(tfjsOps, (ops) => {
    const inputs = { sequences, tokens, targets, noise, positions, mask };
    const { losses, gradients } = accumulate({ ops, network, weights: state }, shape, inputs);
    const result = clipAndUpdate(ops, spec, state, gradients, scalars);
    updated = result.state;
    lossAndNorm = ops.concat([ops.meanLast(ops.reshape(losses, [-1])), ops.reshape(result.norm, [1])], 0);
    return [lossAndNorm, ...Object.values(updated)];
  });

  let updates = 0;
  return {
    load(weights) {
      for (const { name, shape: sides, size } of modelState(spec))
        state[name].tensor = tf.tensor(weights[name] ?? new Float32Array(size), sides);
      return Promise.resolve();
    },

    async step(batch, { seed, step }, update) {
      // The backend ignores a device's errors, and a step that did not run would seem fast.
      device.pushErrorScope('validation');
      device.pushErrorScope('out-of-memory');
      const numbers: Record<string, number> = { ...optimizer.scalars(update, ++updates), gradientScale: 1 };
      stepScalarNames(optimizer).forEach((name, index) => (scalars[index].tensor = tf.scalar(numbers[name])));
      tokens.tensor = ints(batch.tokens);
      targets.tensor = ints(batch.targets);
      noise.tensor = ints([seed, step, 0]);
      replay();
      for (const { tensor } of [...scalars, tokens, targets, noise, ...Object.values(state)])
        tensor.dispose();
      for (const [name, { tensor }] of Object.entries(updated)) state[name].tensor = tensor;

      const result = lossAndNorm.tensor;
      const reading = result.data().finally(() => result.dispose());
      const errors = Promise.all([device.popErrorScope(), device.popErrorScope()]);
      await Promise.allSettled([reading, errors]);
      const error = (await errors).find(Boolean);
      if (error) throw new Error(error.message.split('\n')[0]);
      const [loss, gradientNorm] = await reading;
      return { loss, gradientNorm };
    },

    async dispose() {
      await device.queue.onSubmittedWorkDone();
      dispose();
      tf.dispose([positions, mask, ...Object.values(state)].map(({ tensor }) => tensor));
      tf.removeBackend('webgpu');
      device.destroy();
    },
  };
}
