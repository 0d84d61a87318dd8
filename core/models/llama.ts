/**
 * Llama (Touvron et al., 2023), as transformers defines it: RMSNorm, rotary positions, SwiGLU and grouped key-value
 * heads. Qwen2 adds biases to q, k and v. Qwen3 instead normalizes each head of q and of k.
 */
import type { Layers } from '../nn/layers.ts';
import { sizeOf, type Inputs, type Parameter } from '../nn/network.ts';
import type { Traced } from '../nn/tape.ts';
import { freshWeight, type Architecture } from './architecture.ts';
import { llamaConfigFile, type LlamaConfig } from './llama-config.ts';
import { rotaryFrequencies } from './rotary.ts';

const EMBEDDING = 'embed_tokens.weight';
const OWN_HEAD = 'lm_head.weight';

const headOf = ({ tiedHead }: LlamaConfig): string => (tiedHead ? EMBEDDING : OWN_HEAD);

/** Matrices are [out, in]. */
function parametersOf(config: LlamaConfig): Parameter[] {
  const { vocabSize, nEmbd, nInner, nHead, nKvHead, headWidth, biases } = config;
  const parameters: Parameter[] = [];
  const add = (name: string, shape: number[], group: Parameter['group']) =>
    parameters.push({ name, shape, size: sizeOf(shape), group });
  const addNorm = (name: string, width: number) => add(`${name}.weight`, [width], 'vector');
  const addLinear = (name: string, shape: number[], bias: boolean) => {
    add(`${name}.weight`, shape, 'matrix');
    if (bias) add(`${name}.bias`, [shape[0]], 'vector');
  };
  add(EMBEDDING, [vocabSize, nEmbd], 'embedding');
  for (let index = 0; index < config.nLayer; index++) {
    const layer = `layers.${index}`;
    addNorm(`${layer}.input_layernorm`, nEmbd);
    addLinear(`${layer}.self_attn.q_proj`, [nHead * headWidth, nEmbd], biases.qkv);
    addLinear(`${layer}.self_attn.k_proj`, [nKvHead * headWidth, nEmbd], biases.qkv);
    addLinear(`${layer}.self_attn.v_proj`, [nKvHead * headWidth, nEmbd], biases.qkv);
    if (config.architecture === 'qwen3') {
      addNorm(`${layer}.self_attn.q_norm`, headWidth);
      addNorm(`${layer}.self_attn.k_norm`, headWidth);
    }
    addLinear(`${layer}.self_attn.o_proj`, [nEmbd, nHead * headWidth], biases.output);
    addNorm(`${layer}.post_attention_layernorm`, nEmbd);
    addLinear(`${layer}.mlp.gate_proj`, [nInner, nEmbd], biases.mlp);
    addLinear(`${layer}.mlp.up_proj`, [nInner, nEmbd], biases.mlp);
    addLinear(`${layer}.mlp.down_proj`, [nEmbd, nInner], biases.mlp);
  }
  addNorm('norm', nEmbd);
  if (!config.tiedHead) add(OWN_HEAD, [vocabSize, nEmbd], 'embedding');
  return parameters;
}

function forward<T>(
  config: LlamaConfig,
  layers: Layers<T>,
  weights: Record<string, Traced<T>>,
  inputs: Inputs<T>,
): Traced<T> {
  const { nHead: heads, nKvHead: keyValueHeads, headWidth } = config;
  const rotation = layers.rotation(inputs.positions, rotaryFrequencies(headWidth, config.rotary));
  const norm = (x: Traced<T>, name: string) =>
    layers.rmsNorm(x, weights[`${name}.weight`], config.normEpsilon);
  function linear(x: Traced<T>, block: string, ...names: string[]): Traced<T>[] {
    const of = (name: string, kind: string) => weights[`${block}.${name}_proj.${kind}`];
    const outputs = layers.project(
      x,
      names.map((name) => of(name, 'weight')),
    );
    return outputs.map((output, index) => layers.addBias(output, of(names[index], 'bias')));
  }

  function attention(x: Traced<T>, block: string): Traced<T> {
    const [q, k, v] = linear(x, block, 'q', 'k', 'v'); // [rows, heads or key-value heads × head width]
    const placed = (y: Traced<T>, name: string) =>
      layers.rotate(config.architecture === 'qwen3' ? norm(y, `${block}.${name}_norm`) : y, rotation);
    const options = { heads, keyValueHeads, scale: 1 / Math.sqrt(headWidth) };
    const [output] = linear(layers.attention(placed(q, 'q'), placed(k, 'k'), v, options), block, 'o');
    return layers.dropout(output);
  }
  function mlp(x: Traced<T>, block: string): Traced<T> {
    const [gate, up] = linear(x, block, 'gate', 'up'); // [rows, inner] each
    const [output] = linear(layers.swiGlu(gate, up), block, 'down');
    return layers.dropout(output);
  }

  let x = layers.dropout(layers.embed(weights[EMBEDDING], inputs.tokens)); // [rows, width]
  for (let index = 0; index < config.nLayer; index++) {
    const layer = `layers.${index}`;
    x = layers.add(x, attention(norm(x, `${layer}.input_layernorm`), `${layer}.self_attn`));
    x = layers.add(x, mlp(norm(x, `${layer}.post_attention_layernorm`), `${layer}.mlp`));
  }
  return norm(x, 'norm');
}

export const llamaFamily = (
  architecture: LlamaConfig['architecture'],
  label: string,
): Architecture<LlamaConfig> => ({
  label,

  freshConfig: ({ vocabSize, blockSize, nLayer, nHead, nKvHead, nEmbd }) => ({
    architecture,
    ...{ vocabSize, blockSize, nLayer, nHead, nKvHead: nKvHead || nHead, nEmbd, headWidth: nEmbd / nHead },
    // 8/3 of the width gives three matrices the weights of GPT-2's two. GGUF quantizes in blocks of 32.
    nInner: 32 * Math.max(1, Math.round(nEmbd / 12)),
    ...{ normEpsilon: 1e-6, rotary: { base: 10_000 }, tiedHead: true },
    biases: { qkv: architecture === 'qwen2', output: false, mlp: false },
  }),

  network: (config) => ({
    config,
    parameters: parametersOf(config),
    head: headOf(config),
    cache: { layers: config.nLayer, heads: config.nKvHead, headWidth: config.headWidth },
    // q and k are kept as projected, as normalized and as rotated.
    blockActivations:
      5 * config.nEmbd + 4 * (config.nHead + config.nKvHead) * config.headWidth + 3 * config.nInner,
    forward: (layers, weights, inputs) => forward(config, layers, weights, inputs),
  }),

  initialWeight: (config, parameter, uniform) =>
    freshWeight(config, parameter, uniform, /\.(o|down)_proj\./.test(parameter.name)),

  tokenTables: (config) => [...new Set([EMBEDDING, headOf(config)])],

  huggingFace: {
    prefix: 'model.',
    head: OWN_HEAD,
    ...llamaConfigFile(architecture, label, (stored) => stored.differ(EMBEDDING, OWN_HEAD)),
    tensors: (config, weights) =>
      parametersOf(config).map(({ name, shape }) => ({ name, shape, values: weights[name] })),
  },
});
