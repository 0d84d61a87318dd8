/** A model's `config.json`, as transformers has it for GPT-2. */
import path from 'node:path';
import { z } from 'zod';
import { readJson } from '../formats/json-file.ts';
import { refusal } from '../system/errors.ts';
import type { ModelConfig } from './config.ts';

export const CONFIG_FILE = 'config.json';

const kindSchema = z.object({
  model_type: z.string().nullish(),
  architectures: z.array(z.string()).nullish(),
});

const count = z.int().positive();
// The defaults are transformers' own, which leaves a key out when it has its default value.
const configSchema = z.object({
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

export function mismatch(folder: string, reason: string): Error {
  return refusal(
    'checkpoint-mismatch',
    `The files in ${folder} do not match: ${reason}.`,
    'Use a folder whose weights, configuration and tokenizer were saved together.',
  );
}

export function readConfig(folder: string): { config: ModelConfig; dropout: number } {
  const file = path.join(folder, CONFIG_FILE);
  const kind = readJson(file, kindSchema);
  if (!kind) throw mismatch(folder, `${CONFIG_FILE} is missing`);
  const unsupported = (what: string) =>
    refusal(
      'unsupported-model',
      `The model in ${folder} ${what}.`,
      'Anneal runs models of the plain GPT-2 architecture.',
    );
  const architecture = kind.architectures?.at(0);
  // The first models on Hugging Face name only their architecture.
  const type = kind.model_type ?? (architecture?.startsWith('GPT2') ? 'gpt2' : 'unknown');
  if (type !== 'gpt2')
    throw unsupported(`is of the type "${type}"${architecture ? ` (${architecture})` : ''}`);
  const json = readJson(file, configSchema) as z.infer<typeof configSchema>;
  const activation = ACTIVATIONS.get(json.activation_function);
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

/** `endToken` begins and ends a text, if the tokenizer has such a token. */
export function configJson(config: ModelConfig, dropout: number, endToken: number | null): object {
  return {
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
    bos_token_id: endToken,
    eos_token_id: endToken,
    bias: config.bias,
  };
}
