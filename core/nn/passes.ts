/** The trips through any network, on any engine: for losses, for gradients, and for the next token. */
import { FusedLayers } from './fused-layers.ts';
import type { KeyValueCache, Pass, Training } from './layers.ts';
import { byName, type Inputs, type Network } from './network.ts';
import type { Ops } from './ops.ts';
import type { Traced } from './tape.ts';

/** A network with its weights, as tensors of one engine. */
export interface BoundNetwork<T> {
  ops: Ops<T>;
  network: Network;
  weights: Record<string, T>;
}

export interface LabelledInputs<T> extends Inputs<T>, Pick<Pass<T>, 'sequences' | 'mask'> {
  targets: T;
}

function forward<T>(
  { ops, network, weights }: BoundNetwork<T>,
  inputs: Inputs<T>,
  pass: Pass<T>,
  sums?: Record<string, T>,
) {
  const layers = new FusedLayers(ops, pass);
  const parameters = byName(network.parameters, ({ name, shape }): Traced<T> => ({
    value: weights[name],
    shape,
    grad: sums?.[name],
  }));
  const hidden = network.forward(layers, parameters, inputs);
  return { layers, parameters, hidden, head: parameters[network.head] };
}

/** The logits of every token, [rows, vocabulary], without dropout. */
export function tokenLogits<T>(model: BoundNetwork<T>, inputs: LabelledInputs<T>): T {
  const { layers, hidden, head } = forward(model, inputs, inputs);
  return layers.unembed(hidden, head).value;
}

/** The loss of every token, [rows, 1], without dropout. */
export function tokenLosses<T>(model: BoundNetwork<T>, inputs: LabelledInputs<T>): T {
  const { layers, hidden, head } = forward(model, inputs, inputs);
  return layers.headLoss(hidden, head, inputs.targets).value;
}

/** The loss of every token, and the gradients of their weighted sum, added to `sums`, which are used up. */
export function lossesAndGradients<T>(
  model: BoundNetwork<T>,
  inputs: LabelledInputs<T>,
  training: Training<T>,
  sums?: Record<string, T>,
): { losses: T; gradients: Record<string, T> } {
  const { layers, parameters, hidden, head } = forward(model, inputs, { ...inputs, training }, sums);
  const losses = layers.headLoss(hidden, head, inputs.targets).value;
  layers.backward();
  return { losses, gradients: byName(model.network.parameters, ({ name }) => parameters[name].grad as T) };
}

/** Reads more tokens of one sequence, and gives the logits [1, vocabulary] at row `last` of them. */
export function nextLogits<T>(
  model: BoundNetwork<T>,
  inputs: Inputs<T> & { mask: T; last: T },
  cache: KeyValueCache<T>,
): T {
  const { ops } = model;
  const { hidden, head } = forward(model, inputs, { sequences: 1, mask: inputs.mask, cache });
  return ops.matMul(ops.gather(hidden.value, inputs.last), head.value, 'b');
}

/** A cache that grows with each pass, for engines whose shapes may change. It holds keys, then values, for each layer. */
export function growingCache<T>(ops: Ops<T>, past: T[]): { cache: KeyValueCache<T>; present: T[] } {
  const present: T[] = [];
  const grown = (index: number, fresh: T) =>
    (present[index] = past.length > 0 ? ops.concat([past[index], fresh], 2) : fresh);
  return {
    present,
    cache: (layer, { keys, values }) => ({
      keys: grown(2 * layer, keys),
      values: grown(2 * layer + 1, values),
    }),
  };
}

/** A score that softmax turns to 0. */
export const MASKED = -1e30;

/** Zero where a token may look (at itself and before), and `MASKED` elsewhere. */
export function causalMask(length: number, pastLength = 0): Float32Array {
  const columns = pastLength + length;
  const mask = new Float32Array(length * columns);
  for (let row = 0; row < length; row++)
    mask.fill(MASKED, row * columns + pastLength + row + 1, (row + 1) * columns);
  return mask;
}

export function positionIds(sequences: number, length: number, pastLength = 0): Int32Array {
  return Int32Array.from({ length: sequences * length }, (_, row) => pastLength + (row % length));
}
