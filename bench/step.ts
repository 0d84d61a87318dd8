/** A training step at the default settings: Anneal against the same model in Keras, in alternating rounds. */
import fs from 'node:fs';
import path from 'node:path';
import { appPath } from '../core/system/paths.ts';
import { median } from '../core/system/statistics.ts';
import { exampleText } from '../core/text/example-text.ts';
import type { Summary } from '../core/train/summary.ts';
import { FIELDS } from '../core/train/settings.ts';
import { anneal, run, scratch } from './harness.ts';
import { pythonWith } from './peers.ts';

const ROUNDS = 3;
const STEPS = 25;

export async function benchStep(): Promise<void> {
  const python = await pythonWith('keras', 'tensorflow=2.19=cpu*', 'keras');
  const data = path.join(scratch, 'fables.txt');
  fs.writeFileSync(data, exampleText());
  const times: Record<string, number[]> = { Anneal: [], 'Keras, oneDNN on': [], 'Keras, oneDNN off': [] };

  for (let round = 0; round < ROUNDS; round++) {
    const ours = await anneal<Summary>(
      'train',
      '--data',
      data,
      '--steps',
      STEPS,
      '--eval-iters',
      1,
      '--engine',
      'native',
      '--device',
      'cpu',
    );
    times.Anneal.push(ours.step_ms as number);
    for (const oneDnn of ['on', 'off']) {
      const args = [
        appPath('bench', 'keras_step.py'),
        JSON.stringify(ours.config),
        String(FIELDS.batchSize.default),
        String(STEPS),
      ];
      const env = {
        ...process.env,
        TF_ENABLE_ONEDNN_OPTS: oneDnn === 'on' ? '1' : '0',
        CUDA_VISIBLE_DEVICES: '-1',
        KERAS_BACKEND: 'tensorflow',
      };
      const theirs = JSON.parse((await run(python, args, { env })).stdout) as {
        step_ms: number;
        params: number;
      };
      if (theirs.params !== ours.params)
        throw new Error(`The models differ: ${theirs.params} and ${ours.params} parameters.`);
      times[`Keras, oneDNN ${oneDnn}`].push(theirs.step_ms);
    }
  }

  console.log(`A step at the defaults, in ms: the median of ${STEPS} steps, in ${ROUNDS} rounds`);
  console.table(
    Object.entries(times).map(([trainer, rounds]) => ({
      trainer,
      rounds: rounds.map(Math.round).join(' '),
      median: Math.round(median(rounds)),
      "times Anneal's": Number((median(rounds) / median(times.Anneal)).toFixed(2)),
    })),
  );
}
