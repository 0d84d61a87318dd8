/**
 * The primitives as formulas and kernels. Layers that work on each element alone, such as GELU, SwiGLU, biases, dropout
 * and residuals, need no kernel: they become part of the product or the norm that they follow.
 */
import { range } from 'd3-array';
import type { Kernels } from '../../nn/kernels.ts';
import type { Network } from '../../nn/network.ts';
import type { Ops } from '../../nn/ops.ts';
import type { Graph, Tensor } from './compiler/graph.ts';
import type { Target } from './compiler/target.ts';
import { broadcastIndex, concat, reshape, slice, transpose } from './compiler/views.ts';
import { float } from './compiler/wgsl.ts';
import { addRows } from './kernels/add-rows.ts';
import { WIDEST_HEAD } from './kernels/attention-tiles.ts';
import { attention } from './kernels/attention.ts';
import { dropoutMask } from './kernels/dropout.ts';
import { headLoss } from './kernels/head-loss.ts';
import { norm } from './kernels/norms.ts';
import { product } from './kernels/product.ts';
import { logSumExp, sumLast, sumRows } from './kernels/reductions.ts';
import { update } from './kernels/update.ts';

export function shaderOps(graph: Graph, target: Target): Ops<Tensor> {
  const unary = (code: (x: string) => string) => (x: Tensor) =>
    graph.formula(x.shape, (i, read) => code(read(x, i)));
  const binary = (code: (a: string, b: string) => string) => (a: Tensor, b: Tensor) => {
    const rank = Math.max(a.shape.length, b.shape.length);
    const shape = range(rank).map((axis) =>
      Math.max(...[a, b].map((x) => x.shape[axis - rank + x.shape.length] ?? 1)),
    );
    const [intoA, intoB] = [a, b].map((x) => broadcastIndex(x, shape));
    return graph.formula(shape, (i, read) => code(read(a, intoA(i)), read(b, intoB(i))));
  };

  const ops: Ops<Tensor> = {
    scalar: (value) => graph.formula([], () => float(value), { isView: true }),
    vector: (values) => graph.formula([values.length], (i) => `array(${values.map(float).join(', ')})[${i}]`),
    toFloat: unary((x) => `f32(${x})`),
    add: binary((a, b) => `${a} + ${b}`),
    sub: binary((a, b) => `${a} - ${b}`),
    mul: binary((a, b) => `${a} * ${b}`),
    div: binary((a, b) => `${a} / ${b}`),
    minimum: binary((a, b) => `min(${a}, ${b})`),
    square: unary((x) => `${x} * ${x}`),
    sqrt: unary((x) => `sqrt(${x})`),
    rsqrt: unary((x) => `inverseSqrt(${x})`),
    exp: unary((x) => `exp(${x})`),
    erf: unary((x) => `erf(${x})`),
    sigmoid: unary((x) => `sigmoid(${x})`),
    cos: unary((x) => `sineAfter(${x}, 1)`),
    sin: unary((x) => `sineAfter(${x}, 0)`),

    // Gradients are too small for f16, short of a scale for the loss that would have to follow them through a run.
    matMul: (a, b, which) =>
      product(graph, target, a, b, which, target.isHalf && !a.node.isGradient && !b.node.isGradient),
    batchMatMul: (a, b, which) => product(graph, target, a, b, which),

    sumRows: (x) => sumRows(graph, target, x),
    sumLast: (x) => sumLast(graph, target, x),
    meanLast: (x) => ops.mul(ops.sumLast(x), ops.scalar(1 / x.shape[x.shape.length - 1])),
    softmax: (x) => ops.exp(ops.logSoftmax(x)),
    logSoftmax: (x) => ops.sub(x, logSumExp(graph, target, x)),

    reshape,
    transpose: (x, order) => transpose(graph, x, order),
    split(x, parts, axis) {
      const length = x.shape[axis] / parts;
      return range(parts).map((part) => slice(graph, x, axis, part * length, length));
    },
    concat: (parts, axis) => concat(graph, parts, axis),

    gather(table, ids) {
      const [, width] = table.shape;
      return graph.formula([ids.node.size, width], (i, read) =>
        read(table, `u32(${read(ids, `${i} / ${width}`)}) * ${width} + ${i} % ${width}`),
      );
    },
    scatterAdd: (rows, ids, count) =>
      addRows(
        graph,
        target,
        rows,
        ids,
        graph.formula([count, rows.shape[1]], () => '0f'),
      ),
    oneHot: (ids, depth) =>
      graph.formula(
        [ids.node.size, depth],
        (i, read) => `f32(${read(ids, `${i} / ${depth}`)} == i32(${i} % ${depth}))`,
      ),

    dropoutMask: (mask, shape) => dropoutMask(graph, mask, shape),
  };
  return ops;
}

const rotate =
  (graph: Graph): Kernels<Tensor>['rotate'] =>
  (x, { cos, sin, pairs }, direction) => {
    [cos, sin].forEach((each) => graph.store(each));
    return graph.formula(x.shape, (i, read) => {
      const angle = `${i} / ${x.shape[1]} * ${pairs} + ${i} % ${pairs}`;
      const isFirstHalf = `${i} % ${2 * pairs} < ${pairs}`;
      const other = read(x, `select(${i} - ${pairs}, ${i} + ${pairs}, ${isFirstHalf})`);
      const sign = `select(${float(direction)}, ${float(-direction)}, ${isFirstHalf})`;
      return `${read(x, i)} * ${read(cos, angle)} + ${sign} * ${other} * ${read(sin, angle)}`;
    });
  };

/** The primitives, and the kernels that suit `network`. */
export function opsWithKernels(graph: Graph, target: Target, network: Network): Ops<Tensor> {
  const ops = shaderOps(graph, target);
  const kernels: Partial<Kernels<Tensor>> = {
    addRows: (rows, ids, count, sum) =>
      sum ? addRows(graph, target, rows, ids, sum) : ops.scatterAdd(rows, ids, count),
    layerNorm: norm(graph, target, true),
    rmsNorm: norm(graph, target, false),
    rotate: rotate(graph),
    ...(network.cache.headWidth <= WIDEST_HEAD && { attention: attention(graph, target) }),
    headLoss: headLoss(graph, target, ops),
    update: update(graph, ops),
  };
  return { ...ops, kernels };
}
