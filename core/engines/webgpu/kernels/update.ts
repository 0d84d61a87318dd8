/**
 * Clipping and the update, in place, for a whole buffer of parameters at a time. `state.ts` puts only parameters
 * together that an optimizer treats alike, at the same offsets in each of their buffers.
 */
import { groups } from 'd3-array';
import type { Kernels, UpdatedParameter, UpdateNumbers } from '../../../nn/kernels.ts';
import { sizeOf } from '../../../nn/network.ts';
import type { Ops } from '../../../nn/ops.ts';
import { forEachIndex, type Graph, type Place, type Tensor } from '../compiler/graph.ts';
import { float, strided } from '../compiler/wgsl.ts';

type Muon = NonNullable<UpdateNumbers<Tensor>['muon']>;

const bufferOf = ({ node }: Tensor) => (node.place as Place).buffer;

/** Of a stack of matrices. Each iteration takes a singular value σ to aσ + bσ³ + cσ⁵. */
function orthogonalized(
  ops: Ops<Tensor>,
  stack: Tensor,
  { normGuard, iterations, coefficients }: Muon,
): Tensor {
  const [count, rows, columns] = stack.shape;
  const [a, b, c] = coefficients.map((each) => ops.scalar(each));
  const squares = ops.sumLast(ops.reshape(ops.sumLast(ops.square(stack)), [count, 1, rows]));
  let x = ops.div(stack, ops.add(ops.sqrt(squares), ops.scalar(normGuard)));
  const isWide = rows <= columns;
  for (let iteration = 0; iteration < iterations; iteration++) {
    const gram = ops.batchMatMul(x, x, isWide ? 'b' : 'a');
    const polynomial = ops.add(ops.mul(gram, b), ops.mul(ops.batchMatMul(gram, gram), c));
    x = ops.add(ops.mul(x, a), isWide ? ops.batchMatMul(polynomial, x) : ops.batchMatMul(x, polynomial));
  }
  return x;
}

export const update =
  (graph: Graph, ops: Ops<Tensor>): Kernels<Tensor>['update'] =>
  (parameters, { clipping, adamW: { beta1, ...adamW }, muon }) => {
    const whole = (x: Tensor) => graph.input({ buffer: bufferOf(x), offset: 0, size: bufferOf(x).size });
    const alike = groups(parameters, ({ weight }) => bufferOf(weight)).map(([, members]) => ({
      first: members[0],
      count: members.length,
      gradient: members[0].gradients.map(whole).reduce((sum, part) => ops.add(sum, part)),
    }));

    const squares = alike.map(({ gradient }) => ops.sumRows(ops.square(gradient)));
    const norm = ops.mul(ops.sqrt(squares.reduce((sum, part) => ops.add(sum, part))), clipping.gradientScale);
    const allowed = ops.div(ops.scalar(clipping.maxNorm), ops.add(norm, ops.scalar(clipping.normGuard)));
    const factor = ops.mul(ops.minimum(allowed, ops.scalar(1)), clipping.gradientScale);

    function withMoments(
      { weight, m, v, decays }: UpdatedParameter<Tensor> & { m: Tensor; v: Tensor },
      gradient: Tensor,
    ): void {
      graph.kernel({
        name: 'adamW',
        reads: { gradient, factor, ...adamW },
        changes: { weight: whole(weight), m: whole(m), v: whole(v) },
        ...forEachIndex(
          gradient.node.size,
          `let g = gradient(i) * factor(0);
          let first = m[i] + (g - m[i]) * ${float(1 - beta1)};
          let second = v[i] + (g * g - v[i]) * (1 - beta2(0));
          m[i] = first;
          v[i] = second;
          weight[i] = weight[i]${decays ? ' * keep(0)' : ''} - first * stepSize(0) / (sqrt(second) + epsilon(0));`,
        ),
      });
    }

    function withMomentum(
      { weight, momentum, parts }: UpdatedParameter<Tensor> & { momentum: Tensor; parts: number },
      count: number,
      gradient: Tensor,
      numbers: Muon,
    ): void {
      const [rows, columns] = [weight.shape[0], weight.shape[1] / parts];
      const shape = [count * parts, rows, columns];
      const inBuffer = strided(
        [count, parts, rows, columns],
        [gradient.node.size / count, columns, parts * columns, 1],
      );
      const forEach = (code: string) => forEachIndex(sizeOf(shape), `let at = ${inBuffer('i')};\n${code}`);
      const { ahead } = graph.kernel({
        name: 'momentum',
        reads: { gradient, factor, beta: numbers.momentum },
        writes: { ahead: shape },
        changes: { momentum: whole(momentum) },
        ...forEach(`let g = gradient(at) * factor(0);
          let moved = momentum[at] + (g - momentum[at]) * (1 - beta(0));
          momentum[at] = moved;
          set_ahead(i, g + (moved - g) * beta(0));`),
      });
      graph.kernel({
        name: 'muon',
        reads: { direction: orthogonalized(ops, ahead, numbers), keep: adamW.keep, rate: numbers.rate },
        changes: { weight: whole(weight) },
        ...forEach(
          `weight[at] = weight[at] * keep(0) - direction(i) * (rate(0) * ${float(Math.sqrt(Math.max(rows, columns)))});`,
        ),
      });
    }

    for (const { first, count, gradient } of alike)
      if ('m' in first) withMoments(first, gradient);
      else withMomentum(first, count, gradient, muon as Muon);
    return norm;
  };
