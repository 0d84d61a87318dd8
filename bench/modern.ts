/** Qwen3 with Muon on the CPU: its step against PyTorch's, and the preset `modern` against nanoGPT's recipe. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { exampleText } from '../core/data/example-text.ts';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { trainFlags } from '../core/train/settings/command-line.ts';
import { TIMING_MODEL_NAMES, TIMING_MODELS } from '../core/train/settings/timing-models.ts';
import type { Summary } from '../core/train/worker/summary.ts';
import { anneal, rounded, run, scratch, startAnnealIn } from './harness.ts';
import { torchPython } from './peers.ts';

const ROUNDS = 3;
const NANOGPT_SIZE = '--batch-size 12 --block-size 64 --dropout 0 --device cpu';
const RECIPES = ['--lr 1e-3 --beta2 0.99 --steps 2000', '--preset modern --steps 280'];

export async function benchModernStep(): Promise<void> {
  const python = await torchPython();
  const data = path.join(scratch, 'fables.txt');
  fs.writeFileSync(data, exampleText(1_000_000));
  const rows = [];
  for (const size of TIMING_MODEL_NAMES) {
    const { batchSize, steps } = TIMING_MODELS[size];
    const settings = {
      ...TIMING_MODELS[size],
      arch: 'qwen3',
      optimizer: 'muon',
      dropout: 0,
      evalIters: 1,
      device: 'cpu',
    } as const;
    const times = { Anneal: [] as number[], eager: [] as number[], compiled: [] as number[] };
    for (let round = 0; round < ROUNDS; round++) {
      const ours = await anneal<Summary>('train', ...trainFlags({ data: [data], settings }));
      times.Anneal.push(ours.step_ms as number);
      for (const mode of ['eager', 'compiled'] as const) {
        const env = { ...process.env, BENCH_MODE: mode, BENCH_CORES: String(os.availableParallelism()) };
        const args = [appPath('bench', 'torch_step.py'), JSON.stringify(ours.config), batchSize, steps].map(
          String,
        );
        const theirs = JSON.parse((await run(python, args, { env })).stdout) as {
          step_ms: number;
          params: number;
        };
        if (theirs.params !== ours.params)
          throw new Error(`The models differ: ${theirs.params} and ${ours.params} parameters.`);
        times[mode].push(theirs.step_ms);
      }
    }
    const [ours, eager, compiled] = Object.values(times).map((rounds) => median(rounds));
    rows.push({
      size,
      Anneal: rounded(ours),
      'PyTorch, eager': rounded(eager),
      'PyTorch, compiled': rounded(compiled),
      "times the faster one's speed": rounded(Math.min(eager, compiled) / ours),
    });
  }
  console.log(`A step of Qwen3 with Muon in fp32, in ms: the median of ${ROUNDS} rounds`);
  console.table(rows);
}

/** Each run has a new workspace, so it tokenizes the text and starts the supervisor. */
export async function benchRecipes(texts: string[]): Promise<void> {
  if (texts.length === 0) return console.log('Skipped: the recipes, which need a text file as an argument.');
  const rows = [];
  for (const text of texts) {
    let first: number | undefined;
    for (const recipe of RECIPES) {
      const workspace = fs.mkdtempSync(path.join(scratch, 'recipe-'));
      const began = performance.now();
      const { stdout } = await startAnnealIn(
        workspace,
        'train',
        '--data',
        text,
        ...`${NANOGPT_SIZE} ${recipe}`.split(' '),
      );
      const seconds = (performance.now() - began) / 1000;
      const { last_val } = JSON.parse(stdout) as Summary;
      first ??= seconds;
      rows.push({
        text: path.basename(text),
        recipe,
        'validation loss': last_val?.toFixed(3),
        seconds: rounded(seconds),
        'times the first': rounded(seconds / first),
      });
    }
  }
  console.log("At nanoGPT's size for a CPU, on characters, from the command to its end");
  console.table(rows);
}
