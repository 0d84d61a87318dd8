/** GPT-2 (Radford et al., 2019): pre-norm blocks, learned positions, and a head that is normally the token embedding. */
import { z } from 'zod';
import type { Layers } from '../nn/layers.ts';
import { sizeOf, type Dimensions, type Inputs, type Parameter } from '../nn/network.ts';
import type { Traced } from '../nn/tape.ts';
import { activate, ACTIVATIONS, type Activation } from './activations.ts';
import {
  count,
  freshWeight,
  onOrOff,
  parseConfig,
  type Architecture,
  type StoredWeights,
} from './architecture.ts';

export interface Gpt2Config extends Dimensions {
  architecture: 'gpt2';
  bias: boolean;
  activation: Activation;
  layerNormEpsilon: number;
  /** Whether attention's scores are divided by the root of the head's width, and by the layer's number. */
  scaleByWidth: boolean;
  scaleByDepth: boolean;
  /** Whether the token embedding also scores the next token. */
  tiedHead: boolean;
}

const OWN_HEAD = 'lm_head.weight';

const headOf = ({ tiedHead }: Gpt2Config): string => (tiedHead ? 'wte.weight' : OWN_HEAD);

/** Matrices are [in, out], but for the head, which is shaped like `wte.weight`. */
function parametersOf(config: Gpt2Config): Parameter[] {
  const { vocabSize, blockSize, nEmbd, nInner } = config;
  const parameters: Parameter[] = [];
  const add = (name: string, shape: number[], group: Parameter['group'], parts?: number) =>
    parameters.push({ name, shape, size: sizeOf(shape), group, ...(parts && { parts }) });
  const addLayer = (name: string, shape: number[], parts?: number) => {
    add(`${name}.weight`, shape, shape.length === 2 ? 'matrix' : 'vector', parts);
    if (config.bias) add(`${name}.bias`, shape.slice(-1), 'vector');
  };
  add('wte.weight', [vocabSize, nEmbd], 'embedding');
  add('wpe.weight', [blockSize, nEmbd], 'embedding');
  for (let layer = 0; layer < config.nLayer; layer++) {
    addLayer(`h.${layer}.ln_1`, [nEmbd]);
    addLayer(`h.${layer}.attn.c_attn`, [nEmbd, 3 * nEmbd], 3);
    addLayer(`h.${layer}.attn.c_proj`, [nEmbd, nEmbd]);
    addLayer(`h.${layer}.ln_2`, [nEmbd]);
    addLayer(`h.${layer}.mlp.c_fc`, [nEmbd, nInner]);
    addLayer(`h.${layer}.mlp.c_proj`, [nInner, nEmbd]);
  }
  addLayer('ln_f', [nEmbd]);
  if (!config.tiedHead) add(OWN_HEAD, [vocabSize, nEmbd], 'embedding');
  return parameters;
}

function forward<T>(
  config: Gpt2Config,
  layers: Layers<T>,
  weights: Record<string, Traced<T>>,
  inputs: Inputs<T>,
): Traced<T> {
  const { nHead: heads, nEmbd, layerNormEpsilon, scaleByWidth, scaleByDepth } = config;
  const linear = (x: Traced<T>, name: string) =>
    layers.addBias(layers.linear(x, weights[`${name}.weight`]), weights[`${name}.bias`]);
  const norm = (x: Traced<T>, name: string) =>
    layers.addBias(layers.layerNorm(x, weights[`${name}.weight`], layerNormEpsilon), weights[`${name}.bias`]);

  function attention(x: Traced<T>, name: string, layer: number): Traced<T> {
    const [q, k, v] = layers.split(linear(x, `${name}.c_attn`), 3); // [rows, width] each
    const scale = 1 / ((scaleByWidth ? Math.sqrt(nEmbd / heads) : 1) * (scaleByDepth ? layer + 1 : 1));
    return layers.dropout(linear(layers.attention(q, k, v, { heads, scale }), `${name}.c_proj`));
  }
  function mlp(x: Traced<T>, name: string): Traced<T> {
    const inner = activate(layers, linear(x, `${name}.c_fc`), config.activation); // [rows, inner]
    return layers.dropout(linear(inner, `${name}.c_proj`));
  }

  const tokens = layers.embed(weights['wte.weight'], inputs.tokens);
  const positions = layers.embed(weights['wpe.weight'], inputs.positions);
  let x = layers.dropout(layers.add(tokens, positions)); // [rows, width]
  for (let layer = 0; layer < config.nLayer; layer++) {
    x = layers.add(x, attention(norm(x, `h.${layer}.ln_1`), `h.${layer}.attn`, layer));
    x = layers.add(x, mlp(norm(x, `h.${layer}.ln_2`), `h.${layer}.mlp`));
  }
  return norm(x, 'ln_f');
}

