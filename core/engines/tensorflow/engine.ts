/** The native engine: feeds the model's graph and reads its results. */
import { byName } from '../../nn/network.ts';
import { causalMask, positionIds } from '../../nn/passes.ts';
import {
  asPromise,
  mean,
  type Batch,
  type Engine,
  type EngineModel,
  type ModelSpec,
  type DropoutSeed,
} from '../interface/engine.ts';
import type { Method } from '../interface/method.ts';
import { buildModelGraph } from './model-graph.ts';
import { Session, type Binding, type Feed, type HostTensor } from './session.ts';

const vector = (values: Int32Array): HostTensor => ({ shape: [values.length], values });
const scalar = (value: number): HostTensor => ({ shape: [], values: Float32Array.of(value) });

function openModel(binding: Binding, method: Method, spec: ModelSpec): EngineModel {
  const { network, shape } = spec;
  const { graph, variables, batch, update, sampler } = buildModelGraph(
    spec,
    method,
    !binding.isUsingGpuDevice(),
  );
  const session = new Session(binding, graph);
  const positions = session.hold(vector(positionIds(shape.sequences, shape.length)));
  const mask = session.hold({ shape: [shape.length, shape.length], values: causalMask(shape.length) });

  const batchFeeds = ({ tokens, targets }: Batch, noise: DropoutSeed = { seed: 0, step: 0 }): Feed[] => [
    [batch.inputs.tokens, vector(tokens)],
    [batch.inputs.targets, vector(targets)],
    [batch.inputs.positions, positions],
    [batch.inputs.mask, mask],
    [batch.inputs.noise, vector(Int32Array.of(noise.seed, noise.step, 0))],
  ];

  return {
    write: asPromise((arrays) => variables.write(session, arrays)),
    read: asPromise((tensors) => variables.read(session, tensors)),
    losses: asPromise((data) => session.run(batchFeeds(data), [batch.evaluationLosses])[0]),
    logits: asPromise((data) => session.run(batchFeeds(data), [batch.logits])[0]),

    gradients: asPromise((data, noise) => {
      const fetches = [batch.trainingLosses, ...Object.values(batch.gradients)];
      const [losses, ...gradients] = session.run(batchFeeds(data, noise), fetches);
      return { loss: mean(losses), gradients: byName(network.parameters, (_, index) => gradients[index]) };
    }),

    step: asPromise((data, noise, scalars) => {
      if (!update) throw new Error('The model was opened without an optimizer.');
      const [losses, [gradientNorm]] = session.run(
        [
          ...batchFeeds(data, noise),
          ...update.scalars.map((tensor, i): Feed => [tensor, scalar(scalars[i])]),
        ],
        [batch.trainingLosses, update.normOnceUpdated],
      );
      return { loss: mean(losses), gradientNorm };
    }),

    startSequence() {
      const { heads, headWidth } = network.cache;
      let cache = sampler.past.map(() =>
        session.hold({ shape: [1, heads, 0, headWidth], values: new Float32Array(0) }),
      );
      let seen = 0;
      return {
        extend: asPromise((tokens) => {
          const count = tokens.length;
          const [logits, ...present] = session.runToHandles(
            [
              [sampler.inputs.tokens, vector(Int32Array.from(tokens))],
              [sampler.inputs.positions, vector(positionIds(1, count, seen))],
              [sampler.inputs.mask, { shape: [count, seen + count], values: causalMask(count, seen) }],
              [sampler.inputs.last, vector(Int32Array.of(count - 1))],
              ...sampler.past.map((tensor, i): Feed => [tensor, cache[i]]),
            ],
            [sampler.logits, ...sampler.present],
          );
          session.free(cache);
          cache = present;
          seen += count;
          return session.take(logits);
        }),
        dispose: () => session.free(cache),
      };
    },

    dispose: asPromise(() => {
      session.free([positions, mask]);
      session.close();
    }),
  };
}

export function tensorFlowEngine(binding: Binding, method: Method): Engine {
  return {
    runsAhead: false,
    open: (spec) => openModel(binding, method, spec),
    liveTensors: () => binding.getNumOfTensors(),
  };
}
