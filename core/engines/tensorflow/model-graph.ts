/**
 * One graph with everything a model does. A training step is a single run of it: each lane calls the micro-batch
 * function in a chain, and the update sums the lanes' gradients. The state leaves the session only to be saved.
 */
import { byName } from '../../nn/network.ts';
import type { Ops } from '../../nn/ops.ts';
import {
  growingCache,
  nextLogits,
  tokenLogits,
  tokenLosses,
  type BoundNetwork,
  type LabelledInputs,
} from '../../nn/passes.ts';
import { modelState, type ModelSpec } from '../interface/engine.ts';
import { divideBatch, type MicroBatch } from '../interface/layout.ts';
import type { Method } from '../interface/method.ts';
import { accumulate, clipAndUpdate, fusedClipAndUpdate, stepScalarNames } from '../interface/step.ts';
import { fusedOps } from './fused-ops.ts';
import { attribute, FLOAT, Graph, INT32, type GraphFunction, type Scope, type GraphTensor } from './graph.ts';
import { graphOps } from './graph-ops.ts';
import { Variables } from './variables.ts';

interface Build {
  graph: Graph;
  spec: ModelSpec;
  method: Method;
  variables: Variables;
  /** In the order of the parameters. */
  weights: GraphTensor[];
}

const named = ({ spec }: Build, tensors: GraphTensor[]) =>
  byName(spec.network.parameters, (_, index) => tensors[index]);

function opsFor(scope: Scope, { compiler, precision }: Method, threads: number): Ops<GraphTensor> {
  return compiler === 'kernels' ? fusedOps(scope, threads) : graphOps(scope, precision);
}

/**
 * Adds the lanes' gradients in a fixed order. A chain of AddV2 would not: the graph optimizer merges it into AddN,
 * which starts from whichever input's memory happens to be free.
 */
function sumOfLanes(build: Build, lanes: Record<string, GraphTensor>[]): Record<string, GraphTensor> {
  const { graph, spec } = build;
  return byName(spec.network.parameters, ({ name }) => {
    const terms = lanes.map((lane) => lane[name]);
    if (terms.length === 1) return terms[0];
    if (terms.length === 2) return graph.typed('AddV2', terms);
    return graphOps(graph).sumRows(graph.typed('Pack', terms, { N: attribute.int(terms.length) }));
  });
}

function buildBatchPasses(build: Build) {
  const { graph, spec, method, weights } = build;
  const { network, shape } = spec;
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
    extra: GraphTensor[],
    body: (
      model: BoundNetwork<GraphTensor>,
      batch: LabelledInputs<GraphTensor>,
      extra: GraphTensor[],
    ) => GraphTensor[],
  ) => {
    const rows = (x: GraphTensor) => graph.slice(x, [part.first * length], [part.sequences * length]);
    const given = [rows(inputs.tokens), rows(inputs.targets), rows(inputs.positions), inputs.mask];
    const all = [...given, ...weights, ...extra];
    const key = `${kind} ${part.sequences}`;
    const callee =
      functions.get(key) ??
      graph.define(
        all.map(({ type }) => type),
        (scope, [tokens, targets, positions, mask, ...rest]) => {
          const own = named(build, rest.splice(0, weights.length));
          const model = { ops: opsFor(scope, method, shape.layout.threads), network, weights: own };
          return body(model, { tokens, targets, positions, mask, sequences: part.sequences }, rest);
        },
      );
    functions.set(key, callee);
    return (after: GraphTensor[]) => graph.call(callee, all, after);
  };

  const trainingLosses: GraphTensor[] = [];
  const laneGradients = lanes.map((lane) => {
    let sums: GraphTensor[] = [];
    for (const part of lane) {
      const noise = ops.add(inputs.noise, graph.ints([0, 0, part.first]));
      const kind = sums.length > 0 ? 'accumulate' : 'start';
      const call = callOn(part, kind, [noise, ...sums], (model, batch, [noise, ...earlier]) => {
        const result = accumulate(model, shape, { ...batch, noise }, named(build, earlier));
        return [result.losses, ...Object.values(result.gradients)];
      });
      const [losses, ...gradients] = call([]);
      trainingLosses.push(losses);
      sums = gradients;
    }
    return named(build, sums);
  });

  const evaluate = (kind: string, pass: typeof tokenLosses) =>
    lanes.flatMap((lane) => {
      // Nothing flows from one call to the next here, so each is told to wait: otherwise all would run at once.
      let previous: GraphTensor[] = [];
      return lane.flatMap((part) => {
        const call = callOn(part, kind, [], (model, batch) => [pass(model, batch)]);
        return (previous = call(previous));
      });
    });

  return {
    inputs,
    evaluationLosses: ops.concat(evaluate('losses', tokenLosses), 0),
    logits: ops.concat(evaluate('logits', tokenLogits), 0),
    trainingLosses: ops.concat(trainingLosses, 0),
    laneGradients,
    gradients: sumOfLanes(build, laneGradients),
  };
}

function buildUpdate(build: Build, spec: Required<ModelSpec>, batch: ReturnType<typeof buildBatchPasses>) {
  const { graph, method, variables } = build;
  const { lanes, threads } = spec.shape.layout;
  const ops = opsFor(graph, { ...method, precision: 'fp32' }, lanes * threads);
  const scalars = stepScalarNames(spec.optimizer).map(() => graph.placeholder(FLOAT, []));
  const unfused = () => {
    const { norm, state } = clipAndUpdate(ops, spec, variables.values, batch.gradients, scalars);
    return variables.assigning(state, norm);
  };
  const fused = fusedClipAndUpdate(ops, spec, variables.values, batch.laneGradients, scalars);
  return { scalars, normOnceUpdated: fused ?? unfused() };
}

function buildSampler(build: Build) {
  const { graph, spec, method, weights } = build;
  const { network, shape } = spec;
  const { layers, heads, headWidth } = network.cache;
  const inputs = {
    tokens: graph.placeholder(INT32, [-1]),
    positions: graph.placeholder(INT32, [-1]),
    mask: graph.placeholder(FLOAT, [-1, -1]),
    last: graph.placeholder(INT32, [1]),
  };
  const past = Array.from({ length: 2 * layers }, () => graph.placeholder(FLOAT, [1, heads, -1, headWidth]));
  const all = [...Object.values(inputs), ...past, ...weights];
  const callee = graph.define(
    all.map(({ type }) => type),
    (scope, [tokens, positions, mask, last, ...rest]) => {
      const ops = opsFor(scope, { ...method, precision: 'fp32' }, shape.layout.lanes * shape.layout.threads);
      const { cache, present } = growingCache(ops, rest.splice(0, past.length));
      const model = { ops, network, weights: named(build, rest) };
      return [nextLogits(model, { tokens, positions, mask, last }, cache), ...present];
    },
  );
  const [logits, ...present] = graph.call(callee, all);
  return { inputs, past, logits, present };
}

export function buildModelGraph(spec: ModelSpec, method: Method, onCpu: boolean) {
  const graph = new Graph(onCpu);
  const variables = new Variables(graph, modelState(spec));
  const weights = spec.network.parameters.map(({ name }) => variables.values[name]);
  const build = { graph, spec, method, variables, weights };
  const batch = buildBatchPasses(build);
  const { optimizer } = spec;
  const update = optimizer && buildUpdate(build, { ...spec, optimizer }, batch);
  return { graph, variables, batch, update, sampler: buildSampler(build) };
}
