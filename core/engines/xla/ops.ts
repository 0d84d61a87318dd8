/**
 * The primitives as StableHLO. In bf16, products take and give bfloat16, and all else computes in fp32. XLA fuses the
 * conversions, so what lies in memory between two products is mostly bfloat16.
 */
import type { Ops } from '../../nn/ops.ts';
import type { Method } from '../interface/method.ts';
import { dropoutMask } from './dropout.ts';
import { range, type Module, type Value } from './stablehlo.ts';

export interface Arithmetic extends Pick<Method, 'precision' | 'deterministic'> {
  /** Whether fp32 products must not be rounded to TF32. */
  exact?: boolean;
}

/**
 * A GPU adds the rows of one token in whatever order its threads arrive. Integers give the same sum in any order, so
 * the rows are added in 64-bit fixed point, scaled so that no sum can overflow. XLA's own deterministic scatter of floats
 * is a loop over the rows.
 */
function addToRowsInAnyOrder(module: Module, ops: Ops<Value>, rows: Value, ids: Value, count: number): Value {
  const bound = module.reduce('add', module.elementwise('abs', rows), [0, 1]);
  // The floor is for rows of zeros. A NaN or an infinity comes through to the result.
  const unit = ops.mul(ops.add(bound, ops.scalar(2 ** -60)), ops.scalar(2 ** -62));
  const whole = module.convert(ops.div(rows, unit), 'i64');
  const sums = module.addToRows(module.constant(0, 'i64', [count, rows.shape[1]]), ids, whole);
  return ops.mul(module.convert(sums, 'f32'), unit);
}

const reduceLast = (module: Module, name: 'add' | 'maximum', x: Value) =>
  module.reshape(module.reduce(name, module.convert(x, 'f32'), [x.shape.length - 1]), x.shape.with(-1, 1));

/** Along the last axis. The barrier makes XLA keep this one number a row, and not a whole softmax in fp32. */
export function logSumExp(module: Module, ops: Ops<Value>, x: Value): Value {
  const largest = reduceLast(module, 'maximum', x);
  const logSum = module.elementwise('log', ops.sumLast(ops.exp(ops.sub(x, largest))));
  return module.barrier(ops.add(logSum, largest))[0];
}

export function stableHloOps(
  module: Module,
  { precision, deterministic, exact = false }: Arithmetic,
): Ops<Value> {
  const wide = (x: Value) => module.convert(x, 'f32');
  const operand = (x: Value) => module.convert(x, precision === 'bf16' ? 'bf16' : 'f32');
  const unary = (name: string) => (x: Value) => module.elementwise(name, wide(x));
  const binary = (name: string) => (a: Value, b: Value) => {
    const rank = Math.max(a.shape.length, b.shape.length);
    const shape = range(rank).map((axis) => Math.max(...[a, b].map((x) => x.shape.at(axis - rank) ?? 1)));
    return module.elementwise(name, ...[a, b].map((x) => module.broadcast(wide(x), shape)));
  };
  const product = (a: Value, b: Value, transpose?: 'a' | 'b') =>
    module.product(operand(a), operand(b), transpose, exact);

  const ops: Ops<Value> = {
    scalar: (value) => module.constant(value, 'f32'),
    vector: (values) => module.vector(values),
    toFloat: wide,
    add: binary('add'),
    sub: binary('subtract'),
    mul: binary('multiply'),
    div: binary('divide'),
    minimum: binary('minimum'),
    square: (x) => ops.mul(x, x),
    sqrt: unary('sqrt'),
    rsqrt: unary('rsqrt'),
    exp: unary('exponential'),
    erf: unary('chlo.erf'),
    sigmoid: unary('logistic'),
    cos: unary('cosine'),
    sin: unary('sine'),

    matMul: product,
    batchMatMul: product,

    sumRows: (x) => module.reduce('add', wide(x), [0]),
    sumLast: (x) => reduceLast(module, 'add', x),
    meanLast: (x) => ops.mul(ops.sumLast(x), ops.scalar(1 / x.shape[x.shape.length - 1])),
    softmax: (x) => ops.exp(ops.logSoftmax(x)),
    logSoftmax: (x) => ops.sub(x, logSumExp(module, ops, x)),

    reshape: (x, shape) => module.reshape(x, shape),
    transpose: (x, order) => module.transpose(x, order),
    split(x, parts, axis) {
      const length = x.shape[axis] / parts;
      return range(parts).map((part) => module.slice(x, axis, part * length, length));
    },
    concat: (parts, axis) =>
      module.concatenate(parts.map(parts.some(({ type }) => type === 'bf16') ? operand : wide), axis),

    gather: (table, ids) => module.gatherRows(table, ids),
    scatterAdd: (rows, ids, count) =>
      deterministic
        ? addToRowsInAnyOrder(module, ops, wide(rows), ids, count)
        : module.addToRows(module.constant(0, 'f32', [count, rows.shape[1]]), ids, wide(rows)),
    oneHot(ids, depth) {
      const shape = [ids.shape[0], depth];
      const wanted = module.broadcast(module.reshape(ids, [-1, 1]), shape);
      return wide(module.compare('EQ', wanted, module.iota('i32', shape, 1)));
    },

    dropoutMask: (mask, shape) => dropoutMask(module, mask, shape),
  };
  return ops;
}
