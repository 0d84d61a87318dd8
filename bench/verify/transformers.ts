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
import { networkOf, type ModelConfig } from '../../core/models/registry.ts';
import { OPTIMIZERS, type OptimizerName } from '../../core/optim/registry.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { anneal, scratch } from '../harness.ts';
import { askTransformers } from '../peers.ts';

/** fp32 rounds in proportion to a value, and a trained GPT-2's logits reach 100 and more. So a logit may differ by the larger bound. */
const TOLERANCE = { absolute: 1e-4, ofLargestLogit: 1e-5 };
const STEPS = 20;
const UPDATE = { learningRate: 1e-3, beta2: 0.95, momentum: 0.95, weightDecay: 0.1 };
/** At the rate above, a pretrained model's loss jumps about, and any difference in rounding grows with each step. */
const FINE_TUNING_RATE = 1e-5;
const LAYOUT = { microBatch: 1, lanes: 2, threads: 1 };
const TEXT = `  Naïve café, 東京 🙂\tit's 3.14!<|endoftext|>\n\n${exampleText(20_000)}`;

const LLAMA_3 = {
  rope_type: 'llama3',
  rope_theta: 5e5,
  factor: 8,
  low_freq_factor: 1,
  high_freq_factor: 4,
  original_max_position_embeddings: 32,
};

/** The forms in which transformers saves a model. It is a GPT-2 unless it has a `type`. */
const FORMS = {
  'fp32, tokenizer.json': {},
  'fp16, no prefix, merges.txt': { dtype: 'float16', bare: true, merges: true },
  'bf16, shards': { dtype: 'bfloat16', shards: '50KB' },
  'own head, scaled by layer': {
    config: { tie_word_embeddings: false, scale_attn_by_inverse_layer_idx: true },
  },
  'logits near 100': { config: { tie_word_embeddings: false }, offset: true },
  relu: { config: { activation_function: 'relu' } },
  'Llama, own head, every bias': { type: 'llama', config: { attention_bias: true, mlp_bias: true } },
  'Llama 3, bf16, shards': {
    type: 'llama',
    dtype: 'bfloat16',
    shards: '50KB',
    config: { num_key_value_heads: 2, tie_word_embeddings: true, rope_parameters: LLAMA_3 },
  },
  "Llama 3 in transformers 4's keys": {
    type: 'llama',
    older: true,
    config: { num_key_value_heads: 1, rope_parameters: LLAMA_3 },
  },
  'Llama, linear scaling': {
    type: 'llama',
    older: true,
    config: { rope_parameters: { rope_type: 'linear', rope_theta: 1e4, factor: 2 } },
  },
  Qwen2: { type: 'qwen2', config: { num_key_value_heads: 2, tie_word_embeddings: true } },
  'Qwen3, wide heads': { type: 'qwen3', config: { num_key_value_heads: 2, head_dim: 32 } },
};

const CHOICE: EngineChoice = { name: 'native', runtime: runtimeName('cpu'), gpu: null };

const largestDifference = (ours: ArrayLike<number>, theirs: number[]) =>
  theirs.reduce(
    (most, value, i) => Math.max(most, Math.abs(value - ours[i])),
    ours.length === theirs.length ? 0 : NaN,
  );

/** For the peer, which leaves out the zero biases of a model that has none. */
export const trainedParameters = (config: ModelConfig): object[] =>
  networkOf(config).parameters.map(({ name, group, parts = 1 }) => ({ name, group, parts }));

async function compare(
  engine: Engine,
  model: string,
  folder: string,
  optimizer: OptimizerName = 'adamw',
  learningRate = UPDATE.learningRate,
) {
  const update = { ...UPDATE, learningRate };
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
    update,
  };
  const theirs = await askTransformers<Record<'astray' | 'ids' | 'logits' | 'losses', number[]>>({
    ...request,
    optimizer,
    trained: trainedParameters(config),
  });

  const ids = tokenizer.encode(text);
  const window = (index: number) => ids.subarray(index * length, (index + 1) * length + 1);
  const batch = (step: number) =>
    packWindows(
      Array.from({ length: sequences }, (_, i) => window(step + i)),
      shape,
    );
  const ours = openTrainable(engine, { network: networkOf(config), optimizer: OPTIMIZERS[optimizer], shape });
  await ours.load(readWeights(checkpoint));
  const logits = largestDifference(await ours.logits(batch(0)), theirs.logits);
  const stepped = [];
  for (let step = 0; step < STEPS; step++)
    stepped.push((await ours.step(batch(step), { seed: 0, step }, update)).loss);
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
    'their bound': bound.toExponential(1),
    [`losses of ${STEPS} steps`]: losses.toExponential(1),
    agrees: theirs.astray.length === 0 && sameIds && logits < bound && losses < TOLERANCE.absolute,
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
  for (const arch of ['gpt2', 'llama', 'qwen3']) {
    const folder = await trained(
      '--arch',
      arch,
      '--optimizer',
      'muon',
      '--n-kv-head',
      arch === 'qwen3' ? '2' : '4',
    );
    rows.push(await compare(engine, `ours, ${arch}, with Muon`, folder, 'muon'));
  }
  for (const [form, options] of Object.entries(FORMS)) {
    const folder = fs.mkdtempSync(path.join(scratch, 'model-'));
    await askTransformers({ work: 'make', folder, text: TEXT, ...options });
    rows.push(await compare(engine, `theirs: ${form}`, folder));
    rows.push(await compare(engine, '  fine-tuned by us', await trained('--init-from', folder)));
  }
  for (const given of folders)
    rows.push(
      await compare(
        engine,
        path.basename(given),
        path.resolve(process.env.INIT_CWD ?? '', given),
        'adamw',
        FINE_TUNING_RATE,
      ),
    );
  console.log(
    `The largest differences from transformers and PyTorch. Those of the losses must stay under ${TOLERANCE.absolute}.`,
  );
  console.table(rows);
  return rows.every(({ agrees }) => agrees);
}
