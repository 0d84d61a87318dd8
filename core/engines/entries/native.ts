/** TensorFlow's own library, through the binding of `tfjs-node-gpu`: fused kernels on a CPU, or its CUDA build. */
import type { EngineChoice } from '../interface/choice.ts';
import { activationFloatsPerToken, type EngineEntry } from '../interface/entry.ts';
import { COMPILED, FUSED, PLAIN, type Method } from '../interface/method.ts';

const loadBinding = async (choice: EngineChoice) =>
  (await import('../tensorflow/binding.ts')).loadBinding(choice);

/** The binding takes the last GPU that it sees, so it is shown one or none. */
const onGpu = (uuid: string) => ({
  CUDA_VISIBLE_DEVICES: uuid,
  TF_FORCE_GPU_ALLOW_GROWTH: 'true',
  TF_DETERMINISTIC_OPS: '1',
  // Should a build lack the deterministic kernel for the embedding's gradient, it trains all the same.
  TF_DISABLE_SEGMENT_REDUCTION_OP_DETERMINISM_EXCEPTIONS: '1',
});

export const native: EngineEntry = {
  obstacle: () => null,
  runtime: (device) => (device === 'gpu' ? 'tensorflow-cuda' : 'cpu'),

  environment: ({ gpu }, { lanes, threads }) => ({
    ...(gpu ? onGpu(gpu.uuid) : { CUDA_VISIBLE_DEVICES: '-1' }),
    TF_CPP_MIN_LOG_LEVEL: '2',
    // oneDNN would only replace the few small ops that are not fused, and TensorFlow turns it on by the CPU's make.
    TF_ENABLE_ONEDNN_OPTS: '0',
    TF_NUM_INTRAOP_THREADS: String(threads),
    TF_NUM_INTEROP_THREADS: String(Math.max(2, lanes)),
    // A step frees what the next one allocates. glibc should keep it, not hand it back to the kernel each time.
    MALLOC_TRIM_THRESHOLD_: String(2 ** 30),
    MALLOC_MMAP_THRESHOLD_: String(2 ** 25),
    MALLOC_TOP_PAD_: String(2 ** 26),
  }),

  memory: (device) => ({
    limit: Infinity,
    share: device === 'gpu' ? 0.7 : 0.5,
    threaded: true,
    // Weights and two moments. On a GPU, a running and a fresh gradient, and the update's results. On the CPU, a
    // gradient for each lane, and copies of the first three while they are loaded or saved.
    fixedBytes: (weightBytes, lanes) => 450e6 + (3 + (device === 'gpu' ? 5 : lanes + 4)) * weightBytes,
    tokenBytes(network, length) {
      const { nHead, nLayer, vocabSize } = network.config;
      const withKernels = nLayer * (network.blockActivations + (nHead * length) / 2) + vocabSize;
      return 4 * (device === 'gpu' ? activationFloatsPerToken(network, length) : withKernels);
    },
  }),

  methods({ xla, precision }, _, card) {
    const compiles = xla === 'on' || (xla === 'auto' && card);
    const methods = [...(compiles ? [COMPILED] : []), ...(card ? [PLAIN] : [])].flatMap((method): Method[] =>
      precision === 'bf16' ? [{ ...method, precision }, method] : [method],
    );
    return card ? methods : [...methods, FUSED];
  },

  idleSettings: ({ xla, precision, deterministic }, device) => [
    ...(device === 'cpu' && xla !== 'on' && precision === 'bf16'
      ? ['{setting:precision} has no effect on a CPU, where the run computes in fp32.']
      : []),
    ...(deterministic === 'off' ? ['{setting:deterministic=off} has no effect on the native engine.'] : []),
  ],

  probe: async (choice) => ({
    detail: `TensorFlow ${(await loadBinding(choice)).TF_Version}`,
    capability: null,
  }),

  async load(choice, method = choice.gpu ? PLAIN : FUSED) {
    const binding = await loadBinding(choice);
    return method.compiler === 'xla'
      ? (await import('../tensorflow/xla-runner.ts')).xlaOnTensorFlow(binding, method)
      : (await import('../tensorflow/engine.ts')).tensorFlowEngine(binding, method);
  },
};
