/**
 * Whether a method works on this device: a few steps of a small model of the run's kind, against the portable engine's
 * on the CPU. They run in a process of their own, and a pass is remembered.
 */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import {
  queryWorker,
  PASSED_SELF_CHECK,
  cachedCheck,
  failedSelfCheck,
  recordFailedSelfCheck,
} from '../../engines/checks.ts';
import { PORTABLE, type EngineChoice } from '../../engines/interface/choice.ts';
import { mean, type Engine } from '../../engines/interface/engine.ts';
import type { Method } from '../../engines/interface/method.ts';
import { openTrainable } from '../../engines/interface/model.ts';
import { loadEngine } from '../../engines/registry.ts';
import { freshConfig, initialWeights, networkOf, type ModelConfig } from '../../models/registry.ts';
import { byName, type Network } from '../../nn/network.ts';
import { OPTIMIZERS, type OptimizerName } from '../../optim/registry.ts';
import { AnnealError, failure } from '../../system/errors.ts';

const STEPS = 4;
const SIZE = { vocabSize: 40, blockSize: 64, nLayer: 1, nHead: 2, nKvHead: 1, nEmbd: 32 };
/** Relative. Recent GPUs multiply fp32 in TF32, which like f16 has 10 bits of mantissa; bfloat16 has 7. */
const TOLERANCE = { fp32: 0.005, f16: 0.01, bf16: 0.05 };
/** No other method would fare better. */
const FATAL_CODES = ['no-gpu', 'broken-runtime', 'bad-plugin'];

export interface SelfCheck {
  choice: EngineChoice;
  method: Method;
  architecture: ModelConfig['architecture'];
  optimizer: OptimizerName;
}

export const checkedNetwork = (architecture: SelfCheck['architecture']): Network =>
  networkOf(freshConfig(SIZE, architecture));

/** Each step's loss and gradient norm, then the loss without dropout, and the size of a sample's logits. */
export async function selfCheckValues(
  engine: Engine,
  { method, architecture, optimizer }: Omit<SelfCheck, 'choice'>,
): Promise<number[]> {
  // WebGPU's attention divides a head among threads only from a width of 32 on.
  const config = freshConfig({ ...SIZE, ...(method.compiler === 'wgsl' && { nEmbd: 64 }) }, architecture);
  const network = networkOf(config);
  const initial = initialWeights(config, 1);
  // At their usual size, attention and the MLP would hardly show in the loss.
  const weights = byName(network.parameters, ({ name, group }) =>
    initial[name].map((x) => (group === 'vector' ? x : 10 * x)),
  );
  const dropout = method.attention === 'cudnn' ? 0 : 0.1;
  const shape = {
    sequences: 4,
    length: SIZE.blockSize,
    dropout,
    layout: { microBatch: 2, lanes: 1, threads: 1 },
  };
  const text = Int32Array.from({ length: 4 * shape.length + 1 }, (_, i) => (7 * i * i + i) % SIZE.vocabSize);
  const batch = { tokens: text.slice(0, -1), targets: text.slice(1) };
  const update = { learningRate: 0.01, beta2: 0.95, momentum: 0.95, weightDecay: 0.1 };

  const model = openTrainable(engine, { network, optimizer: OPTIMIZERS[optimizer], shape });
  async function figures(): Promise<number[]> {
    await model.load(weights);
    const steps = await Promise.all(
      Array.from({ length: STEPS }, (_, step) => model.step(batch, { seed: 1, step }, update)),
    );
    const loss = mean(await model.losses(batch));
    const sequence = model.startSequence();
    await sequence.extend([1, 2, 3]);
    const logits = await sequence.extend([4]);
    sequence.dispose();
    return [...steps.flatMap((step) => [step.loss, step.gradientNorm]), loss, Math.hypot(...logits)];
  }
  try {
    await model.prepare?.();
    const found = await figures();
    if (method.deterministic && !isDeepStrictEqual(found, await figures()))
      throw failure('check-failed', 'its results differ from one time to the next', '');
    return found;
  } finally {
    await model.dispose();
  }
}

/** What is wrong with the `found` figures, if anything. */
export function describeDisagreement(
  found: number[],
  expected: number[],
  { precision }: Method,
): string | null {
  const deviation = Math.max(...expected.map((value, i) => Math.abs(found[i] / value - 1)));
  if (deviation <= TOLERANCE[precision]) return null;
  return Number.isFinite(deviation)
    ? `its results differ from the CPU's by ${(100 * deviation).toFixed(1)} %`
    : 'its results are not numbers';
}

/** The answer to `worker.mjs --ask check`: true, or a failure. */
export async function compareWithCpu({ choice, ...trial }: SelfCheck): Promise<true> {
  const found = await selfCheckValues(await loadEngine(choice, trial.method, { isSelfCheck: true }), trial);
  const fault = describeDisagreement(
    found,
    await selfCheckValues(await loadEngine(PORTABLE), trial),
    trial.method,
  );
  if (fault) throw failure('check-failed', fault, '');
  return true;
}

/**
 * Why the method fails here; null if it works. `code` is the hash of the worker's code, since another version may write
 * other programs. A worker runs from a folder of that name.
 */
export async function selfCheck(
  trial: SelfCheck,
  onStart: () => void,
  {
    code = path.basename(path.dirname(process.argv[1])),
    signal,
  }: { code?: string; signal?: AbortSignal } = {},
): Promise<string | null> {
  const { choice, ...topic } = trial;
  try {
    await cachedCheck(
      choice,
      { ...topic, code },
      () => (onStart(), queryWorker(choice, 'check', trial, signal)),
    );
  } catch (error) {
    if (!(error instanceof AnnealError) || FATAL_CODES.includes(error.code)) throw error;
    return error.message.split('\n')[0];
  }
  await cachedCheck(choice, PASSED_SELF_CHECK, () => Promise.resolve(trial.method));
  if (choice.adapter && failedSelfCheck(choice)) recordFailedSelfCheck(choice, null);
  return null;
}
