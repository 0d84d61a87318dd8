/** Checkpoints are folders in Hugging Face's GPT-2 layout. This reads ours and other people's, and writes ours. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { jsonText, readJson } from '../formats/json-file.ts';
import { encodeSafetensors, listTensors, readFloats, type StoredTensor } from '../formats/safetensors.ts';
import { INDEX_SUFFIX, listShards } from '../formats/shards.ts';
import { refusal } from '../system/errors.ts';
import { readTextIfPresent, statIfPresent } from '../system/files.ts';
import { abridge } from '../system/units.ts';
import { readTokenizer, TOKENIZER_FILE } from '../text/tokenizer-file.ts';
import type { Tokenizer } from '../text/tokenizer.ts';
import { mapParameters, OWN_HEAD, parametersOf, type ModelConfig, type Weights } from './config.ts';

export const WEIGHTS_FILE = 'model.safetensors';
const CONFIG_FILE = 'config.json';
export const MODEL_FILES = [WEIGHTS_FILE, CONFIG_FILE, TOKENIZER_FILE, 'tokenizer_config.json'];
const INDEX_FILE = `model${INDEX_SUFFIX}`;
const PREFIX = 'transformer.';

export const bareName = (name: string): string =>
  name.startsWith(PREFIX) ? name.slice(PREFIX.length) : name;

export interface Checkpoint {
  folder: string;
  config: ModelConfig;
  dropout: number;
  tokenizer: Tokenizer;
  /** By parameter name. Every parameter of `config` is here, with its shape checked. */
  tensors: Map<string, StoredTensor>;
}

const count = z.int().positive();
// The defaults are transformers' own, which leaves a key out when it has its default value.
const configSchema = z.object({
  model_type: z.string().default('unknown'),
  vocab_size: count.default(50257),
  n_positions: count.default(1024),
  n_layer: count.max(1000).default(12),
  n_head: count.default(12),
  n_embd: count.default(768),
  n_inner: count.nullish(),
  activation_function: z.string().default('gelu_new'),
  layer_norm_epsilon: z.number().positive().default(1e-5),
  resid_pdrop: z.number().min(0).lt(1).default(0.1),
  scale_attn_weights: z.boolean().default(true),
  scale_attn_by_inverse_layer_idx: z.boolean().default(false),
  tie_word_embeddings: z.boolean().default(true),
  /** Ours: false means that the biases in the file are zeros, there only so that no weight is missing. */
  bias: z.boolean().default(true),
});

const ACTIVATIONS = new Map<string, ModelConfig['activation']>([
  ['gelu', 'gelu'],
  ['gelu_new', 'gelu_new'],
  ['gelu_pytorch_tanh', 'gelu_new'],
  ['gelu_fast', 'gelu_new'],
]);

function mismatch(folder: string, reason: string): Error {
  return refusal(
    'checkpoint-mismatch',
    `The files in ${folder} do not match: ${reason}.`,
    'Use a folder whose weights, configuration and tokenizer were saved together.',
  );
}

function refuseKerasCheckpoint(file: string): void {
  const stem = file.replace(/(_meta\.json|\.safetensors)$/, '').replace(/\.safetensors$/, '');
  if (![`${stem}_meta.json`, `${stem}.safetensors_meta.json`].some((meta) => fs.existsSync(meta))) return;
  throw refusal(
    'keras-checkpoint',
    `${file} is a checkpoint of a Keras training script (a safetensors file with a _meta.json). It cannot be continued, sampled or evaluated here, because the source of its model is not available.`,
    'Train a new model on the same text: `anneal train` takes the same flags.',
  );
}

/** A `best` or `latest` pointer holds the name of a folder beside it. */
export function followPointer(pointer: string): string | null {
  const name = statIfPresent(pointer)?.isFile() ? readTextIfPresent(pointer)?.trim() : null;
  return name && /^step-\d+$/.test(name) ? path.join(path.dirname(pointer), name) : null;
}

/** Accepts a checkpoint folder, a file in it, a `best` or `latest` pointer, or a run's folder (its latest). */
export function locateCheckpoint(given: string): string {
  const target = path.resolve(given);
  const stats = statIfPresent(target);
  if (!stats) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path of the checkpoint.');
  const isModel = (folder: string) => fs.existsSync(path.join(folder, CONFIG_FILE));
  const hint = `A checkpoint is a folder with ${WEIGHTS_FILE}, ${CONFIG_FILE} and ${TOKENIZER_FILE}.`;
  if (!stats.isDirectory()) {
    const pointed = ['best', 'latest'].includes(path.basename(target)) && followPointer(target);
    if (pointed) return pointed;
    refuseKerasCheckpoint(target);
    if ([...MODEL_FILES, INDEX_FILE].includes(path.basename(target)) && isModel(path.dirname(target)))
      return path.dirname(target);
    if (/\.(safetensors|pt|pth|bin|ckpt)$/.test(target)) listTensors(target);
    throw refusal('not-a-checkpoint', `${target} is not a checkpoint.`, hint);
  }
  const latest =
    followPointer(path.join(target, 'checkpoints', 'latest')) ?? followPointer(path.join(target, 'latest'));
  if (latest) return latest;
  if (isModel(target)) return target;
  for (const name of fs.readdirSync(target))
    if (name.endsWith('.safetensors')) refuseKerasCheckpoint(path.join(target, name));
  throw refusal('not-a-checkpoint', `${target} holds no checkpoint.`, hint);
}

