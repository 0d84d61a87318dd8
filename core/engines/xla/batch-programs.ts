/** The programs that take a batch: the whole training step, and its parts for evaluation and analysis. */
import { byName } from '../../nn/network.ts';
import { MASKED, tokenLogits, tokenLosses, type BoundNetwork, type LabelledInputs } from '../../nn/passes.ts';
import { modelState, type ModelSpec } from '../interface/engine.ts';
import type { Method } from '../interface/method.ts';
import { accumulate, clipAndUpdate, stepScalarNames } from '../interface/step.ts';
import { withKernels } from './kernels.ts';
import { stableHloOps } from './ops.ts';
import { writeProgram, type Feed, type Program } from './program.ts';
import type { Module, Value } from './stablehlo.ts';

/** [seed, step] */
const NOISE: Feed = { type: 'i32', shape: [2] };

/** The tokens, and the targets. */
function batchFeeds({ shape: { sequences, length } }: ModelSpec): Feed[] {
  const ids: Feed = { type: 'i32', shape: [sequences * length] };
  return [ids, ids];
}

/** [tokens, keys]: a token at `positions[i]` looks at the keys up to its own. */
export function causalMask(module: Module, positions: Value, keys: number): Value {
  const shape = [positions.shape[0], keys];
  const own = module.broadcast(module.reshape(positions, [-1, 1]), shape);
  const visible = module.compare('GE', own, module.iota('i32', shape, 1));
  return module.select(visible, module.constant(0, 'f32'), module.constant(MASKED, 'f32'));
}

function bind(
  module: Module,
  { network }: ModelSpec,
  method: Method,
  weights: Record<string, Value>,
): BoundNetwork<Value> {
  return { ops: withKernels(module, stableHloOps(module, method), method), network, weights };
}

/**
 * Runs `pass` on each micro-batch in turn, and returns its rows of `width` values, end to end, and the sums that it has
 * handed on. Micro-batches of full size are a loop, so the program does not grow with their number.
 */
function overMicroBatches(
  module: Module,
  { shape: { sequences, length, layout } }: ModelSpec,
  [tokens, targets]: Value[],
  { width, summed = [] }: { width: number; summed?: number[][] },
  pass: (inputs: LabelledInputs<Value>, first: Value, sums: Value[]) => Value[],
): Value[] {
  const integer = (value: number) => module.constant(value, 'i32');
  function onPart(first: Value, count: number, [all, ...sums]: Value[]): Value[] {
    const start = module.elementwise('multiply', first, integer(length));
    const rowsOf = (x: Value) => module.dynamicSlice(x, 0, start, count * length);
    const inputs = {
      sequences: count,
      tokens: rowsOf(tokens),
      targets: rowsOf(targets),
      positions: module.reshape(module.iota('i32', [count, length], 1), [-1]),
      mask: causalMask(module, module.iota('i32', [length], 0), length),
    };
    const [rows, ...added] = pass(inputs, first, sums);
    return [module.dynamicUpdate(all, 0, start, module.convert(rows, 'f32')), ...added];
  }

  const size = Math.min(sequences, layout.microBatch);
  const empty = module.constant(0, 'f32', [sequences * length, width]);
  if (size === sequences) return onPart(integer(0), size, [empty]);
  const [turns, left] = [Math.floor(sequences / size), sequences % size];
  const zeros = summed.map((shape) => module.constant(0, 'f32', shape));
  const looped = module.loop(turns, [empty, ...zeros], (turn, carried) =>
    onPart(module.elementwise('multiply', turn, integer(size)), size, carried),
  );
  if (left === 0) return looped;
  // The last, shorter one must wait for the loop, or both would hold their activations at once.
  const [first, ...carried] = module.barrier(integer(turns * size), ...looped);
  return onPart(first, left, carried);
}

/** The mean loss as [1], and its gradients. */
function lossAndGradients(
  module: Module,
  spec: ModelSpec,
  model: BoundNetwork<Value>,
  [tokens, targets, seedAndStep]: Value[],
) {
  const { ops, network } = model;
  const named = (values: Value[]) => byName(network.parameters, (_, index) => values[index]);
  const results = { width: 1, summed: network.parameters.map(({ shape }) => shape) };
  const [losses, ...gradients] = overMicroBatches(
    module,
    spec,
    [tokens, targets],
    results,
    (inputs, first, sums) => {
      const noise = module.concatenate([seedAndStep, module.reshape(first, [1])], 0);
      const added = accumulate(model, spec.shape, { ...inputs, noise }, named(sums));
      return [added.losses, ...Object.values(added.gradients)];
    },
  );
  return { loss: ops.mul(ops.sumRows(losses), ops.scalar(1 / losses.shape[0])), gradients: named(gradients) };
}

/** Feeds: tokens, targets, noise and the optimizer's scalars. Result: [loss, the gradient's norm]. */
export function stepProgram(spec: Required<ModelSpec>, method: Method): Program {
  const scalars: Feed = { type: 'f32', shape: [stepScalarNames(spec.optimizer).length] };
  const signature = { updated: modelState(spec), feeds: [...batchFeeds(spec), NOISE, scalars] };
  return writeProgram('step', signature, (module, state, feeds) => {
    const model = bind(module, spec, method, state);
    const { loss, gradients } = lossAndGradients(module, spec, model, feeds);
    const { norm, state: updated } = clipAndUpdate(
      model.ops,
      spec,
      state,
      gradients,
      module.unpack(feeds[3]),
    );
    return { updated, results: [module.concatenate([loss, module.reshape(norm, [1])], 0)] };
  });
}

/** Feeds: tokens, targets and noise. Results: the loss, and each parameter's gradient. */
export function gradientsProgram(spec: ModelSpec, method: Method): Program {
  const signature = { reads: spec.network.parameters, feeds: [...batchFeeds(spec), NOISE] };
  return writeProgram('gradients', signature, (module, weights, feeds) => {
    const { loss, gradients } = lossAndGradients(module, spec, bind(module, spec, method, weights), feeds);
    return { results: [loss, ...Object.values(gradients)] };
  });
}

/** Feeds: tokens and targets. Result: a row for each token. */
export function evaluationProgram(name: 'losses' | 'logits', spec: ModelSpec, method: Method): Program {
  const { parameters, config } = spec.network;
  const [pass, width] = name === 'losses' ? [tokenLosses, 1] : [tokenLogits, config.vocabSize];
  return writeProgram(name, { reads: parameters, feeds: batchFeeds(spec) }, (module, weights, feeds) => {
    const model = bind(module, spec, method, weights);
    return { results: overMicroBatches(module, spec, feeds, { width }, (inputs) => [pass(model, inputs)]) };
  });
}
