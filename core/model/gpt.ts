/**
 * GPT-2 (Radford et al., 2019), defined once for every engine: pre-norm blocks, learned positions, and a head
 * that is normally the token embedding. Training, evaluation and cached sampling all go through `transformer`.
 */
import { attentionScale, headName, mapParameters, type ModelConfig } from './config.ts';
import { layersOn } from './fused-layers.ts';
import type { KeysAndValues, Layers, Traced, Training } from './layers.ts';
import type { Ops } from './ops.ts';

export interface Inputs<T> {
  /** Integers, [sequences × tokens] each. */
  tokens: T;
  positions: T;
  /** [tokens, past + tokens], from `causalMask`. */
  mask: T;
}

export interface LabelledInputs<T> extends Inputs<T> {
  sequences: number;
  targets: T;
}

function transformer<T>(
  layers: Layers<T>,
  config: ModelConfig,
  weights: Record<string, Traced<T>>,
  inputs: Inputs<T>,
  past?: KeysAndValues<T>[],
): { hidden: Traced<T>; present: KeysAndValues<T>[] } {
  const linear = (x: Traced<T>, name: string) =>
    layers.addBias(layers.linear(x, weights[`${name}.weight`]), weights[`${name}.bias`]);
  const norm = (x: Traced<T>, name: string) =>
    layers.addBias(layers.layerNorm(x, weights[`${name}.weight`]), weights[`${name}.bias`]);

  const tokens = layers.embed(weights['wte.weight'], inputs.tokens, config.vocabSize);
  const positions = layers.embed(weights['wpe.weight'], inputs.positions, config.blockSize);
  let x = layers.dropout(layers.add(tokens, positions)); // [rows, width]

  const present: KeysAndValues<T>[] = [];
  for (let layer = 0; layer < config.nLayer; layer++) {
    const block = `h.${layer}`;
    const qkv = linear(norm(x, `${block}.ln_1`), `${block}.attn.c_attn`); // [rows, 3 × width]
    const attended = layers.attention(qkv, attentionScale(config, layer), inputs.mask, past?.[layer]);
    if (attended.present) present.push(attended.present);
    x = layers.dropout(linear(attended.output, `${block}.attn.c_proj`), x);

    const inner = layers.activate(linear(norm(x, `${block}.ln_2`), `${block}.mlp.c_fc`)); // [rows, inner]
    x = layers.dropout(linear(inner, `${block}.mlp.c_proj`), x);
  }
  return { hidden: norm(x, 'ln_f'), present };
}

function traced<T>(
  config: ModelConfig,
  weights: Record<string, T>,
  gradients?: Record<string, T>,
): Record<string, Traced<T>> {
  return mapParameters(config, ({ name }) => ({ value: weights[name], grad: gradients?.[name] }));
}

function lossLayer<T>(
  layers: Layers<T>,
  config: ModelConfig,
  weights: Record<string, Traced<T>>,
  inputs: LabelledInputs<T>,
): Traced<T> {
  const { hidden } = transformer(layers, config, weights, inputs);
  return layers.crossEntropy(layers.unembed(hidden, weights[headName(config)]), inputs.targets);
}

/** The loss of every token, [rows, 1], without dropout. */
export function tokenLosses<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: LabelledInputs<T>,
): T {
  const layers = layersOn(ops, config, { sequences: inputs.sequences });
  return lossLayer(layers, config, traced(config, weights), inputs).value;
}

/** The logits of every token, [rows, vocabulary]. */
export function tokenLogits<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: LabelledInputs<T>,
): T {
  const layers = layersOn(ops, config, { sequences: inputs.sequences });
  const { hidden } = transformer(layers, config, traced(config, weights), inputs);
  return ops.matMul(hidden.value, weights[headName(config)], 'b');
}

/** The loss of every token, and the gradients of their weighted sum, added to `sums`, which are used up. */
export function lossesAndGradients<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: LabelledInputs<T>,
  training: Training<T>,
  sums?: Record<string, T>,
): { losses: T; gradients: Record<string, T> } {
  const layers = layersOn(ops, config, { sequences: inputs.sequences, training });
  const parameters = traced(config, weights, sums);
  const losses = lossLayer(layers, config, parameters, inputs);
  layers.backward();
  return { losses: losses.value, gradients: mapParameters(config, ({ name }) => parameters[name].grad as T) };
}

/** Reads more tokens of one sequence, and gives the logits [1, vocabulary] at row `last` of them. */
export function nextLogits<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: Inputs<T> & { last: T },
  past: KeysAndValues<T>[] | undefined,
): { logits: T; present: KeysAndValues<T>[] } {
  const layers = layersOn(ops, config, { sequences: 1, caching: true });
  const { hidden, present } = transformer(layers, config, traced(config, weights), inputs, past);
  return {
    logits: ops.matMul(ops.gather(hidden.value, inputs.last), weights[headName(config)], 'b'),
    present,
  };
}

/** Zero where a token may look (at itself and before), and a score that softmax turns to 0 elsewhere. */
export function causalMask(length: number, pastLength = 0): Float32Array {
  const columns = pastLength + length;
  const mask = new Float32Array(length * columns);
  for (let row = 0; row < length; row++)
    mask.fill(-1e30, row * columns + pastLength + row + 1, (row + 1) * columns);
  return mask;
}

export function positionIds(sequences: number, length: number, pastLength = 0): Int32Array {
  return Int32Array.from({ length: sequences * length }, (_, row) => pastLength + (row % length));
}
