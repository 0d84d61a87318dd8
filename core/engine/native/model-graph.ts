/**
 * One graph with everything a model does. A training step is a single run of it: each lane calls the
 * micro-batch function in a chain, the lanes' gradients are summed and clipped, and AdamW updates the
 * variables in place. Weights and moments never leave the session except to be saved.
 */
import { BETA1, decays, MAX_GRADIENT_NORM, NORM_GUARD } from '../../model/adamw.ts';
import { mapParameters, parametersOf, type ModelConfig } from '../../model/config.ts';
import { lossesAndGradients, nextLogits, tokenLogits, tokenLosses } from '../../model/gpt.ts';
import type { BatchShape } from '../engine.ts';
import { divideBatch, type MicroBatch } from '../layout.ts';
import { graphOps } from './graph-ops.ts';
import { attribute, FLOAT, Graph, INT32, type GraphFunction, type Scope, type Wire } from './graph.ts';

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

/**
 * Adds in a fixed order. A chain of AddV2 would not: the graph optimizer merges it into AddN, which starts
 * from whichever input's memory happens to be free.
 */
function orderedSum(graph: Graph, terms: Wire[]): Wire {
  if (terms.length === 1) return terms[0];
  if (terms.length === 2) return graph.typed('AddV2', terms);
  return graphOps(graph).sumRows(graph.typed('Pack', terms, { N: attribute.int(terms.length) }));
}

function buildBatchPasses(graph: Graph, config: ModelConfig, shape: BatchShape, weights: Wire[]) {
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
      scope: Scope,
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
          return body(scope, batch, own, rest);
        },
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
      const call = callOn(part, kind, [noise, ...sums], (scope, batch, own, [, ...earlier]) => {
        const inner = graphOps(scope);
        const dropout = { rate: shape.dropout, noise: batch.noise, length };
        const result = lossesAndGradients(
          inner,
          config,
          byName(config, own),
          batch,
          dropout,
          1 / (sequences * length),
        );
        const gradients = Object.values(result.gradients);
        return [
          result.losses,
          ...gradients.map((grad, i) => (earlier[i] ? inner.add(grad, earlier[i]) : grad)),
        ];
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
        const call = callOn(part, kind, [], (scope, batch, own) => [
          pass(graphOps(scope), config, byName(config, own), batch),
        ]);
        return (previous = call(previous));
      });
    });

  return {
    inputs,
    evaluationLosses: ops.concat(evaluate('losses', tokenLosses), 0),
    logits: ops.concat(evaluate('logits', tokenLogits), 0),
    trainingLosses: ops.concat(trainingLosses, 0),
    gradients: weights.map((_, i) =>
      orderedSum(
        graph,
        laneGradients.map((lane) => lane[i]),
      ),
    ),
  };
}

function buildUpdate(graph: Graph, config: ModelConfig, gradients: Wire[], [weights, m, v]: Variables[]) {
  const ops = graphOps(graph);
  const scalar = () => graph.placeholder(FLOAT, []);
  const inputs = { keep: scalar(), stepSize: scalar(), epsilon: scalar(), beta2: scalar() };

  const halfSquares = gradients.map((gradient) => graph.typed('L2Loss', [gradient]));
  const norm = graph.typed('Sqrt', [ops.mul(orderedSum(graph, halfSquares), ops.scalar(2))]);
  const allowed = graph.typed('RealDiv', [
    ops.scalar(MAX_GRADIENT_NORM),
    ops.add(norm, ops.scalar(NORM_GUARD)),
  ]);
  const clip = graph.typed('Minimum', [allowed, ops.scalar(1)]);

  const updates = parametersOf(config).map((parameter, i) => {
    const handle = weights.handles[i];
    const decay = () =>
      graph.node('AssignVariableOp', [handle, ops.mul(weights.reads[i], inputs.keep)], floatType, FLOAT, [
        norm,
      ]);
    // With both β powers at 0 the op applies no bias correction; `updateScalars` has done that.
    const [noPower, beta1] = [ops.scalar(0), ops.scalar(BETA1)];
    const scalars = [noPower, noPower, inputs.stepSize, beta1, inputs.beta2, inputs.epsilon];
    const operands = [handle, m.handles[i], v.handles[i], ...scalars, ops.mul(gradients[i], clip)];
    return graph.typed('ResourceApplyAdam', operands, {}, decays(parameter) ? [decay()] : []);
  });
  return { inputs, gradientNormOnceUpdated: graph.typed('Identity', [norm], {}, updates) };
}

function buildSampler(graph: Graph, config: ModelConfig, weights: Wire[]) {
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
        graphOps(scope),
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

export function buildModelGraph(config: ModelConfig, shape: BatchShape, onCpu: boolean) {
  const graph = new Graph(onCpu);
  const [weights, m, v] = ['weights', 'm', 'v'].map((group) => declareVariables(graph, config, group));
  const batch = buildBatchPasses(graph, config, shape, weights.reads);
  const update = buildUpdate(graph, config, batch.gradients, [weights, m, v]);
  const sampler = buildSampler(graph, config, weights.reads);
  return { graph, weights, m, v, batch, update, sampler };
}
