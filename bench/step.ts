/** Training steps: Anneal against the same models in Keras and PyTorch, in turn, and against the machine's SGEMM. */
import os from 'node:os';
import type { Timing } from '../core/api/features/timings.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import {
  TIMING_MODEL_NAMES,
  TIMING_MODELS,
  type TimingModelName,
} from '../core/train/settings/timing-models.ts';
import { anneal, rounded, run } from './harness.ts';
import { kerasPython, torchPython } from './peers.ts';

const ROUNDS = 3;
const [KERAS, TORCH] = ['Keras', 'PyTorch'];

async function timeAnneal(size: TimingModelName, engine: string): Promise<Timing> {
  const flags = ['--sizes', size, '--engine', engine, '--device', 'cpu'];
  return (await anneal<{ results: Timing[] }>('bench', ...flags)).results[0];
}

export async function benchStep(): Promise<void> {
  const [keras, torch] = [await kerasPython(), await torchPython()];
  const shared = {
    ...process.env,
    CUDA_VISIBLE_DEVICES: '-1',
    BENCH_CORES: String(os.availableParallelism()),
  };
  const kerasWith = (TF_ENABLE_ONEDNN_OPTS: string) => ({
    program: [keras, appPath('bench', 'keras_step.py')],
    env: { ...shared, KERAS_BACKEND: 'tensorflow', TF_ENABLE_ONEDNN_OPTS },
  });
  const torchWith = (BENCH_MODE: string) => ({
    program: [torch, appPath('bench', 'torch_step.py')],
    env: { ...shared, BENCH_MODE },
  });
  const peers = {
    [`${KERAS}, oneDNN on`]: kerasWith('1'),
    [`${KERAS}, oneDNN off`]: kerasWith('0'),
    [`${TORCH}, eager`]: torchWith('eager'),
    [`${TORCH}, compiled`]: torchWith('compiled'),
  };
  /** The better of two libraries', since each is tuned for some makes of CPU. */
  async function sgemmRate(): Promise<number> {
    const rates = [];
    for (const python of [keras, torch])
      rates.push(Number((await run(python, [appPath('bench', 'sgemm.py')])).stdout));
    return Math.max(...rates);
  }

  for (const size of TIMING_MODEL_NAMES) {
    const { batchSize, steps } = TIMING_MODELS[size];
    const times: Record<string, number[]> = {};
    const add = (trainer: string, ms: number | null) => (times[trainer] ??= []).push(ms as number);
    const [rates, limits]: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      const ours = await timeAnneal(size, 'native');
      add('Anneal', ours.step_ms);
      rates.push(ours.gflops);
      limits.push(await sgemmRate());
      for (const [
        peer,
        {
          program: [python, script],
          env,
        },
      ] of Object.entries(peers)) {
        const args = [script, JSON.stringify(ours.config), String(batchSize), String(steps)];
        const theirs = JSON.parse((await run(python, args, { env })).stdout) as Pick<
          Timing,
          'step_ms' | 'params'
        >;
        if (theirs.params !== ours.params)
          throw new Error(`The models differ: ${theirs.params} and ${ours.params} parameters.`);
        add(peer, theirs.step_ms);
      }
      if (size === 'default') add('Anneal, portable', (await timeAnneal(size, 'portable')).step_ms);
    }

    console.log(`A step of the ${size} model, in ms: the median of ${steps} steps, in ${ROUNDS} rounds`);
    console.table(
      Object.entries(times).map(([trainer, rounds]) => ({
        trainer,
        rounds: rounds.map(rounded).join(' '),
        median: rounded(median(rounds)),
        "times Anneal's": rounded(median(rounds) / median(times.Anneal)),
      })),
    );
    const best = (family: string) =>
      Math.min(
        ...Object.entries(times).flatMap(([name, rounds]) => (name.startsWith(family) ? median(rounds) : [])),
      );
    const against = (family: string) =>
      `${rounded(best(family) / median(times.Anneal))} times the faster ${family}`;
    const share = Math.round((100 * median(rates)) / median(limits));
    console.log(
      `Anneal is ${against(KERAS)}, and ${against(TORCH)}. Its ${rounded(median(rates))} GFLOP/s are ${share} % of SGEMM's ${rounded(median(limits))}.`,
    );
    if (size === 'default')
      console.log(
        `The portable engine takes ${rounded(best('Anneal, portable') / best(KERAS))} times the faster Keras's time.`,
      );
    console.log();
  }
}
