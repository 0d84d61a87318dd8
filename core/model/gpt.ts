/**
 * GPT-2 (Radford et al., 2019), defined once for every engine: pre-norm blocks, learned positions, and a head
 * tied to the token embedding. Training, evaluation and cached sampling all go through `transformer`.
 */
import { mapParameters, type ModelConfig } from './config.ts';
import { Layers, type Dropout, type KeysAndValues, type Traced } from './layers.ts';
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
  const gelu = (x: Traced<T>) => (config.activation === 'gelu' ? layers.gelu(x) : layers.geluTanh(x));

  const tokens = layers.embed(weights['wte.weight'], inputs.tokens, config.vocabSize);
  const positions = layers.embed(weights['wpe.weight'], inputs.positions, config.blockSize);
  let x = layers.dropout(layers.add(tokens, positions)); // [rows, width]

  const present: KeysAndValues<T>[] = [];
  for (let layer = 0; layer < config.nLayer; layer++) {
    const block = `h.${layer}`;
    const qkv = linear(norm(x, `${block}.ln_1`), `${block}.attn.c_attn`); // [rows, 3 × width]
    const attended = layers.attention(qkv, inputs.mask, past?.[layer]);
    present.push(attended.present);
    x = layers.add(x, layers.dropout(linear(attended.output, `${block}.attn.c_proj`)));

    const inner = gelu(linear(norm(x, `${block}.ln_2`), `${block}.mlp.c_fc`)); // [rows, inner]
    x = layers.add(x, layers.dropout(linear(inner, `${block}.mlp.c_proj`)));
  }
  return { hidden: norm(x, 'ln_f'), present };
}

function traced<T>(config: ModelConfig, weights: Record<string, T>): Record<string, Traced<T>> {
  return mapParameters(config, ({ name }) => ({ value: weights[name] }));
}

function lossLayer<T>(
  layers: Layers<T>,
  config: ModelConfig,
  weights: Record<string, Traced<T>>,
  inputs: LabelledInputs<T>,
): Traced<T> {
  const { hidden } = transformer(layers, config, weights, inputs);
  return layers.crossEntropy(layers.unembed(hidden, weights['wte.weight']), inputs.targets);
}

/** The loss of every token, [rows, 1], without dropout. */
export function tokenLosses<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: LabelledInputs<T>,
): T {
  return lossLayer(new Layers(ops, config, inputs.sequences), config, traced(config, weights), inputs).value;
}

/** The logits of every token, [rows, vocabulary]. */
export function tokenLogits<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: LabelledInputs<T>,
): T {
  const { hidden } = transformer(
    new Layers(ops, config, inputs.sequences),
    config,
    traced(config, weights),
    inputs,
  );
  return ops.matMul(hidden.value, weights['wte.weight'], 'b');
}

/** The loss of every token, and the gradients of `share` times their sum. */
export function lossesAndGradients<T>(
  ops: Ops<T>,
  config: ModelConfig,
  weights: Record<string, T>,
  inputs: LabelledInputs<T>,
  dropout: Dropout<T>,
  share: number,
): { losses: T; gradients: Record<string, T> } {
  const layers = new Layers(ops, config, inputs.sequences, dropout);
  const parameters = traced(config, weights);
  const losses = lossLayer(layers, config, parameters, inputs);
  layers.backward(losses, ops.scalar(share));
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
  const layers = new Layers(ops, config, 1);
  const { hidden, present } = transformer(layers, config, traced(config, weights), inputs, past);
  return { logits: ops.matMul(ops.gather(hidden.value, inputs.last), weights['wte.weight'], 'b'), present };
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
