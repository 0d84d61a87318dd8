/** The end of a step: the lanes' gradients are summed and clipped, and AdamW changes the variables. */
import { BETA1, MAX_GRADIENT_NORM, NORM_GUARD } from '../../model/adamw.ts';
import type { Method } from '../method.ts';
import { fusedNode } from './fused-ops.ts';
import { graphOps } from './graph-ops.ts';
import { attribute, FLOAT, type Graph, type Scope, type Wire } from './graph.ts';

interface Variable {
  handle: Wire;
  read: Wire;
}

export interface Trained {
  weight: Variable;
  m: Variable;
  v: Variable;
  decays: boolean;
  /** One for each lane. */
  gradients: Wire[];
}

/** As `updateScalars` gives them. */
type Scalars = Record<'keep' | 'stepSize' | 'epsilon' | 'beta2', Wire>;

/**
 * Adds in a fixed order. A chain of AddV2 would not: the graph optimizer merges it into AddN, which starts
 * from whichever input's memory happens to be free.
 */
export function orderedSum(scope: Scope, terms: Wire[]): Wire {
  if (terms.length === 1) return terms[0];
  if (terms.length === 2) return scope.typed('AddV2', terms);
  return graphOps(scope).sumRows(scope.typed('Pack', terms, { N: attribute.int(terms.length) }));
}

function clipped(scope: Scope, gradients: Wire[]): { norm: Wire; gradients: Wire[] } {
  const ops = graphOps(scope);
  const halfSquares = gradients.map((gradient) => scope.typed('L2Loss', [gradient]));
  const norm = scope.typed('Sqrt', [ops.mul(orderedSum(scope, halfSquares), ops.scalar(2))]);
  const allowed = scope.typed('RealDiv', [
    ops.scalar(MAX_GRADIENT_NORM),
    ops.add(norm, ops.scalar(NORM_GUARD)),
  ]);
  const factor = scope.typed('Minimum', [allowed, ops.scalar(1)]);
  return { norm, gradients: gradients.map((gradient) => ops.mul(gradient, factor)) };
}

function assign(graph: Graph, { handle }: Variable, value: Wire, after: Wire[] = []): Wire {
  return graph.node('AssignVariableOp', [handle, value], { dtype: attribute.type(FLOAT) }, FLOAT, after);
}

/** With TensorFlow's own op, a parameter at a time. */
function plainUpdate(graph: Graph, parameters: Trained[], { keep, stepSize, epsilon, beta2 }: Scalars): Wire {
  const ops = graphOps(graph);
  const { norm, gradients } = clipped(
    graph,
    parameters.map((each) => orderedSum(graph, each.gradients)),
  );
  const updates = parameters.map(({ weight, m, v, decays }, i) => {
    const decayed = decays ? [assign(graph, weight, ops.mul(weight.read, keep), [norm])] : [];
    // With both β powers at 0 the op applies no bias correction; `updateScalars` has done that.
    const scalars = [ops.scalar(0), ops.scalar(0), stepSize, ops.scalar(BETA1), beta2, epsilon];
    const operands = [weight.handle, m.handle, v.handle, ...scalars, gradients[i]];
    return graph.typed('ResourceApplyAdam', operands, {}, decayed);
  });
  return graph.typed('Identity', [norm], {}, updates);
}

/** As one function for XLA to fuse. It returns new values, which the variables take over without a copy. */
function compiledUpdate(graph: Graph, parameters: Trained[], scalars: Scalars): Wire {
  const states = parameters.flatMap(({ weight, m, v }) => [weight, m, v]);
  const sums = parameters.map((each) => orderedSum(graph, each.gradients));
  const inputs = [
    scalars.keep,
    scalars.stepSize,
    scalars.epsilon,
    scalars.beta2,
    ...sums,
    ...states.map(({ read }) => read),
  ];
  const body = (scope: Scope, [keep, stepSize, epsilon, beta2, ...rest]: Wire[]) => {
    const ops = graphOps(scope);
    const toward = (from: Wire, to: Wire, beta: Wire) =>
      ops.add(from, ops.mul(ops.sub(to, from), ops.sub(ops.scalar(1), beta)));
    const { norm, gradients } = clipped(scope, rest.splice(0, parameters.length));
    const updated = parameters.flatMap(({ decays }, i) => {
      const weight = decays ? ops.mul(rest[3 * i], keep) : rest[3 * i];
      const m = toward(rest[3 * i + 1], gradients[i], ops.scalar(BETA1));
      const v = toward(rest[3 * i + 2], ops.square(gradients[i]), beta2);
      const change = scope.typed('RealDiv', [
        ops.mul(m, stepSize),
        ops.add(scope.typed('Sqrt', [v]), epsilon),
      ]);
      return [ops.sub(weight, change), m, v];
    });
    return [norm, ...updated];
  };
  const [norm, ...updated] = graph.call(
    graph.define(
      inputs.map(({ type }) => type),
      body,
      true,
    ),
    inputs,
  );
  return graph.typed(
    'Identity',
    [norm],
    {},
    states.map((variable, i) => assign(graph, variable, updated[i])),
  );
}

/** One kernel for all parameters. A variable's read shares its memory, which the kernel writes to. */
function fusedUpdate(graph: Graph, parameters: Trained[], scalars: Scalars, threads: number): Wire {
  const operands = parameters.flatMap(({ weight, m, v, gradients }) => [
    weight.read,
    m.read,
    v.read,
    ...gradients,
  ]);
  return fusedNode(graph, threads, 'AdamW', 1, {
    inputs: [scalars.keep, scalars.stepSize, scalars.epsilon, scalars.beta2, ...operands],
    ints: parameters.map(({ decays }) => Number(decays)),
    floats: [BETA1, MAX_GRADIENT_NORM, NORM_GUARD],
  })[0];
}

const UPDATES = { none: plainUpdate, xla: compiledUpdate, kernels: fusedUpdate };

export function buildUpdate(graph: Graph, { compiler }: Method, threads: number, parameters: Trained[]) {
  const scalar = () => graph.placeholder(FLOAT, []);
  const inputs = { keep: scalar(), stepSize: scalar(), epsilon: scalar(), beta2: scalar() };
  return { inputs, gradientNormOnceUpdated: UPDATES[compiler](graph, parameters, inputs, threads) };
}
