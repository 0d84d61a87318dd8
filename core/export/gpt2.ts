/** GPT-2 as llama.cpp has it: matrices are [out, in], and every layer has a bias. */
import { countOf, type StoredTensor } from '../formats/tensors/safetensors.ts';
import type { Gpt2Config } from '../models/gpt2.ts';
import {
  copied,
  EMBEDDING,
  inMemory,
  notInLlamaCpp,
  OWN_HEAD,
  POSITIONS,
  readSingles,
  type ExportedModel,
  type ExportedTensor,
} from './layout.ts';

const LAYERS = {
  ln_1: 'attn_norm',
  'attn.c_attn': 'attn_qkv',
  'attn.c_proj': 'attn_output',
  ln_2: 'ffn_norm',
  'mlp.c_fc': 'ffn_up',
  'mlp.c_proj': 'ffn_down',
};

/** A vector stays as it is. */
function transposed(stored: StoredTensor): Float32Array {
  const values = readSingles(stored, 0, countOf(stored));
  const [height, width = 1] = stored.shape;
  const turned = new Float32Array(values.length);
  for (let row = 0; row < height; row++)
    for (let column = 0; column < width; column++)
      turned[column * height + row] = values[row * width + column];
  return turned;
}

export function exportGpt2(config: Gpt2Config, stored: (name: string) => StoredTensor): ExportedModel {
  const { activation, nEmbd, nHead, scaleByWidth, scaleByDepth } = config;
  if (activation !== 'gelu' && activation !== 'gelu_new')
    throw notInLlamaCpp(`is a GPT-2 with the activation ${activation}`);

  /** `scale` multiplies the first third of its outputs, which in attention are the queries. */
  function layer(ours: string, name: string, scale = 1): ExportedTensor[] {
    const weight = stored(`${ours}.weight`);
    const shape = weight.shape.toReversed();
    function scaled(values: Float32Array): Float32Array {
      if (scale !== 1) for (let i = 0; i < values.length / 3; i++) values[i] *= scale;
      return values;
    }
    const bias = () =>
      config.bias ? scaled(transposed(stored(`${ours}.bias`))) : new Float32Array(shape[0]);
    return [
      inMemory(`${name}.weight`, shape, () => scaled(transposed(weight))),
      inMemory(`${name}.bias`, [shape[0]], bias),
    ];
  }

  const tensors = [copied(EMBEDDING, stored('wte.weight')), copied(POSITIONS, stored('wpe.weight'))];
  for (let index = 0; index < config.nLayer; index++) {
    // llama.cpp always divides attention's scores by the root of the head's width, and by nothing else.
    const scale = (scaleByWidth ? 1 : Math.sqrt(nEmbd / nHead)) / (scaleByDepth ? index + 1 : 1);
    for (const [ours, name] of Object.entries(LAYERS))
      tensors.push(...layer(`h.${index}.${ours}`, `blk.${index}.${name}`, name === 'attn_qkv' ? scale : 1));
  }
  tensors.push(...layer('ln_f', 'output_norm'));
  if (!config.tiedHead) tensors.push(copied(OWN_HEAD, stored('lm_head.weight')));
  return {
    architecture: 'gpt2',
    keys: { 'attention.layer_norm_epsilon': { float32: config.layerNormEpsilon } },
    tensors,
  };
}
