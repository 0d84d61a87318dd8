/** One model's results on an engine. Run as a script, it prints how far the kernels are from the plain graph. */
import fc from 'fast-check';
import { IGNORED } from '../../core/engines/interface/engine.ts';
import { PLAIN } from '../../core/engines/interface/method.ts';
import { openTrainable } from '../../core/engines/interface/model.ts';
import { loadEngine } from '../../core/engines/registry.ts';
import { runtimeName } from '../../core/engines/runtime/runtime.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { byName } from '../../core/nn/network.ts';
import { uniformStream } from '../../core/nn/random.ts';
import { OPTIMIZERS } from '../../core/optim/registry.ts';

export const LARGE_CASE = {
  vocabSize: 333,
  blockSize: 281,
  nHead: 2,
  headWidth: 67,
  sequences: 2,
  dropout: 0.1,
};

export const LARGE_QWEN3 = {
  ...LARGE_CASE,
  architecture: 'qwen3',
  optimizer: 'muon',
  nHead: 4,
  nKvHead: 2,
  headWidth: 38,
};

const upTo = (max) => fc.integer({ min: 1, max });
const common = {
  vocabSize: fc.integer({ min: 2, max: 150 }),
  blockSize: upTo(150),
  sequences: upTo(3),
  dropout: fc.constantFrom(0, 0.3),
  optimizer: fc.constantFrom('adamw', 'muon'),
};
export const ANY_CASE = fc.oneof(
  fc.record({
    ...common,
    nHead: upTo(3),
    headWidth: fc.integer({ min: 3, max: 70 }),
    bias: fc.boolean(),
    activation: fc.constantFrom('gelu', 'gelu_new'),
  }),
  fc.record({
    ...common,
    architecture: fc.constantFrom('llama', 'qwen2', 'qwen3'),
    nHead: fc.constantFrom(2, 6),
    nKvHead: fc.constantFrom(0, 1, 2),
    headWidth: fc.integer({ min: 2, max: 20 }).map((pairs) => 2 * pairs),
    nInner: upTo(100),
  }),
);

export async function computeCase(
  engine,
  { headWidth, sequences, dropout, threads = 1, stray = false, architecture, optimizer = 'adamw', ...size },
) {
  const config = {
    ...freshConfig({ ...size, nLayer: 1, nEmbd: size.nHead * headWidth }, architecture),
    ...size,
    nKvHead: size.nKvHead || size.nHead,
  };
  const uniform = uniformStream([3, 0]);
  const network = networkOf(config);
  const weights = byName(network.parameters, ({ size, shape }) =>
    Float32Array.from({ length: size }, () =>
      shape[1] ? (uniform() - 0.5) * (3 / Math.sqrt(config.nEmbd)) : 0.5 + uniform(),
    ),
  );
  const length = config.blockSize;
  const tokens = () => Int32Array.from({ length: sequences * length }, () => uniform() * config.vocabSize);
  const batch = { tokens: tokens(), targets: stray ? tokens().fill(config.vocabSize) : tokens() };
  if (length > 1) batch.targets[0] = IGNORED;
  const shape = { sequences, length, dropout, layout: { microBatch: 2, lanes: 1, threads } };
  const model = openTrainable(engine, { network, optimizer: OPTIMIZERS[optimizer], shape });
  try {
    await model.load(weights);
    const sequence = model.startSequence();
    const sampled = [];
    for (const more of [[0, 1].slice(0, length - 1), [1]])
      if (more.length) sampled.push(...(await sequence.extend(more)));
    sequence.dispose();
    const results = { sampled, losses: await model.losses(batch), logits: await model.logits(batch) };
    await model.step(
      batch,
      { seed: 1, step: 0 },
      { learningRate: 0.01, beta2: 0.95, momentum: 0.95, weightDecay: 0.1 },
    );
    // After one step, a first moment or a momentum is a share of the clipped gradient.
    return { ...results, ...(await model.read(model.slots.filter(({ name }) => name.startsWith('m')))) };
  } finally {
    await model.dispose();
  }
}

/** The largest difference in any array, as a share of that array's largest value. */
export function worstError(found, expected) {
  const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const errors = Object.entries(expected).map(
    ([name, values]) => largest(values.map((value, i) => value - found[name][i])) / (largest(values) + 1e-4),
  );
  return Math.max(...errors);
}

if (process.argv[1] === import.meta.filename) {
  const choice = { name: 'native', runtime: runtimeName('cpu'), gpu: null };
  const [fused, plain] = [await loadEngine(choice), await loadEngine(choice, PLAIN)];
  const errorOf = async (each) => worstError(await computeCase(fused, each), await computeCase(plain, each));
  console.log(Math.max(await errorOf(LARGE_CASE), await errorOf(LARGE_QWEN3)));
}
