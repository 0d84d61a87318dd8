/** The WebGPU engine: a model's primitives are traced, fused into WGSL, and run on any GPU through Dawn. */
import type { Engine } from '../interface/engine.ts';
import type { LoadOptions } from '../interface/entry.ts';
import type { Method } from '../interface/method.ts';
import { requestDevice } from './adapter.ts';
import { Allocation } from './allocation.ts';
import type { PlannedBuffer } from './compiler/graph.ts';
import { BUSY, type Target } from './compiler/target.ts';
import { Device } from './device.ts';
import { fitMicroBatch } from './memory.ts';
import { openModel } from './model.ts';
import { Programs } from './programs.ts';

/** Kernels count elements in 32 bits, with room to spare. */
const MOST_BINDING_BYTES = 2 ** 32;

export async function openDevice(
  adapter: GPUAdapter,
  method: Method,
): Promise<{ device: Device; target: Target }> {
  const isHalf = method.precision === 'f16';
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const gpu = await requestDevice(adapter, {
    // TensorFlow.js declares an older list of features, which hides today's.
    requiredFeatures: [
      ...(isHalf ? ['shader-f16'] : []),
      ...(method.subgroups ? ['subgroups'] : []),
    ] as GPUFeatureName[],
    requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
  });
  const target = {
    bindingBytes: Math.min(MOST_BINDING_BYTES, maxBufferSize, maxStorageBufferBindingSize),
    subgroupSize: method.subgroups ? (adapter.info.subgroupMinSize ?? 1) : 1,
    isHalf,
    busy: BUSY.gpu,
  };
  return { device: new Device(gpu), target };
}

export function engineOn(device: Device, target: Target): Engine {
  async function allocate(buffers: Set<PlannedBuffer>): Promise<void> {
    const trial = new Allocation(device);
    await device
      .checked(() => buffers.forEach((buffer) => trial.bufferOf(buffer)))
      .finally(() => trial.free());
  }
  return {
    runsAhead: true,
    open: (spec) => openModel(device, new Programs(spec, target)),
    reserve: (spec, budget) => fitMicroBatch(spec, target, budget, allocate),
    liveTensors: () => device.liveBuffers,
  };
}

export async function webGpuEngine(
  adapter: GPUAdapter,
  method: Method,
  { isSelfCheck }: LoadOptions = {},
): Promise<Engine> {
  const { device, target } = await openDevice(adapter, method);
  return engineOn(device, isSelfCheck ? { ...target, busy: BUSY.selfCheck } : target);
}
