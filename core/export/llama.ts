/** Llama, Qwen2 and Qwen3 as llama.cpp has them. */
import type { StoredTensor } from '../formats/tensors/safetensors.ts';
import type { LlamaConfig } from '../models/llama-config.ts';
import { networkOf } from '../models/registry.ts';
import { rotaryFrequencies } from '../models/rotary.ts';
import {
  copied,
  EMBEDDING,
  inMemory,
  notInLlamaCpp,
  OWN_HEAD,
  type ExportedModel,
  type ExportedTensor,
} from './layout.ts';

const NAMES: Record<string, string> = {
  'embed_tokens.weight': EMBEDDING,
  'lm_head.weight': OWN_HEAD,
  'norm.weight': 'output_norm.weight',
};
const LAYERS: Record<string, string> = {
  input_layernorm: 'attn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.q_norm': 'attn_q_norm',
  'self_attn.k_norm': 'attn_k_norm',
  'self_attn.o_proj': 'attn_output',
  post_attention_layernorm: 'ffn_norm',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};

const nameOf = (ours: string) =>
  NAMES[ours] ??
  ours.replace(
    /^layers\.(\d+)\.(.+)\./,
    (_, index: string, layer: string) => `blk.${index}.${LAYERS[layer]}.`,
  );

/** transformers rotates a head's two halves together, and llama.cpp's Llama each element with its neighbour. */
function interleaved(name: string, stored: StoredTensor, headWidth: number): ExportedTensor {
  const byHead = copied(name, stored, headWidth);
  function* rows() {
    for (const head of byHead.rows()) {
      const [mixed, width] = [new Float32Array(head.length), head.length / headWidth];
      for (let row = 0; row < headWidth; row++) {
        const from = (row >> 1) + (row & 1) * (headWidth / 2);
        mixed.set(head.subarray(from * width, (from + 1) * width), row * width);
      }
      yield mixed;
    }
  }
  return { ...byHead, rows };
}

function checkQwen({ architecture, rotary, biases, nHead, headWidth, nEmbd }: LlamaConfig): void {
  if (rotary.scaling?.rope_type === 'llama3')
    throw notInLlamaCpp("is a Qwen with Llama 3's rotary frequencies");
  if (biases.output) throw notInLlamaCpp('is a Qwen3 with biases in its attention');
  if (architecture === 'qwen2' && nHead * headWidth !== nEmbd)
    throw notInLlamaCpp('is a Qwen2 whose heads do not add up to its width');
}

export function exportLlama(config: LlamaConfig, stored: (name: string) => StoredTensor): ExportedModel {
  const { architecture, headWidth, rotary } = config;
  if (architecture !== 'llama') checkQwen(config);
  const tensors = networkOf(config).parameters.map(({ name }) =>
    architecture === 'llama' && /\.[qk]_proj\./.test(name)
      ? interleaved(nameOf(name), stored(name), headWidth)
      : copied(nameOf(name), stored(name)),
  );
  if (rotary.scaling?.rope_type === 'llama3') {
    const [plain, scaled] = [{ base: rotary.base }, rotary].map((each) => rotaryFrequencies(headWidth, each));
    const divisors = Float32Array.from(plain, (frequency, pair) => frequency / scaled[pair]);
    tensors.push(inMemory('rope_freqs.weight', [divisors.length], () => divisors));
  }
  const keys = {
    'attention.head_count_kv': config.nKvHead,
    'attention.key_length': headWidth,
    'attention.value_length': headWidth,
    'attention.layer_norm_rms_epsilon': { float32: config.normEpsilon },
    'rope.dimension_count': headWidth,
    'rope.freq_base': { float32: rotary.base },
    ...(rotary.scaling?.rope_type === 'linear' && {
      'rope.scaling.type': 'linear',
      'rope.scaling.factor': { float32: rotary.scaling.factor },
    }),
  };
  return { architecture, keys, tensors };
}
