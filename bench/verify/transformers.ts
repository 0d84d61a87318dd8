/** Anneal against transformers and PyTorch, on models that each has saved, and on any that are named. */
import fs from 'node:fs';
import path from 'node:path';
import { exampleText } from '../../core/data/example-text.ts';
import type { EngineChoice } from '../../core/engines/interface/choice.ts';
import type { Engine } from '../../core/engines/interface/engine.ts';
import { openTrainable, packWindows } from '../../core/engines/interface/model.ts';
import { engineProcess, loadEngine } from '../../core/engines/registry.ts';
import { runtimeName } from '../../core/engines/runtime/runtime.ts';
import { openCheckpoint, readWeights } from '../../core/models/checkpoint.ts';
import { networkOf } from '../../core/models/registry.ts';
import { adamW } from '../../core/optim/adamw.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { anneal, scratch } from '../harness.ts';
import { askTransformers } from '../peers.ts';

/**
 * fp32 rounds in proportion to a value, and a trained GPT-2's logits reach 100 and more. So differences may reach the larger of these
 * bounds. A loss is a difference of logits, and has their error, however small it is itself.
 */
const TOLERANCE = { absolute: 1e-4, ofLargestLogit: 1e-5 };
const STEPS = 20;
const UPDATE = { learningRate: 1e-3, beta2: 0.95, weightDecay: 0.1 };
const LAYOUT = { microBatch: 1, lanes: 2, threads: 1 };
const TEXT = `  Naïve café, 東京 🙂\tit's 3.14!<|endoftext|>\n\n${exampleText(20_000)}`;

/** The forms in which transformers saves a GPT-2. */
const FORMS = {
  'fp32, tokenizer.json': {},
  'fp16, no prefix, merges.txt': { dtype: 'float16', bare: true, merges: true },
  'bf16, shards': { dtype: 'bfloat16', shards: '50KB' },
  'own head, scaled by layer': {
    config: { tie_word_embeddings: false, scale_attn_by_inverse_layer_idx: true },
  },
  'logits near 100': { config: { tie_word_embeddings: false }, offset: true },
  relu: { config: { activation_function: 'relu' } },
};

const CHOICE: EngineChoice = { name: 'native', runtime: runtimeName('cpu'), gpu: null };

const largestDifference = (ours: ArrayLike<number>, theirs: number[]) =>
  theirs.reduce(
    (most, value, i) => Math.max(most, Math.abs(value - ours[i])),
    ours.length === theirs.length ? 0 : NaN,
  );

async function compare(engine: Engine, model: string, folder: string) {
  const checkpoint = openCheckpoint(folder);
  const { config, tokenizer } = checkpoint;
  const unknown = new Set(tokenizer.unknownIn(TEXT));
  const text = TEXT.replace(/./gsu, (character) => (unknown.has(character) ? '' : character));
  const shape = { sequences: 3, length: Math.min(48, config.blockSize), dropout: 0, layout: LAYOUT };
  const { sequences, length } = shape;
  const request = {
    work: 'check',
    folder: checkpoint.folder,
    text,
    sequences,
    length,
    steps: STEPS,
    update: UPDATE,
  };
  const theirs = await askTransformers<Record<'astray' | 'ids' | 'logits' | 'losses', number[]>>({
    ...request,
    bias: config.bias,
  });

  const ids = tokenizer.encode(text);
  const window = (index: number) => ids.subarray(index * length, (index + 1) * length + 1);
  const batch = (step: number) =>
    packWindows(
      Array.from({ length: sequences }, (_, i) => window(step + i)),
      shape,
    );
  const ours = openTrainable(engine, { network: networkOf(config), optimizer: adamW, shape });
  await ours.load(readWeights(checkpoint));
  const logits = largestDifference(await ours.logits(batch(0)), theirs.logits);
  const stepped = [];
  for (let step = 0; step < STEPS; step++)
    stepped.push((await ours.step(batch(step), { seed: 0, step }, UPDATE)).loss);
  await ours.dispose();
  const losses = largestDifference(stepped, theirs.losses);
  const largestLogit = theirs.logits.reduce((most, logit) => Math.max(most, Math.abs(logit)), 0);
  const bound = Math.max(TOLERANCE.absolute, TOLERANCE.ofLargestLogit * largestLogit);
  const sameIds = largestDifference(ids, theirs.ids) === 0;
  return {
    model,
    'unmatched weights': theirs.astray.length,
    'same ids': sameIds,
    logits: logits.toExponential(1),
    [`losses of ${STEPS} steps`]: losses.toExponential(1),
    bound: bound.toExponential(1),
    agrees: theirs.astray.length === 0 && sameIds && logits < bound && losses < bound,
  };
}

export async function verifyTransformers(folders: string[]): Promise<boolean> {
  Object.assign(process.env, engineProcess(CHOICE, LAYOUT).environment);
  const engine = await loadEngine(CHOICE);
  const data = path.join(scratch, 'text.txt');
  fs.writeFileSync(data, TEXT);
  const brief = ['--data', data, '--steps', 60, '--warmup', 10, '--device', 'cpu'];
  const trained = async (...flags: string[]) =>
    (await anneal<Summary>('train', ...brief, ...flags)).checkpoint;

  const rows = [];
  for (const tokenizer of ['char', 'bpe'])
    rows.push(await compare(engine, `ours, ${tokenizer}`, await trained('--tokenizer', tokenizer)));
  for (const [form, options] of Object.entries(FORMS)) {
    const folder = fs.mkdtempSync(path.join(scratch, 'model-'));
    await askTransformers({ work: 'make', folder, text: TEXT, ...options });
    rows.push(await compare(engine, `theirs: ${form}`, folder));
    rows.push(await compare(engine, '  fine-tuned by us', await trained('--init-from', folder)));
  }
  for (const given of folders)
    rows.push(await compare(engine, given, path.resolve(process.env.INIT_CWD ?? '', given)));
  console.log(
    'The largest differences from transformers and PyTorch, and the bound that they must stay under.',
  );
  console.table(rows);
  return rows.every(({ agrees }) => agrees);
}
