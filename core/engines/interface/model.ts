/** A model on any engine, with its optimizer's count of updates. */
import { byName, type TensorShape, type Weights } from '../../nn/network.ts';
import { stateTensors, type OptimizerState, type Update } from '../../optim/optimizer.ts';
import {
  countedTokens,
  type Batch,
  type BatchShape,
  type Engine,
  type EngineModel,
  type ModelSpec,
  type DropoutSeed,
  type StepResult,
} from './engine.ts';
import { stepScalarNames } from './step.ts';

export interface ModelState {
  weights: Weights;
  optimizer: OptimizerState;
}

/** It has no weights until they are written or loaded, and is then all that inference needs. */
export type Model = Omit<EngineModel, 'step'>;

export interface TrainableModel extends Model {
  /** The tensors of the optimizer's state. */
  slots: TensorShape[];
  /** Without a state, the optimizer starts afresh. */
  load(weights: Weights, optimizer?: OptimizerState | null): Promise<void>;
  /** Its loss is the mean over the tokens that count. */
  step(batch: Batch, noise: DropoutSeed, update: Update): Promise<StepResult>;
  /** The state after the steps that were asked for so far. Later ones may be asked for before it is answered. */
  snapshot(): Promise<ModelState>;
}

export function openTrainable(engine: Engine, spec: Required<ModelSpec>): TrainableModel {
  const { network, optimizer } = spec;
  const model = engine.open(spec);
  const slots = stateTensors(optimizer, network.parameters);
  let updates = 0;
  return {
    ...model,
    slots,

    async load(weights, state) {
      updates = state?.updates ?? 0;
      const zeros = () => byName(slots, ({ size }) => new Float32Array(size));
      await Promise.all([model.write(weights), model.write(state?.tensors ?? zeros())]);
    },

    async step(batch, noise, update) {
      const gradientScale = batch.targets.length / Math.max(1, countedTokens(batch));
      const scalars: Record<string, number> = { ...optimizer.scalars(update, ++updates), gradientScale };
      const inputs = Float32Array.from(stepScalarNames(optimizer), (name) => scalars[name]);
      const { loss, gradientNorm } = await model.step(batch, noise, inputs);
      return { loss: loss * gradientScale, gradientNorm };
    },

    async snapshot() {
      const asOf = updates;
      const all = await model.read([...network.parameters, ...slots]);
      const only = (tensors: TensorShape[]) => byName(tensors, ({ name }) => all[name]);
      return { weights: only(network.parameters), optimizer: { updates: asOf, tensors: only(slots) } };
    },
  };
}

type Shape = Pick<BatchShape, 'sequences' | 'length'>;

/** Lays windows of `length` + 1 tokens into a batch. Sequences that are left over stay zero. */
export function packWindows(windows: (Uint16Array | Uint32Array)[], { sequences, length }: Shape): Batch {
  const batch = { tokens: new Int32Array(sequences * length), targets: new Int32Array(sequences * length) };
  windows.forEach((window, index) => {
    batch.tokens.set(window.subarray(0, length), index * length);
    batch.targets.set(window.subarray(1), index * length);
  });
  return batch;
}

/** The summed loss of up to a batch of windows. */
export async function windowsLoss(
  model: Model,
  windows: (Uint16Array | Uint32Array)[],
  shape: Shape,
): Promise<number> {
  const losses = await model.losses(packWindows(windows, shape));
  return losses.subarray(0, windows.length * shape.length).reduce((total, loss) => total + loss, 0);
}
