/** What an optimizer gives the step: the names of its state, and its update over the primitives. */
import type { Kernels, UpdateNumbers } from '../nn/kernels.ts';
import type { Parameter, TensorShape, Weights } from '../nn/network.ts';
import type { Ops } from '../nn/ops.ts';

/** The settings of one update. */
export interface Update {
  learningRate: number;
  beta2: number;
  weightDecay: number;
  /** Muon's. */
  momentum: number;
}

/** A parameter's weight, and its state under the names of the optimizer's slots. */
export type ParameterState<T> = { weight: T } & Record<string, T>;

export interface Updated<T> {
  parameter: Parameter;
  current: ParameterState<T>;
}

export interface Optimizer<Scalar extends string = string> {
  /** The tensors that it keeps beside a parameter. Each has the parameter's shape, and starts as zeros. */
  slots(parameter: Parameter): string[];
  /** What changes from one update to the next. These are inputs, so that one compiled step serves a whole run. */
  scalarNames: readonly Scalar[];
  /** For update number `updates`, from 1. */
  scalars(update: Update, updates: number): Record<Scalar, number>;
  /** Parameters with the same key are updated together. Without one, a parameter is updated alone. */
  groupKey?(parameter: Parameter): string | undefined;
  /** The next state of each parameter of one group. */
  update<T>(
    ops: Ops<T>,
    group: (Updated<T> & { gradient: T })[],
    scalars: Record<Scalar, T>,
  ): ParameterState<T>[];
  /** Clipping and every update in place, if `kernels` has one for that. It returns the norm before clipping. */
  fused?<T>(
    kernels: Partial<Kernels<T>>,
    all: (Updated<T> & { gradients: T[] })[],
    scalars: Record<Scalar, T>,
    clipping: UpdateNumbers<T>['clipping'],
  ): T | undefined;
}

export interface OptimizerState {
  /** How many updates it has seen. It differs from the step after a start from weights alone. */
  updates: number;
  /** By `slotName`. */
  tensors: Weights;
}

/** As a checkpoint stores it, such as `m.wte.weight`. */
export const slotName = (slot: string, parameter: Parameter): string => `${slot}.${parameter.name}`;

/** All of an optimizer's state, slot by slot. */
export function stateTensors(optimizer: Optimizer, parameters: Parameter[]): TensorShape[] {
  const slots = new Set(parameters.flatMap((parameter) => optimizer.slots(parameter)));
  return [...slots].flatMap((slot) =>
    parameters
      .filter((parameter) => optimizer.slots(parameter).includes(slot))
      .map((parameter) => ({
        name: slotName(slot, parameter),
        shape: parameter.shape,
        size: parameter.size,
      })),
  );
}
