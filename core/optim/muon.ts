/**
 * Muon (Jordan et al., 2024) for the blocks' matrices, and AdamW for the rest. A matrix moves along its momentum with
 * all singular values brought near 1, scaled so that AdamW's rate and weight decay serve it too (Liu et al., 2025).
 * That is `torch.optim.Muon` with `adjust_lr_fn="match_rms_adamw"`.
 */
import type { Parameter } from '../nn/network.ts';
import type { Ops } from '../nn/ops.ts';
import { adamW, BETA1, toward, withMoments, type AdamWScalar } from './adamw.ts';
import type { Optimizer } from './optimizer.ts';

/** The root mean square of an update, which is about AdamW's. */
const UPDATE_RMS = 0.2;
const NEWTON_SCHULZ = { iterations: 5, coefficients: [3.4445, -4.775, 2.0315], normGuard: 1e-7 };

const isMatrix = ({ group }: Parameter): boolean => group === 'matrix';

function identity<T>(ops: Ops<T>, side: number): T {
  const indices = ops.vector([...Array(side).keys()]);
  const distances = ops.square(ops.sub(ops.reshape(indices, [-1, 1]), indices));
  return ops.sub(ops.scalar(1), ops.minimum(distances, ops.scalar(1)));
}

/** Of a stack of matrices, [1, count, rows, columns]. Each iteration takes a singular value σ to aσ + bσ³ + cσ⁵. */
function orthogonalized<T>(ops: Ops<T>, stack: T, rows: number, columns: number): T {
  const [a, b, c] = NEWTON_SCHULZ.coefficients.map((each) => ops.scalar(each));
  const squares = ops.sumLast(ops.square(ops.reshape(stack, [1, -1, 1, rows * columns])));
  let x = ops.div(stack, ops.add(ops.sqrt(squares), ops.scalar(NEWTON_SCHULZ.normGuard)));
  const isWide = rows <= columns;
  // With a on the diagonal, an iteration only multiplies `x`, which a GPU then never has to widen.
  const diagonal = ops.mul(identity(ops, Math.min(rows, columns)), a);
  for (let iteration = 0; iteration < NEWTON_SCHULZ.iterations; iteration++) {
    const gram = ops.batchMatMul(x, x, isWide ? 'b' : 'a');
    const polynomial = ops.add(ops.add(ops.mul(gram, b), ops.mul(ops.batchMatMul(gram, gram), c)), diagonal);
    x = isWide ? ops.batchMatMul(polynomial, x) : ops.batchMatMul(x, polynomial);
  }
  return x;
}

export const muon: Optimizer<AdamWScalar | 'rate' | 'momentum'> = {
  slots: (parameter) => (isMatrix(parameter) ? ['momentum'] : adamW.slots(parameter)),
  scalarNames: [...adamW.scalarNames, 'rate', 'momentum'],
  scalars: (update, updates) => ({
    ...adamW.scalars(update, updates),
    rate: UPDATE_RMS * update.learningRate,
    momentum: update.momentum,
  }),

  // Matrices of one shape are multiplied as a batch.
  groupKey: (parameter) => (isMatrix(parameter) ? [parameter.parts, ...parameter.shape].join() : undefined),

  update(ops, group, scalars) {
    const [{ parameter }] = group;
    if (!isMatrix(parameter)) return adamW.update(ops, group, scalars);
    const { parts = 1, shape } = parameter;
    const [rows, columns] = [shape[0], shape[1] / parts];

    const momenta = group.map(({ current, gradient }) =>
      toward(ops, current.momentum, gradient, ops.sub(ops.scalar(1), scalars.momentum)),
    );
    // Nesterov's look-ahead.
    const ahead = group.map(({ gradient }, i) => toward(ops, gradient, momenta[i], scalars.momentum));
    const matrices = ahead.flatMap((each) => ops.split(each, parts, 1));
    const stack = orthogonalized(
      ops,
      ops.reshape(ops.concat(matrices, 0), [1, -1, rows, columns]),
      rows,
      columns,
    );
    const directions = ops.split(ops.reshape(stack, [-1, columns]), matrices.length, 0);

    const stepSize = ops.mul(scalars.rate, ops.scalar(Math.sqrt(Math.max(rows, columns))));
    return group.map(({ current }, i) => {
      const direction = ops.concat(directions.slice(i * parts, (i + 1) * parts), 1);
      return {
        weight: ops.sub(ops.mul(current.weight, scalars.keep), ops.mul(direction, stepSize)),
        momentum: momenta[i],
      };
    });
  },

  fused: (kernels, all, { rate, momentum, ...others }, clipping) =>
    kernels.update?.(
      all.map((each) => {
        const { parameter, current, gradients } = each;
        if (!isMatrix(parameter)) return withMoments(each);
        return {
          weight: current.weight,
          momentum: current.momentum,
          parts: parameter.parts ?? 1,
          gradients,
          decays: true,
        };
      }),
      { clipping, adamW: { ...others, beta1: BETA1 }, muon: { rate, momentum, ...NEWTON_SCHULZ } },
    ),
};
