/** The step as one StableHLO program: through a PJRT plugin, or on a CPU without one, through TensorFlow. */
import { userPath } from '../../system/paths.ts';
import type { EngineChoice } from '../interface/choice.ts';
import type { EngineEntry } from '../interface/entry.ts';
import { COMPILED, type Method } from '../interface/method.ts';
import { runtimeFiles } from '../runtime/runtime.ts';
import { native } from './native.ts';

/** Compute capabilities. */
const [AMPERE, HOPPER] = [8, 9];

function ownPlugin(): string | undefined {
  const given = process.env.ANNEAL_PJRT_PLUGIN;
  return given ? userPath(given) : undefined;
}

/** Null where TensorFlow runs the program. On a server, the variable comes from its set-up line. */
function pluginOf({ plugin, runtime, gpu }: EngineChoice): string | null {
  return plugin ?? (gpu && (ownPlugin() ?? runtimeFiles(runtime as string).plugin));
}

const pjrt = () => import('../xla/pjrt/engine.ts');

export const xla: EngineEntry = {
  obstacle: () => null,
  runtime: (device) => (device === 'gpu' ? 'cuda' : 'cpu'),
  plugin: (device, request) => (device === 'gpu' || request.device === 'cpu' ? ownPlugin() : undefined),

  environment(choice, { lanes, threads }) {
    // XLA divides each operation among the cores.
    if (!choice.gpu && !choice.plugin)
      return native.environment(choice, { lanes: 1, threads: lanes * threads });
    return {
      CUDA_VISIBLE_DEVICES: choice.gpu?.uuid ?? '-1',
      // A worker takes its environment from the supervisor, which may have been started with another plugin.
      ANNEAL_PJRT_PLUGIN: choice.plugin ?? '',
      TF_CPP_MIN_LOG_LEVEL: '2',
      // A thread waits for each step in flight, and a checkpoint's download must not queue behind them.
      UV_THREADPOOL_SIZE: '16',
    };
  },

  // Fitted to the compiler's figures, which `npm run verify` prints beside these.
  memory: (device) => ({
    limit: Infinity,
    share: device === 'gpu' ? 0.9 : 0.5,
    threaded: true,
    fixedBytes: (weightBytes) => 1e9 + 7 * weightBytes,
    tokenBytes({ config: { nEmbd, nHead, nLayer, vocabSize }, blockActivations }, length, method) {
      const scores = method?.attention === 'cudnn' ? 0 : 2 * nHead * length;
      const narrow = nLayer * (blockActivations - 3 * nEmbd + scores) + vocabSize;
      return (method?.precision === 'bf16' ? 2 : 4) * narrow + 4 * nLayer * 2 * nEmbd;
    },
  }),

  methods({ precision, deterministic, dropout }, { cache: { headWidth } }, card) {
    const full: Method = { ...COMPILED, deterministic: !card || deterministic === 'on' };
    const capability = card?.capability ?? 0;
    if (precision === 'fp32' || (precision === 'auto' && capability < AMPERE)) return [full];
    const half: Method = { ...full, precision: 'bf16' };
    // cuDNN draws dropout masks of its own, which no other engine and no resume could repeat.
    const suitsCudnn =
      capability >= AMPERE &&
      dropout === 0 &&
      headWidth % 8 === 0 &&
      headWidth <= (capability >= HOPPER ? 256 : 128);
    return [...(suitsCudnn ? [{ ...half, attention: 'cudnn' as const }] : []), half, full];
  },

  idleSettings: ({ deterministic }, device) =>
    device === 'cpu' && deterministic === 'off'
      ? ['{setting:deterministic=off} has no effect on a CPU.']
      : [],

  async probe(choice) {
    const plugin = pluginOf(choice);
    return plugin ? (await pjrt()).probePlugin(plugin, choice.gpu?.name ?? null) : native.probe(choice);
  },

  async load(choice, method = COMPILED, options) {
    const plugin = pluginOf(choice);
    if (!plugin) return native.load(choice, method, options);
    return (await pjrt()).pjrtEngine(plugin, choice.gpu?.name ?? null, method, options);
  },
};
