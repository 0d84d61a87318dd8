/**
 * One graph with everything a model does. A training step is a single run of it: each lane calls the
 * micro-batch function in a chain, the lanes' gradients are summed and clipped, and AdamW updates the
 * variables in place. Weights and moments never leave the session except to be saved.
 */
import { decays } from '../../model/adamw.ts';
import { mapParameters, parametersOf, type ModelConfig } from '../../model/config.ts';
import { lossesAndGradients, nextLogits, tokenLogits, tokenLosses } from '../../model/gpt.ts';
import type { Ops } from '../../model/ops.ts';
import type { BatchShape } from '../engine.ts';
import { divideBatch, type MicroBatch } from '../layout.ts';
import type { Method } from '../method.ts';
import { fusedOps } from './fused-ops.ts';
import { graphOps } from './graph-ops.ts';
import { attribute, FLOAT, Graph, INT32, type GraphFunction, type Scope, type Wire } from './graph.ts';
import { buildUpdate, orderedSum } from './update-graph.ts';

/** A variable per parameter, in the order of `parametersOf`. */
export interface Variables {
  handles: Wire[];
  reads: Wire[];
  /** Feed one of these and fetch its `assigned` to set that variable. */
  inputs: Wire[];
  assigned: Wire[];
}

const floatType = { dtype: attribute.type(FLOAT) };

function declareVariables(graph: Graph, config: ModelConfig, group: string): Variables {
  const parameters = parametersOf(config);
  const handles = parameters.map(({ name, shape }) => {
    const naming = { shape: attribute.shape(shape), shared_name: attribute.text(`${group}/${name}`) };
    return graph.node('VarHandleOp', [], { ...floatType, ...naming }, FLOAT);
  });
  const inputs = parameters.map(({ shape }) => graph.placeholder(FLOAT, shape));
  const writes = handles.map((handle, i) =>
    graph.node('AssignVariableOp', [handle, inputs[i]], floatType, FLOAT),
  );
  return {
    handles,
    inputs,
    reads: handles.map((handle) => graph.node('ReadVariableOp', [handle], floatType, FLOAT)),
    assigned: writes.map((write) => graph.typed('Identity', [graph.constant(FLOAT, 0)], {}, [write])),
  };
}

function byName(config: ModelConfig, wires: Wire[]): Record<string, Wire> {
  return mapParameters(config, (_, index) => wires[index]);
}

function opsFor(scope: Scope, { compiler, precision }: Method, threads: number): Ops<Wire> {
  return compiler === 'kernels' ? fusedOps(scope, threads) : graphOps(scope, precision);
}

