/** The `config.json` of Llama, Qwen2 and Qwen3. */
import { z } from 'zod';
import type { Dimensions } from '../nn/network.ts';
import { count, onOrOff, parseConfig, type Architecture, type StoredWeights } from './architecture.ts';
import { readRotary, rotaryJson, type Rotary } from './rotary.ts';

export interface LlamaConfig extends Dimensions {
  architecture: 'llama' | 'qwen2' | 'qwen3';
  nKvHead: number;
  /** It need not be the width divided by the heads. */
  headWidth: number;
  normEpsilon: number;
  rotary: Rotary;
  /** On attention's three inputs, on its output, and in the MLP. */
  biases: { qkv: boolean; output: boolean; mlp: boolean };
  /** Whether the token embedding also scores the next token. */
  tiedHead: boolean;
}

/** transformers leaves a key out when it has its default value. */
const QWEN_DEFAULTS = {
  vocab_size: 151_936,
  intermediate_size: 22_016,
  num_key_value_heads: 32,
  max_position_embeddings: 32_768,
};
const DEFAULTS = {
  llama: { vocab_size: 32_000, intermediate_size: 11_008, max_position_embeddings: 2048 },
  qwen2: QWEN_DEFAULTS,
  qwen3: { ...QWEN_DEFAULTS, head_dim: 128 },
};

const jsonSchema = z.object({
  vocab_size: count,
  max_position_embeddings: count,
  num_hidden_layers: count.max(1000).default(32),
  num_attention_heads: count.default(32),
  num_key_value_heads: count.nullish(),
  head_dim: count.nullish(),
  hidden_size: count.default(4096),
  intermediate_size: count,
  rms_norm_eps: z.number().nonnegative().default(1e-6),
  attention_dropout: z.number().min(0).lt(1).catch(0),
  attention_bias: onOrOff.default(false),
  mlp_bias: onOrOff.default(false),
  tie_word_embeddings: onOrOff.default(false),
  use_sliding_window: onOrOff.default(false),
  sliding_window: count.nullable().catch(null).default(4096),
  max_window_layers: z.int().catch(28),
  layer_types: z.array(z.string()).nullish(),
  hidden_act: z.literal(['silu', 'swish']).optional(),
  is_causal: z.literal(true).optional(),
  quantization_config: z.null().optional(),
});

/** Whether some layer of a Qwen sees fewer tokens than the context has. */
function hasSlidingWindow(json: z.infer<typeof jsonSchema>): boolean {
  const { use_sliding_window, sliding_window, layer_types, max_position_embeddings: context } = json;
  if (!use_sliding_window || (sliding_window ?? context) >= context) return false;
  return layer_types?.includes('sliding_attention') ?? json.max_window_layers < json.num_hidden_layers;
}

export const llamaConfigFile = (
  architecture: LlamaConfig['architecture'],
  className: string,
  hasOwnHead: (stored: StoredWeights) => boolean,
): Pick<Architecture<LlamaConfig>['huggingFace'], 'recognises' | 'readConfig' | 'configJson'> => ({
  recognises: ({ model_type }) => model_type === architecture,

  readConfig(stated, stored) {
    const json = parseConfig(jsonSchema, { ...DEFAULTS[architecture], ...stated });
    if ('unsupported' in json) return json;
    const { num_attention_heads: nHead, hidden_size: nEmbd, num_hidden_layers: nLayer } = json;
    const [nKvHead, headWidth] = [
      json.num_key_value_heads ?? nHead,
      json.head_dim ?? Math.floor(nEmbd / nHead),
    ];
    const rotary = readRotary(stated, json.max_position_embeddings);
    if ('unsupported' in rotary) return rotary;
    if (architecture !== 'llama' && hasSlidingWindow(json))
      return { unsupported: `sets use_sliding_window, with a window of ${json.sliding_window} tokens` };
    if (stored?.shape('score.weight')) return { unsupported: 'is of a classifier, with no head for tokens' };
    if (stored?.shape(`layers.${nLayer}.input_layernorm.weight`))
      return { mismatch: `the weights have more than ${nLayer} layers` };
    if (nHead % nKvHead !== 0)
      return { mismatch: `${nKvHead} key-value heads do not divide the ${nHead} heads` };
    if (headWidth % 2 !== 0 || headWidth === 0)
      return { mismatch: `rotary positions need heads of an even width, not ${headWidth}` };

    const config: LlamaConfig = {
      architecture,
      ...{ vocabSize: json.vocab_size, blockSize: json.max_position_embeddings, nLayer, nHead, nKvHead },
      ...{ nEmbd, headWidth, nInner: json.intermediate_size, normEpsilon: json.rms_norm_eps, rotary },
      // As in transformers, a stored head that is not the embedding is used whatever the config says.
      tiedHead: json.tie_word_embeddings && !(stored && hasOwnHead(stored)),
      biases: {
        qkv: architecture === 'qwen2' || json.attention_bias,
        output: architecture !== 'qwen2' && json.attention_bias,
        mlp: architecture === 'llama' && json.mlp_bias,
      },
    };
    return { config, dropout: json.attention_dropout };
  },

  configJson: (config, dropout, endToken) => ({
    model_type: architecture,
    architectures: [`${className}ForCausalLM`],
    dtype: 'float32',
    vocab_size: config.vocabSize,
    max_position_embeddings: config.blockSize,
    num_hidden_layers: config.nLayer,
    num_attention_heads: config.nHead,
    num_key_value_heads: config.nKvHead,
    head_dim: config.headWidth,
    hidden_size: config.nEmbd,
    intermediate_size: config.nInner,
    hidden_act: 'silu',
    rms_norm_eps: config.normEpsilon,
    ...rotaryJson(config.rotary),
    attention_dropout: dropout,
    ...(architecture !== 'qwen2' && { attention_bias: config.biases.qkv }),
    ...(architecture === 'llama' && { mlp_bias: config.biases.mlp }),
    tie_word_embeddings: config.tiedHead,
    bos_token_id: endToken,
    eos_token_id: endToken,
  }),
});
