/** A step's time on one GPU: Anneal's WebGPU engine, TensorFlow.js's WebGPU backend and eager PyTorch, in turn. */
import os from 'node:os';
import type { Adapter } from '../../core/engines/interface/adapter.ts';
import type { StepResult } from '../../core/engines/interface/engine.ts';
import { totalSize } from '../../core/nn/network.ts';
import { appPath } from '../../core/system/paths.ts';
import { median } from '../../core/system/statistics.ts';
import { StepQueue } from '../../core/train/worker/step-queue.ts';
import { rounded, run } from '../harness.ts';
import { BASELINE, baselineOn, checkAgreement, oursOn, OURS, type Contender } from './contenders.ts';
import { startTraining, type Workload } from './trainer.ts';

const TORCH = 'PyTorch, eager fp32';
/** Anneal's speed over TensorFlow.js's, and its time over PyTorch's. */
const [LEAST_SPEEDUP, MOST_SLOWDOWN] = [3, 2.5];
const FEWEST_STEPS = 3;
/** Of the time that is measured. */
const WARMUP_SHARE = 0.25;

export interface TimingOptions {
  python: string;
  rounds: number;
  seconds: number;
}

/** Keeps the device busy for about that long, as a run's loop does, and waits for the last step. */
async function trainFor(seconds: number, step: () => Promise<StepResult>) {
  const queue = new StepQueue(true);
  const began = performance.now();
  let steps = 0;
  try {
    for (; steps < FEWEST_STEPS || performance.now() - began < 1000 * seconds; steps++) {
      while (queue.isFull) await queue.oldest();
      queue.add(step);
    }
    while (queue.length > 0) await queue.oldest();
  } finally {
    await queue.abandon();
  }
  return { steps, ms: (performance.now() - began) / steps };
}

async function timeOnWebGpu(contender: Contender, workload: Workload, seconds: number) {
  const trainer = await contender.open(workload);
  try {
    const step = await startTraining(trainer, workload);
    const first = [await step(), await step()];
    await trainFor(WARMUP_SHARE * seconds, step);
    return { first, ...(await trainFor(seconds, step)) };
  } finally {
    await trainer.dispose();
  }
}

async function timeTorch(python: string, device: 'gpu' | 'cpu', { config, spec }: Workload, steps: number) {
  const sizes = {
    ...{ vocab_size: config.vocabSize, block_size: config.blockSize, dropout: spec.shape.dropout },
    ...{ n_layer: config.nLayer, n_head: config.nHead, n_embd: config.nEmbd },
  };
  const warmup = FEWEST_STEPS + Math.ceil(WARMUP_SHARE * steps);
  const args = [JSON.stringify(sizes), spec.shape.sequences, warmup + steps, warmup].map(String);
  const env = {
    ...process.env,
    ...{ BENCH_DEVICE: device, BENCH_MODE: 'eager', BENCH_PRECISION: 'fp32' },
    BENCH_CORES: String(os.availableParallelism()),
    // NVIDIA's containers set this, which turns TF32 on whatever a program asks for.
    TORCH_ALLOW_TF32_CUBLAS_OVERRIDE: '0',
  };
  const { stdout } = await run(python, [appPath('bench', 'torch_step.py'), ...args], { env });
  const theirs = JSON.parse(stdout) as { step_ms: number; params: number; version: string; device: string };
  const ours = totalSize(spec.network.parameters);
  if (theirs.params !== ours) throw new Error(`The models differ: ${theirs.params} and ${ours} parameters.`);
  return theirs;
}

/** A Python's own reason is the last line of its traceback. */
function reasonOf(error: unknown): string {
  const { stderr, message } = error as Error & { stderr?: string };
  return (stderr?.trim().split('\n').at(-1) || message).replace(/\.$/, '');
}

function ratioLines(times: Map<string, number[]>, isGpu: boolean): string[] {
  const [ours, baseline, torch] = [OURS, BASELINE, TORCH]
    .map((name) => times.get(name))
    .map((ms) => ms && median(ms));
  const against = (target: string, isMet: boolean) =>
    isGpu ? ` (${target}: ${isMet ? 'met' : 'MISSED'})` : '';
  return [
    ours && baseline
      ? `In fp32, Anneal is ${rounded(baseline / ours)} times as fast as TensorFlow.js` +
        against(`at least ${LEAST_SPEEDUP}`, baseline / ours >= LEAST_SPEEDUP)
      : 'The ratio to TensorFlow.js is unmeasured',
    ours && torch
      ? `In fp32, Anneal takes ${rounded(ours / torch)} times PyTorch's time` +
        against(`at most ${MOST_SLOWDOWN}`, ours / torch <= MOST_SLOWDOWN)
      : 'The ratio to PyTorch is unmeasured',
  ];
}

/** A trainer that fails, perhaps for lack of memory, costs only its own figures. */
export async function benchTimes(
  adapter: Adapter,
  name: string,
  workload: Workload,
  { python, rounds, seconds }: TimingOptions,
): Promise<void> {
  const isGpu = !adapter.software;
  const times = new Map<string, number[]>();
  const failed = new Set<string>();
  let ours: Awaited<ReturnType<typeof timeOnWebGpu>> | undefined;

  async function timeRound(trainer: string, round: number, time: () => Promise<[ms: number, how: string]>) {
    if (failed.has(trainer)) return;
    try {
      const [ms, how] = await time();
      times.set(trainer, [...(times.get(trainer) ?? []), ms]);
      console.log(`${name}, round ${round}: ${rounded(ms)} ms by ${trainer}, ${how}.`);
    } catch (error) {
      failed.add(trainer);
      times.delete(trainer);
      const hint = trainer === TORCH ? ' With --python, name a Python that has PyTorch for this GPU.' : '';
      console.error(`${name}: ${trainer} was not timed. ${reasonOf(error)}.${hint}`);
      if (trainer !== TORCH) process.exitCode = 1;
    }
  }

  for (let round = 1; round <= rounds; round++) {
    for (const contender of [...oursOn(adapter), baselineOn(adapter)])
      await timeRound(contender.name, round, async () => {
        const timed = await timeOnWebGpu(contender, workload, seconds);
        if (contender.name === OURS) ours = timed;
        if (ours) checkAgreement(contender, timed.first, ours.first);
        return [timed.ms, `over ${timed.steps} steps`];
      });
    await timeRound(TORCH, round, async () => {
      const steps = ours?.steps ?? FEWEST_STEPS;
      const { step_ms, version, device } = await timeTorch(python, isGpu ? 'gpu' : 'cpu', workload, steps);
      return [step_ms, `over ${steps} steps, with version ${version} on the ${device}`];
    });
  }

  const reference = times.get(OURS);
  console.log(`A step of the ${name} model, in ms: the mean after a warm-up`);
  console.table(
    [...times].map(([trainer, ms]) => ({
      trainer,
      rounds: ms.map(rounded).join(' '),
      median: rounded(median(ms)),
      ...(reference && { "times Anneal's in fp32": rounded(median(ms) / median(reference)) }),
    })),
  );
  for (const line of ratioLines(times, isGpu)) console.log(`${line}.`);
  if (!isGpu)
    console.log('These are the times of a software adapter and a CPU. They say nothing about a GPU.');
  console.log();
}
