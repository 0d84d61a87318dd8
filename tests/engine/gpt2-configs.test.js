import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { packWindows, windowsLoss } from '../../core/engines/interface/model.ts';
import { openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { ENGINE_LABELS, NOISE, ONE_OF_EACH_KIND, using } from '../support/engines.js';
import { repeats } from '../support/quick.js';
import { fixture, readJson } from '../support/scratch.js';
import { gpt2With } from '../support/weights.js';

const { models } = readJson(fixture('variants-recorded.json'));
const layout = { microBatch: 1, lanes: 1, threads: 1 };
const shapeFor = (sequences) => ({ sequences, length: 16, dropout: 0, layout });
const withModel = (engine, checkpoint, shape, work) =>
  using(engine, { config: checkpoint.config, weights: readWeights(checkpoint), shape }, work);

// Between them, these two use every primitive that the activations are composed of, but for GELU's.
const onEveryEngine = ({ changes }) => ['hardswish', 'mish'].includes(changes.activation_function);
const cases = models.flatMap((each) =>
  (onEveryEngine(each) ? repeats(ONE_OF_EACH_KIND, ENGINE_LABELS) : ['native']).map((engine) => ({
    engine,
    ...each,
  })),
);

test.each(cases)(
  '$changes gives the loss and the gradient of transformers on $engine',
  async ({ engine, changes, ownHead, loss, gradientNorm }) => {
    const shape = shapeFor(1);
    const window = Uint32Array.from(readJson(fixture('gpt2-recorded.json')).tokens.slice(0, 17));
    await withModel(engine, openCheckpoint(gpt2With(changes, ownHead)), shape, async (model) => {
      expect((await windowsLoss(model, [window], shape)) / 16).toBeCloseTo(loss, 4);
      const { gradients } = await model.gradients(packWindows([window], shape), NOISE);
      expect(Math.hypot(...gradients['h.0.mlp.c_fc.bias']) / gradientNorm).toBeCloseTo(1, 3);
    });
  },
);

test.each([
  ['hf-added-token-flags', 7.32501],
  ['hf-config-forms', 6.64599],
])('%s has the loss that NumPy gives', async (name, loss) => {
  const folder = fixture(`hugging-face/${name}`);
  const checkpoint = openCheckpoint(path.join(folder, 'model'));
  const ids = checkpoint.tokenizer.encode(fs.readFileSync(path.join(folder, 'text.txt'), 'utf8'));
  const windows = Array.from({ length: 10 }, (_, i) => ids.subarray(16 * i, 16 * i + 17));
  const shape = shapeFor(10);
  expect(ids).toHaveLength(172);
  expect(
    (await withModel('native', checkpoint, shape, (model) => windowsLoss(model, windows, shape))) / 160,
  ).toBeCloseTo(loss, 4);
});
