/** The native engine: feeds the model's graph and reads its results. */
import { updateScalars, type OptimizerState } from '../../model/adamw.ts';
import {
  mapParameters,
  parametersOf,
  zeroWeights,
  type ModelConfig,
  type Weights,
} from '../../model/config.ts';
import { causalMask, positionIds } from '../../model/gpt.ts';
import { mean, type Batch, type BatchShape, type Engine, type Model, type Noise } from '../engine.ts';
import type { Method } from '../method.ts';
import { buildModelGraph, type Variables } from './model-graph.ts';
import { Session, type Binding, type Feed, type Values } from './session.ts';

const vector = (values: Int32Array): Values => ({ shape: [values.length], values });
const scalar = (value: number): Values => ({ shape: [], values: Float32Array.of(value) });

function openModel(binding: Binding, method: Method, config: ModelConfig, shape: BatchShape) {
  const { graph, batch, update, sampler, ...variables } = buildModelGraph(
    config,
    shape,
    method,
    !binding.isUsingGpuDevice(),
  );
  const session = new Session(binding, graph);
  const positions = session.hold(vector(positionIds(shape.sequences, shape.length)));
  const mask = session.hold({ shape: [shape.length, shape.length], values: causalMask(shape.length) });
  /** Null until the moments are needed, so that a model that only samples never allocates them. */
  let updates: number | null = null;

  const parameters = parametersOf(config);
  const named = (arrays: Float32Array[]): Weights => mapParameters(config, (_, index) => arrays[index]);
  const read = (group: Variables) => named(session.run([], group.reads));
  const assign = (group: Variables, arrays: Weights) =>
    void session.run(
      parameters.map(({ name, shape }, i) => [group.inputs[i], { shape, values: arrays[name] }]),
      group.assigned,
    );
  const loadOptimizer = (state: OptimizerState) => {
    assign(variables.m, state.m);
    assign(variables.v, state.v);
    return (updates = state.updates);
  };
  const updatesSoFar = () => {
    if (updates !== null) return updates;
    const zeros = zeroWeights(config);
    return loadOptimizer({ updates: 0, m: zeros, v: zeros });
  };
  const batchFeeds = ({ tokens, targets }: Batch, noise: Noise = { seed: 0, step: 0 }): Feed[] => [
    [batch.inputs.tokens, vector(tokens)],
    [batch.inputs.targets, vector(targets)],
    [batch.inputs.positions, positions],
    [batch.inputs.mask, mask],
    [batch.inputs.noise, vector(Int32Array.of(noise.seed, noise.step, 0))],
  ];

  const model: Model = {
    losses: (data) => session.run(batchFeeds(data), [batch.evaluationLosses])[0],

    logits: (data) => session.run(batchFeeds(data), [batch.logits])[0],

    gradients(data, noise) {
      const [losses, ...gradients] = session.run(batchFeeds(data, noise), [
        batch.trainingLosses,
        ...batch.gradients,
      ]);
      return { loss: mean(losses), gradients: named(gradients) };
    },

    step(data, noise, settings) {
      updates = updatesSoFar() + 1;
      const { keep, stepSize, epsilon } = updateScalars(settings, updates);
      const [losses, [gradientNorm]] = session.run(
        [
          ...batchFeeds(data, noise),
          [update.inputs.keep, scalar(keep)],
          [update.inputs.stepSize, scalar(stepSize)],
          [update.inputs.epsilon, scalar(epsilon)],
          [update.inputs.beta2, scalar(settings.beta2)],
        ],
        [batch.trainingLosses, update.gradientNormOnceUpdated],
      );
      return { loss: mean(losses), gradientNorm };
    },

    startSequence() {
      const empty = { shape: [1, config.nHead, 0, config.nEmbd / config.nHead], values: new Float32Array(0) };
      let cache = sampler.past.map(() => session.hold(empty));
      let seen = 0;
      return {
        extend(tokens) {
          const count = tokens.length;
          const [logits, ...present] = session.runHeld(
            [
              [sampler.inputs.tokens, vector(Int32Array.from(tokens))],
              [sampler.inputs.positions, vector(positionIds(1, count, seen))],
              [sampler.inputs.mask, { shape: [count, seen + count], values: causalMask(count, seen) }],
              [sampler.inputs.last, vector(Int32Array.of(count - 1))],
              ...sampler.past.map((wire, i): Feed => [wire, cache[i]]),
            ],
            [sampler.logits, ...sampler.present],
          );
          session.free(cache);
          cache = present;
          seen += count;
          return session.take(logits);
        },
        dispose: () => session.free(cache),
      };
    },

    readWeights: () => read(variables.weights),
    setWeight(name, values) {
      const index = parameters.findIndex((parameter) => parameter.name === name);
      const { inputs, assigned } = variables.weights;
      session.run([[inputs[index], { shape: parameters[index].shape, values }]], [assigned[index]]);
    },
    readOptimizer: () => ({ updates: updatesSoFar(), m: read(variables.m), v: read(variables.v) }),

    dispose() {
      session.free([positions, mask]);
      session.close();
    },
  };
  return { model, loadOptimizer, loadWeights: (weights: Weights) => assign(variables.weights, weights) };
}

export function nativeEngine(binding: Binding, method: Method): Engine {
  return {
    name: 'native',
    device: binding.isUsingGpuDevice() ? 'gpu' : 'cpu',
    liveTensors: () => binding.getNumOfTensors(),
    open(config, weights, shape, optimizer) {
      // The model's closures never see the arrays, so the caller's copy can be collected.
      const { model, loadWeights, loadOptimizer } = openModel(binding, method, config, shape);
      if (weights) loadWeights(weights);
      if (optimizer) loadOptimizer(optimizer);
      return model;
    },
  };
}
