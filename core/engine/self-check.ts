/**
 * Whether a way of computing works on this device: a few steps of a small model, against the portable engine's on the
 * CPU. They run in a process of their own, since XLA may fail by ending its process. A pass is remembered.
 */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { freshConfig, mapParameters } from '../model/config.ts';
import { initialWeights } from '../model/initialize.ts';
import { AnnealError, type Problem } from '../system/errors.ts';
import { readTextIfPresent, replaceFile, sha256 } from '../system/files.ts';
import { lastWords } from '../system/processes.ts';
import { cpuChoice, type EngineChoice } from './choice.ts';
import { mean, type Engine } from './engine.ts';
import { loadEngine } from './load.ts';
import type { Method } from './method.ts';
import { runtimeFiles } from './runtime.ts';

const STEPS = 4;
const TIMEOUT_MS = 600_000;
/** Relative. Recent GPUs multiply fp32 in TF32, which has 10 bits of mantissa; bfloat16 has 7. */
const TOLERANCE = { fp32: 0.005, bf16: 0.05 };

export interface Trial {
  choice: EngineChoice;
  method: Method;
}

/** Each step's loss and gradient norm, and the loss without dropout that they lead to. */
export function trialFigures(engine: Engine): number[] {
  const config = freshConfig({ vocabSize: 40, blockSize: 16, nLayer: 1, nHead: 2, nEmbd: 32 });
  const initial = initialWeights(config, 1);
  // At their usual size, attention and the MLP would hardly show in the loss.
  const weights = mapParameters(config, ({ name, shape }) =>
    initial[name].map((x) => (shape[1] ? 10 * x : x)),
  );
  const shape = { sequences: 4, length: 16, dropout: 0.1, layout: { microBatch: 2, lanes: 1, threads: 1 } };
  const text = Int32Array.from({ length: 65 }, (_, i) => (7 * i * i + i) % config.vocabSize);
  const batch = { tokens: text.slice(0, -1), targets: text.slice(1) };
  const model = engine.open(config, weights, shape);
  const update = { learningRate: 0.01, beta2: 0.95, weightDecay: 0.1 };
  const steps = Array.from({ length: STEPS }, (_, step) => model.step(batch, { seed: 1, step }, update));
  const figures = [
    ...steps.flatMap(({ loss, gradientNorm }) => [loss, gradientNorm]),
    mean(model.losses(batch)),
  ];
  model.dispose();
  return figures;
}

/** What is wrong with the `found` figures, if anything. */
export function disagreement(found: number[], expected: number[], { precision }: Method): string | null {
  const deviation = Math.max(...expected.map((value, i) => Math.abs(found[i] / value - 1)));
  if (deviation <= TOLERANCE[precision]) return null;
  return Number.isFinite(deviation)
    ? `its results differ from the CPU's by ${(100 * deviation).toFixed(1)} %`
    : 'its results are not numbers';
}

/** The answer to `worker.mjs --ask check`. */
export async function compareWithCpu({ choice, method }: Trial): Promise<string | null> {
  const found = trialFigures(await loadEngine(choice, method));
  return disagreement(found, trialFigures(await loadEngine(cpuChoice(null))), method);
}

function askWorker(trial: Trial): Promise<string | null> {
  return new Promise((resolve, reject) => {
    const options = { timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 1 << 26 } as const;
    execFile(process.execPath, [process.argv[1], '--ask', 'check'], options, (error, stdout, stderr) => {
      if (error)
        return resolve(
          `it ended with ${error.signal ?? `status ${error.code}`} (${lastWords(stderr, 1).replace(/^.*?:\d+\] /, '')})`,
        );
      const { value, problem } = JSON.parse(stdout) as { value: string | null; problem?: Problem };
      // No other method would fare better.
      if (problem && ['no-gpu', 'broken-runtime'].includes(problem.code)) reject(new AnnealError(problem));
      else resolve(problem ? problem.message.split('\n')[0] : value);
    }).stdin?.end(JSON.stringify(trial));
  });
}

/** Another machine, card or driver is checked anew. */
function passFile({ choice: { runtime, gpu }, method }: Trial): string {
  const driver = gpu && readTextIfPresent('/proc/driver/nvidia/version');
  const identity = JSON.stringify([os.hostname(), gpu?.name, driver, process.env.XLA_FLAGS, method]);
  return path.join(runtimeFiles(runtime as string).root, `checked-${sha256([identity]).slice(0, 16)}`);
}

/** For a worker. Why the method fails here; null if it works. */
export async function selfCheck(trial: Trial, onStart: () => void): Promise<string | null> {
  const file = passFile(trial);
  if (fs.existsSync(file)) return null;
  onStart();
  const fault = await askWorker(trial);
  try {
    if (!fault) replaceFile(file, '');
  } catch {
    // The runtime may be someone else's. The check is then repeated.
  }
  return fault;
}