function buildBatchPasses(
  graph: Graph,
  config: ModelConfig,
  shape: BatchShape,
  method: Method,
  weights: Wire[],
) {
  const { sequences, length } = shape;
  const ops = graphOps(graph);
  const lanes = divideBatch(sequences, shape.layout);
  const inputs = {
    tokens: graph.placeholder(INT32, [sequences * length]),
    targets: graph.placeholder(INT32, [sequences * length]),
    positions: graph.placeholder(INT32, [sequences * length]),
    mask: graph.placeholder(FLOAT, [length, length]),
    /** [seed, step, 0] */
    noise: graph.placeholder(INT32, [3]),
  };

  const functions = new Map<string, GraphFunction>();
  /** Runs `body` on one micro-batch, as a function that is defined once per `kind` and size. */
  const callOn = (
    part: MicroBatch,
    kind: string,
    extra: Wire[],
    body: (
      inner: Ops<Wire>,
      batch: typeof inputs & { sequences: number },
      weights: Wire[],
      extra: Wire[],
    ) => Wire[],
  ) => {
    const rows = (x: Wire) => graph.slice(x, [part.first * length], [part.sequences * length]);
    const given = [rows(inputs.tokens), rows(inputs.targets), rows(inputs.positions), inputs.mask];
    const all = [...given, ...weights, ...extra];
    const key = `${kind} ${part.sequences}`;
    const callee =
      functions.get(key) ??
      graph.define(
        all.map(({ type }) => type),
        (scope, [tokens, targets, positions, mask, ...rest]) => {
          const own = rest.splice(0, weights.length);
          const batch = { tokens, targets, positions, mask, noise: rest[0], sequences: part.sequences };
          return body(opsFor(scope, method, shape.layout.threads), batch, own, rest);
        },
        method.compiler === 'xla',
      );
    functions.set(key, callee);
    return (after: Wire[]) => graph.call(callee, all, after);
  };

  const trainingLosses: Wire[] = [];
  const laneGradients = lanes.map((lane) => {
    let sums: Wire[] = [];
    for (const part of lane) {
      const noise = ops.add(inputs.noise, graph.ints([0, 0, part.first]));
      const kind = sums.length > 0 ? 'accumulate' : 'start';
      const call = callOn(part, kind, [noise, ...sums], (inner, batch, own, [, ...earlier]) => {
        const training = {
          dropout: shape.dropout,
          noise: batch.noise,
          length,
          share: 1 / (sequences * length),
        };
        const named = byName(config, own);
        const result = lossesAndGradients(inner, config, named, batch, training, byName(config, earlier));
        return [result.losses, ...Object.values(result.gradients)];
      });
      const [losses, ...gradients] = call([]);
      trainingLosses.push(losses);
      sums = gradients;
    }
    return sums;
  });

  const evaluate = (kind: string, pass: typeof tokenLosses) =>
    lanes.flatMap((lane) => {
      // Nothing flows from one call to the next here, so each is told to wait: otherwise all would run at once.
      let previous: Wire[] = [];
      return lane.flatMap((part) => {
        const call = callOn(part, kind, [], (inner, batch, own) => [
          pass(inner, config, byName(config, own), batch),
        ]);
        return (previous = call(previous));
      });
    });

  return {
    inputs,
    evaluationLosses: ops.concat(evaluate('losses', tokenLosses), 0),
    logits: ops.concat(evaluate('logits', tokenLogits), 0),
    trainingLosses: ops.concat(trainingLosses, 0),
    /** By parameter, each lane's. */
    gradients: weights.map((_, i) => laneGradients.map((lane) => lane[i])),
  };
}

/** Its shapes change with every token, so XLA, which would compile it each time, is not used. */
function buildSampler(graph: Graph, config: ModelConfig, shape: BatchShape, method: Method, weights: Wire[]) {
  const cacheShape = [1, config.nHead, -1, config.nEmbd / config.nHead];
  const inputs = {
    tokens: graph.placeholder(INT32, [-1]),
    positions: graph.placeholder(INT32, [-1]),
    mask: graph.placeholder(FLOAT, [-1, -1]),
    last: graph.placeholder(INT32, [1]),
  };
  /** Keys, then values, for each layer in turn. */
  const past = Array.from({ length: 2 * config.nLayer }, () => graph.placeholder(FLOAT, cacheShape));
  const all = [...Object.values(inputs), ...past, ...weights];
  const callee = graph.define(
    all.map(({ type }) => type),
    (scope, [tokens, positions, mask, last, ...rest]) => {
      const cache = Array.from({ length: config.nLayer }, (_, i) => ({
        keys: rest[2 * i],
        values: rest[2 * i + 1],
      }));
      const own = byName(config, rest.slice(past.length));
      const { logits, present } = nextLogits(
        opsFor(scope, { ...method, precision: 'fp32' }, shape.layout.lanes * shape.layout.threads),
        config,
        own,
        { tokens, positions, mask, last },
        cache,
      );
      return [logits, ...present.flatMap(({ keys, values }) => [keys, values])];
    },
  );
  const [logits, ...present] = graph.call(callee, all);
  return { inputs, past, logits, present };
}

export function buildModelGraph(config: ModelConfig, shape: BatchShape, method: Method, onCpu: boolean) {
  const graph = new Graph(onCpu);
  const [weights, m, v] = ['weights', 'm', 'v'].map((group) => declareVariables(graph, config, group));
  const batch = buildBatchPasses(graph, config, shape, method, weights.reads);
  const threads = shape.layout.lanes * shape.layout.threads;
  const update = buildUpdate(
    graph,
    method,
    threads,
    parametersOf(config).map((parameter, i) => {
      const variable = ({ handles, reads }: Variables) => ({ handle: handles[i], read: reads[i] });
      const state = { weight: variable(weights), m: variable(m), v: variable(v) };
      return { ...state, decays: decays(parameter), gradients: batch.gradients[i] };
    }),
  );
  const gradients = batch.gradients.map((lanes) => orderedSum(graph, lanes));
  const sampler = buildSampler(graph, config, shape, method, weights.reads);
  return { graph, weights, m, v, batch: { ...batch, gradients }, update, sampler };
}