function readConfig(folder: string): { config: ModelConfig; dropout: number } {
  const json = readJson(path.join(folder, CONFIG_FILE), configSchema);
  if (!json) throw mismatch(folder, `${CONFIG_FILE} is missing`);
  const activation = ACTIVATIONS.get(json.activation_function);
  const unsupported = (what: string) =>
    refusal(
      'unsupported-model',
      `The model in ${folder} ${what}.`,
      'Anneal runs models of the plain GPT-2 architecture.',
    );
  if (json.model_type !== 'gpt2') throw unsupported(`is of the type "${json.model_type}"`);
  if (!activation) throw unsupported(`uses the activation ${json.activation_function}`);
  if (json.n_embd % json.n_head !== 0)
    throw mismatch(folder, `${json.n_head} heads do not divide the width ${json.n_embd}`);
  const config = {
    vocabSize: json.vocab_size,
    blockSize: json.n_positions,
    nLayer: json.n_layer,
    nHead: json.n_head,
    nEmbd: json.n_embd,
    nInner: json.n_inner ?? 4 * json.n_embd,
    bias: json.bias,
    activation,
    layerNormEpsilon: json.layer_norm_epsilon,
    scaleByWidth: json.scale_attn_weights,
    scaleByDepth: json.scale_attn_by_inverse_layer_idx,
    tiedHead: json.tie_word_embeddings,
  };
  return { config, dropout: json.resid_pdrop };
}

function storedTensors(folder: string): StoredTensor[] {
  const [file, index] = [WEIGHTS_FILE, INDEX_FILE].map((name) => path.join(folder, name));
  if (fs.existsSync(file)) return listTensors(file);
  if (fs.existsSync(index)) return listShards(index).tensors;
  throw refusal('no-weights', `${file} is missing.`, 'Save the model as safetensors, not as a pickle.');
}

/** Checks a checkpoint from its headers, without reading its matrices. */
export function openCheckpoint(given: string): Checkpoint {
  const folder = locateCheckpoint(given);
  const { config, dropout } = readConfig(folder);
  const tensors = new Map(storedTensors(folder).map((tensor) => [bareName(tensor.name), tensor]));

  // Another trainer may have trained our zero biases, and copied the flag along with the rest of the config.
  const biases = parametersOf({ ...config, bias: true }).filter(({ name }) => name.endsWith('.bias'));
  config.bias ||= biases.some(({ name }) => {
    const tensor = tensors.get(name);
    return tensor && readFloats(tensor).some((value) => value !== 0);
  });

  const missing = parametersOf(config).filter(({ name }) => !tensors.has(name));
  if (missing.length > 0)
    throw mismatch(
      folder,
      `the weights lack ${abridge(
        missing.map(({ name }) => name),
        4,
      )}`,
    );
  if (tensors.has(`h.${config.nLayer}.ln_1.weight`))
    throw mismatch(folder, `the weights have more than ${config.nLayer} layers`);
  for (const { name, shape } of parametersOf(config)) {
    const stored = tensors.get(name)?.shape.join(' × ');
    if (stored !== shape.join(' × '))
      throw mismatch(folder, `${name} is ${stored}, and ${CONFIG_FILE} asks for ${shape.join(' × ')}`);
  }
  const tokenizer = readTokenizer(path.join(folder, TOKENIZER_FILE));
  if (tokenizer.vocabSize > config.vocabSize) {
    throw mismatch(
      folder,
      `the tokenizer has ${tokenizer.vocabSize} tokens, and the model ${config.vocabSize}`,
    );
  }
  return { folder, config, dropout, tokenizer, tensors };
}

export function readWeights({ config, tensors }: Checkpoint): Weights {
  return mapParameters(config, ({ name }) => readFloats(tensors.get(name) as StoredTensor));
}

/** The files of a GPT-2 folder, by name, in parts. */
export function checkpointFiles(
  config: ModelConfig,
  dropout: number,
  tokenizer: Tokenizer,
  weights: Weights,
): Record<string, (Uint8Array | string)[]> {
  const tensors = parametersOf({ ...config, bias: true }).map(({ name, shape, size }) => ({
    name: name === OWN_HEAD ? name : PREFIX + name,
    shape,
    values: Object.hasOwn(weights, name) ? weights[name] : new Float32Array(size),
  }));
  const json = {
    model_type: 'gpt2',
    architectures: ['GPT2LMHeadModel'],
    dtype: 'float32',
    vocab_size: config.vocabSize,
    n_positions: config.blockSize,
    n_layer: config.nLayer,
    n_head: config.nHead,
    n_embd: config.nEmbd,
    n_inner: config.nInner,
    activation_function: config.activation,
    layer_norm_epsilon: config.layerNormEpsilon,
    embd_pdrop: dropout,
    attn_pdrop: dropout,
    resid_pdrop: dropout,
    scale_attn_weights: config.scaleByWidth,
    scale_attn_by_inverse_layer_idx: config.scaleByDepth,
    tie_word_embeddings: config.tiedHead,
    bos_token_id: null,
    eos_token_id: null,
    bias: config.bias,
  };
  const tokenizerConfig = {
    tokenizer_class: 'PreTrainedTokenizerFast',
    model_max_length: config.blockSize,
    clean_up_tokenization_spaces: false,
  };
  return {
    [WEIGHTS_FILE]: encodeSafetensors(tensors, { format: 'pt' }),
    [CONFIG_FILE]: [jsonText(json)],
    [TOKENIZER_FILE]: [jsonText(tokenizer.toJson())],
    'tokenizer_config.json': [jsonText(tokenizerConfig)],
  };
}
