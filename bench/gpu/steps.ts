/** A training step on a GPU: Anneal's, with and without a fixed order of sums, against PyTorch's. */
import os from 'node:os';
import { describeMethod } from '../../core/engines/interface/method.ts';
import { MetricsReader } from '../../core/metrics/log.ts';
import { remove } from '../../core/system/files.ts';
import { appPath } from '../../core/system/paths.ts';
import { median } from '../../core/system/statistics.ts';
import { formatBytes, formatShare } from '../../core/system/units.ts';
import { presetSettings } from '../../core/train/settings/presets.ts';
import { withDefaults, type Settings } from '../../core/train/settings/settings.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { anneal, rounded, run } from '../harness.ts';
import { flagsOnGpu, textWith } from './inputs.ts';

/** `steps` take a few seconds on an H100. `target` is Anneal's speed over PyTorch's. `modern` is Qwen3 with Muon at the preset's size. */
export const MODELS = {
  default: { preset: 'defaults', vocabulary: 65, steps: 1500, target: 2 },
  shakespeare: { preset: 'nanogpt-gpu', vocabulary: 65, steps: 500, target: 1 },
  gpt2: { preset: 'gpt2', vocabulary: 50_257, steps: 100, target: 0.9 },
  'qwen3-small': { preset: 'nanogpt-gpu', modern: true, vocabulary: 65, steps: 500, target: 1 },
  qwen3: { preset: 'gpt2', modern: true, vocabulary: 50_257, steps: 100, target: 1 },
};
export type ModelName = keyof typeof MODELS;

const [OURS, UNORDERED, THEIRS] = ['Anneal', 'Anneal, --deterministic off', 'PyTorch'];

interface Timed {
  step_ms: number;
  params: number;
  memory_bytes: number | null;
}

/** The mean, over all that a run does between the warm-up and its last step, which is evaluated. */
async function timeAnneal(data: string, settings: Settings, warmup: number) {
  const summary = await anneal<Summary>('train', ...flagsOnGpu(data, settings));
  const rows = new MetricsReader(summary.out).catchUp().rows.slice(warmup - 1, -1);
  remove(summary.out);
  const step_ms = (1000 * (rows[rows.length - 1].elapsed - rows[0].elapsed)) / (rows.length - 1);
  return { summary, timed: { step_ms, params: summary.params, memory_bytes: summary.gpu_memory_bytes } };
}

async function timeTorch(python: string, config: object, { batchSize, steps }: Settings, warmup: number) {
  const env = {
    ...process.env,
    BENCH_DEVICE: 'cuda',
    BENCH_MODE: 'compiled',
    BENCH_CORES: String(os.availableParallelism()),
  };
  const args = [JSON.stringify(config), batchSize, steps, warmup].map(String);
  const { stdout } = await run(python, [appPath('bench', 'torch_step.py'), ...args], { env });
  return JSON.parse(stdout) as Timed & { version: string };
}

export async function benchSteps(
  name: ModelName,
  options: { python: string; rounds: number; steps?: number },
): Promise<void> {
  const { preset, vocabulary, target } = MODELS[name];
  const steps = Math.max(4, options.steps ?? MODELS[name].steps);
  const warmup = Math.ceil(steps / 5);
  const settings = withDefaults({
    ...presetSettings(preset),
    ...('modern' in MODELS[name] && { arch: 'qwen3', optimizer: 'muon', dropout: 0 }),
    tokenizer: 'char',
    vocabSize: undefined,
    steps,
    evalInterval: steps,
    evalIters: 1,
  });
  const data = textWith(vocabulary);

  const results: Record<string, Timed[]> = { [OURS]: [], [UNORDERED]: [], [THEIRS]: [] };
  for (let round = 1; round <= options.rounds; round++) {
    const { summary, timed } = await timeAnneal(data, settings, warmup);
    results[OURS].push(timed);
    const method = `${describeMethod(summary)}, ${formatShare(summary.mfu)} of the card's peak`;
    console.log(`${name}, round ${round}: ${rounded(timed.step_ms)} ms by ${method}.`, ...summary.notes);
    results[UNORDERED].push((await timeAnneal(data, { ...settings, deterministic: 'off' }, warmup)).timed);
    const theirs = await timeTorch(options.python, summary.config, settings, warmup);
    if (theirs.params !== timed.params)
      throw new Error(`The models differ: ${theirs.params} and ${timed.params} parameters.`);
    results[THEIRS].push(theirs);
    console.log(`${name}, round ${round}: ${rounded(theirs.step_ms)} ms by PyTorch ${theirs.version}.`);
  }

  const timeOf = (trainer: string) => median(results[trainer].map(({ step_ms }) => step_ms));
  console.log(
    `A step of the ${name} model, in ms: the mean of the steps after the first ${warmup} of ${steps}`,
  );
  console.table(
    Object.entries(results).map(([trainer, rounds]) => ({
      trainer,
      rounds: rounds.map(({ step_ms }) => rounded(step_ms)).join(' '),
      median: rounded(timeOf(trainer)),
      "times PyTorch's speed": rounded(timeOf(THEIRS) / timeOf(trainer)),
      memory: rounds[0].memory_bytes && formatBytes(rounds[0].memory_bytes),
    })),
  );
  const price = formatShare(1 - timeOf(UNORDERED) / timeOf(OURS));
  console.log(
    `The target is ${target} times PyTorch's speed. A fixed order of sums costs ${price} of Anneal's.\n`,
  );
}
