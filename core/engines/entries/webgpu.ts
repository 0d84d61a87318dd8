/** Anneal's own shaders, through Dawn: on any GPU that has Metal, Direct3D 12 or Vulkan, or on a software adapter. */
import { passAdapterVariables } from '../interface/adapter-variables.ts';
import type { Adapter } from '../interface/adapter.ts';
import type { EngineEntry } from '../interface/entry.ts';
import { SHADERS, type Method } from '../interface/method.ts';

const LOGITS_BYTES = 256e6;

const dawn = () => import('../webgpu/adapter.ts');

export const webgpu: EngineEntry = {
  obstacle: () => null,
  runtime: () => null,

  environment: ({ gpu }) => ({
    ...passAdapterVariables(),
    // Dawn ignores it, but it tells the supervisor which card's utilization to record.
    ...(gpu?.uuid.startsWith('GPU-') && { CUDA_VISIBLE_DEVICES: gpu.uuid }),
  }),

  memory: () => ({
    limit: Infinity,
    share: 0.5,
    threaded: true,
    activationLimit: 2 ** 31,
    // Weights, two moments, the gradient, and room for the update to work in.
    fixedBytes: (weightBytes) => 5 * weightBytes,
    // Of attention's scores only the dropout mask is kept, as bits. Logits are made in parts, and a model that fills
    // those has few sequences in a micro-batch.
    tokenBytes: ({ config: { nHead, nLayer, vocabSize }, blockActivations }, length) =>
      nLayer * (4 * blockActivations + (nHead * length) / 8) +
      Math.min(4 * vocabSize, LOGITS_BYTES / (2 * length)),
  }),

  methods({ precision }, _, card) {
    const precisions = card?.f16 && precision !== 'fp32' ? (['f16', 'fp32'] as const) : (['fp32'] as const);
    return precisions.flatMap((each) =>
      (card?.subgroups ? [true, false] : [false]).map((subgroups): Method => ({
        ...SHADERS,
        precision: each,
        subgroups,
      })),
    );
  },

  idleSettings: ({ xla, precision, deterministic }) => [
    ...(xla === 'on' ? ['{setting:xla=on} has no effect on the WebGPU engine.'] : []),
    ...(precision === 'bf16'
      ? ['{setting:precision=bf16} has no effect on WebGPU, which takes f16 where the GPU has it, else fp32.']
      : []),
    ...(deterministic === 'off' ? ['{setting:deterministic=off} has no effect on the WebGPU engine.'] : []),
  ],

  async probe(choice) {
    const adapter = choice.adapter as Adapter;
    await (await dawn()).tryAdapter(adapter);
    return { detail: adapter.name, capability: null, f16: adapter.f16, subgroups: adapter.subgroups };
  },

  async load(choice, method = SHADERS, options) {
    const adapter = await (await dawn()).openAdapter(choice.adapter as Adapter);
    return (await import('../webgpu/engine.ts')).webGpuEngine(adapter, method, options);
  },
};
