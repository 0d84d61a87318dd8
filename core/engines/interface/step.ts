/**
 * The training step, for every engine: micro-batches add to the gradients, which are then clipped by their global norm
 * and handed to the optimizer. An engine decides only where each micro-batch runs.
 */
import { group } from 'd3-array';
import type { Parameter } from '../../nn/network.ts';
import type { Ops } from '../../nn/ops.ts';
import { lossesAndGradients, type BoundNetwork, type LabelledInputs } from '../../nn/passes.ts';
import { slotName, type Optimizer, type ParameterState } from '../../optim/optimizer.ts';
import type { BatchShape, ModelSpec } from './engine.ts';

/** As in nanoGPT and PyTorch's `clip_grad_norm_`. */
const CLIPPING = { maxNorm: 1, normGuard: 1e-6 };

/** Tensors by name: the weights, and the optimizer's state. */
type State<T> = Record<string, T>;

/** A micro-batch's losses, and its share of the gradient of the batch's mean loss, added to `sums`. */
export function accumulate<T>(
  model: BoundNetwork<T>,
  { sequences, length, dropout }: BatchShape,
  inputs: LabelledInputs<T> & { noise: T },
  sums?: Record<string, T>,
): { losses: T; gradients: Record<string, T> } {
  const training = { dropout, noise: inputs.noise, length, share: 1 / (sequences * length) };
  return lossesAndGradients(model, inputs, training, sums);
}

/** A step's inputs besides its batch. `gradientScale` turns a mean over all tokens into one over those that count. */
export const stepScalarNames = ({ scalarNames }: Optimizer): string[] => [...scalarNames, 'gradientScale'];

const namedScalars = <T>(optimizer: Optimizer, scalars: T[]): Record<string, T> =>
  Object.fromEntries(stepScalarNames(optimizer).map((name, index) => [name, scalars[index]]));

function parameterState<T>(optimizer: Optimizer, parameter: Parameter, state: State<T>): ParameterState<T> {
  const slots = optimizer.slots(parameter).map((slot) => [slot, state[slotName(slot, parameter)]] as const);
  return { weight: state[parameter.name], ...Object.fromEntries(slots) };
}

/** The gradients' norm before clipping, and the state after the update. */
export function clipAndUpdate<T>(
  ops: Ops<T>,
  { network: { parameters }, optimizer }: Required<ModelSpec>,
  state: State<T>,
  gradients: Record<string, T>,
  scalars: T[],
): { norm: T; state: State<T> } {
  const scoped = (work: () => State<T>) => (ops.scoped ? ops.scoped(work) : work());
  const sumOfSquares = (x: T) => ops.reshape(ops.sumRows(ops.reshape(ops.square(x), [-1])), [1]);
  // One sum over a vector: a graph optimizer may reorder a chain of additions.
  const squares = parameters.map(({ name }) => scoped(() => ({ sum: sumOfSquares(gradients[name]) })).sum);
  const named = namedScalars(optimizer, scalars);
  const norm = ops.mul(ops.sqrt(ops.sumRows(ops.concat(squares, 0))), named.gradientScale);
  const allowed = ops.div(ops.scalar(CLIPPING.maxNorm), ops.add(norm, ops.scalar(CLIPPING.normGuard)));
  const factor = ops.mul(ops.minimum(allowed, ops.scalar(1)), named.gradientScale);

  function updateGroup(members: Parameter[]): State<T> {
    const given = members.map((parameter) => ({
      parameter,
      current: parameterState(optimizer, parameter, state),
      gradient: ops.mul(gradients[parameter.name], factor),
    }));
    const updated: State<T> = {};
    for (const [index, { weight, ...slots }] of optimizer.update(ops, given, named).entries()) {
      updated[members[index].name] = weight;
      for (const [slot, value] of Object.entries(slots)) updated[slotName(slot, members[index])] = value;
    }
    return updated;
  }
  const groups = [...group(parameters, (each) => optimizer.groupKey?.(each) ?? each.name).values()];
  const entries = groups.flatMap((members) => Object.entries(scoped(() => updateGroup(members))));
  return { norm, state: Object.fromEntries(entries) };
}

/**
 * The same in one kernel that changes `state` in place, if the engine has one for this optimizer. The gradients come in
 * parts that are still to be added up. It returns the norm.
 */
export function fusedClipAndUpdate<T>(
  { kernels }: Ops<T>,
  { network: { parameters }, optimizer }: Required<ModelSpec>,
  state: State<T>,
  parts: Record<string, T>[],
  scalars: T[],
): T | undefined {
  const all = parameters.map((parameter) => ({
    parameter,
    current: parameterState(optimizer, parameter, state),
    gradients: parts.map((part) => part[parameter.name]),
  }));
  const { gradientScale, ...own } = namedScalars(optimizer, scalars);
  return kernels && optimizer.fused?.(kernels, all, own, { ...CLIPPING, gradientScale });
}
