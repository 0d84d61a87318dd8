/** TensorFlow.js's WASM backend, which needs nothing installed. */
import { activationFloatsPerToken, type EngineEntry } from '../interface/entry.ts';
import { PLAIN } from '../interface/method.ts';

const load = async () => (await import('../wasm/engine.ts')).wasmEngine();

export const portable: EngineEntry = {
  obstacle: (device) => (device === 'gpu' ? 'the portable engine runs only on the CPU' : null),
  runtime: () => null,
  environment: () => ({}),

  memory: () => ({
    // All that WebAssembly can address.
    limit: 4e9,
    share: 1,
    threaded: false,
    fixedBytes: (weightBytes, lanes) => lanes * 200e6 + (4 + 5 * lanes) * weightBytes,
    // Nothing is freed until a micro-batch ends.
    tokenBytes: (network, length) => 5 * 4 * activationFloatsPerToken(network, length),
  }),

  methods: () => [PLAIN],
  idleSettings: ({ xla, precision }) =>
    xla === 'on' || precision === 'bf16'
      ? ['{setting:xla} and {setting:precision} have no effect on the portable engine.']
      : [],

  async probe() {
    await (await import('../wasm/lane.ts')).checkBackend();
    return { detail: 'TensorFlow.js on WebAssembly', capability: null };
  },
  load,
};