// The defaults are transformers' own, which leaves a key out when it has its default value.
const jsonSchema = z.object({
  vocab_size: count.default(50257),
  n_positions: count.default(1024),
  n_layer: count.max(1000).default(12),
  n_head: count.default(12),
  n_embd: count.default(768),
  n_inner: count.nullish(),
  activation_function: z
    .string()
    .transform((name) => ACTIVATIONS.get(name))
    .pipe(z.custom<Activation>(Boolean))
    .default('gelu_new'),
  layer_norm_epsilon: z.number().nonnegative().default(1e-5),
  resid_pdrop: z.number().min(0).lt(1).catch(0.1),
  scale_attn_weights: onOrOff.default(true),
  scale_attn_by_inverse_layer_idx: onOrOff.default(false),
  tie_word_embeddings: onOrOff.default(true),
  // Anneal computes neither attention in both directions nor layers with fewer heads.
  is_causal: z.literal(true).optional(),
  pruned_heads: z.record(z.string(), z.tuple([])).nullish(),
  /** Ours: false means that the biases in the file are zeros, there only so that no weight is missing. */
  bias: z.boolean().catch(true),
});

/** As in transformers, an alias overrules the key that it stands for. */
const ALIASES = {
  hidden_size: 'n_embd',
  max_position_embeddings: 'n_positions',
  num_attention_heads: 'n_head',
  num_hidden_layers: 'n_layer',
};

function withUsualKeys(json: Record<string, unknown>, stored?: StoredWeights): Record<string, unknown> {
  const usual = { ...json };
  // OpenAI's own names. transformers ignores them, so they count only where the weights agree.
  if (json.n_ctx === stored?.shape('wpe.weight')?.[0]) usual.n_positions ??= json.n_ctx;
  if (json.n_vocab === stored?.shape('wte.weight')?.[0]) usual.vocab_size ??= json.n_vocab;
  for (const [alias, key] of Object.entries(ALIASES)) usual[key] = json[alias] ?? usual[key];
  return usual;
}

export const gpt2: Architecture<Gpt2Config> = {
  label: 'GPT-2',

  freshConfig: ({ vocabSize, blockSize, nLayer, nHead, nEmbd }) => ({
    architecture: 'gpt2',
    ...{ vocabSize, blockSize, nLayer, nHead, nEmbd, nInner: 4 * nEmbd },
    ...{ bias: false, activation: 'gelu', layerNormEpsilon: 1e-5 },
    ...{ scaleByWidth: true, scaleByDepth: false, tiedHead: true },
  }),

  network: (config) => ({
    config,
    parameters: parametersOf(config),
    head: headOf(config),
    cache: { layers: config.nLayer, heads: config.nHead, headWidth: config.nEmbd / config.nHead },
    blockActivations: 9 * config.nEmbd + 2 * config.nInner,
    forward: (layers, weights, inputs) => forward(config, layers, weights, inputs),
  }),

  initialWeight: (config, parameter, uniform) =>
    freshWeight(config, parameter, uniform, parameter.name.endsWith('c_proj.weight')),

  tokenTables: (config) => [...new Set(['wte.weight', headOf(config)])],

  huggingFace: {
    prefix: 'transformer.',
    head: OWN_HEAD,

    recognises({ model_type: type, architectures, ...others }, stored) {
      if (type) return type === 'gpt2' || type === 'gpt-sw3';
      // The first models on Hugging Face name only their class, or not even that.
      if (stored?.shape('wpe.weight')) return true;
      const className: unknown = Array.isArray(architectures) && architectures.at(0);
      if (typeof className === 'string') return className.startsWith('GPT2');
      return (
        !stored &&
        ['n_embd', 'n_ctx', 'n_positions', 'vocab_size', ...Object.keys(ALIASES)].some((key) => key in others)
      );
    },

    readConfig(stated, stored) {
      const json = parseConfig(jsonSchema, withUsualKeys(stated, stored));
      if ('unsupported' in json) return json;
      if (stored?.shape(`h.${json.n_layer}.ln_1.weight`))
        return { mismatch: `the weights have more than ${json.n_layer} layers` };
      if (json.n_embd % json.n_head !== 0)
        return { mismatch: `${json.n_head} heads do not divide the width ${json.n_embd}` };
      const config: Gpt2Config = {
        architecture: 'gpt2',
        vocabSize: json.vocab_size,
        blockSize: json.n_positions,
        nLayer: json.n_layer,
        nHead: json.n_head,
        nEmbd: json.n_embd,
        nInner: json.n_inner ?? 4 * json.n_embd,
        bias: json.bias,
        activation: json.activation_function,
        layerNormEpsilon: json.layer_norm_epsilon,
        scaleByWidth: json.scale_attn_weights,
        scaleByDepth: json.scale_attn_by_inverse_layer_idx,
        // As in transformers, a stored head that is not the embedding is used whatever the config says.
        tiedHead: json.tie_word_embeddings && !stored?.differ('wte.weight', OWN_HEAD),
      };
      // Another trainer may have trained our zero biases, and copied the flag along with the rest of the config.
      config.bias ||= parametersOf({ ...config, bias: true }).some(
        ({ name }) => name.endsWith('.bias') && stored?.isNonZero(name),
      );
      return { config, dropout: json.resid_pdrop };
    },

    configJson: (config, dropout, endToken) => ({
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
    }),

    tensors: (config, weights) =>
      parametersOf({ ...config, bias: true }).map(({ name, shape, size }) => {
        return { name, shape, values: Object.hasOwn(weights, name) ? weights[name] : new Float32Array(size) };
      }),
  },
};
