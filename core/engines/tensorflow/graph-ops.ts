/** The primitives as nodes of a TensorFlow graph. */
import type { Ops } from '../../nn/ops.ts';
import { dropoutLayout, STREAM } from '../../nn/random.ts';
import type { Precision } from '../interface/method.ts';
import { attribute, FLOAT, INT32, type DataType, type Scope, type GraphTensor } from './graph.ts';

const { bool, int, type } = attribute;
const PHILOX = 1;

/** With `bf16`, the operands of matrix products are rounded to bfloat16. All else stays in fp32. */
export function graphOps(scope: Scope, precision: Precision = 'fp32'): Ops<GraphTensor> {
  const unary = (op: string) => (x: GraphTensor) => scope.typed(op, [x]);
  const binary = (op: string) => (a: GraphTensor, b: GraphTensor) => scope.typed(op, [a, b]);
  const reduce = (op: string, axis: number, keep: boolean) => (x: GraphTensor) =>
    scope.typed(op, [x, scope.ints(axis)], { keep_dims: bool(keep) });
  const bitcast = (x: GraphTensor, to: DataType) =>
    scope.node('Bitcast', [x], { T: type(x.type), type: type(to) }, to);
  const cast = (x: GraphTensor, to: DataType) =>
    x.type === to ? x : scope.node('Cast', [x], { SrcT: type(x.type), DstT: type(to) }, to);
  const product =
    (op: string, flipA: string, flipB: string) => (a: GraphTensor, b: GraphTensor, transpose?: 'a' | 'b') => {
      const operands = [a, b].map((x) => cast(x, precision === 'bf16' ? 'DT_BFLOAT16' : FLOAT));
      const flags = { [flipA]: bool(transpose === 'a'), [flipB]: bool(transpose === 'b') };
      return cast(scope.typed(op, operands, flags), FLOAT);
    };

  const ops: Ops<GraphTensor> = {
    scalar: (value) => scope.constant(FLOAT, value),
    vector: (values) => scope.constant(FLOAT, values),
    toFloat: (x) => cast(x, FLOAT),
    add: binary('AddV2'),
    sub: binary('Sub'),
    mul: binary('Mul'),
    div: binary('RealDiv'),
    minimum: binary('Minimum'),
    square: unary('Square'),
    sqrt: unary('Sqrt'),
    rsqrt: unary('Rsqrt'),
    exp: unary('Exp'),
    erf: unary('Erf'),
    sigmoid: unary('Sigmoid'),
    cos: unary('Cos'),
    sin: unary('Sin'),

    matMul: product('MatMul', 'transpose_a', 'transpose_b'),
    batchMatMul: product('BatchMatMulV2', 'adj_x', 'adj_y'),

    sumRows: reduce('Sum', 0, false),
    sumLast: reduce('Sum', -1, true),
    meanLast: reduce('Mean', -1, true),
    softmax: unary('Softmax'),
    logSoftmax: unary('LogSoftmax'),

    reshape: (x, shape) => scope.typed('Reshape', [x, scope.ints(shape)]),
    transpose: (x, order) => scope.typed('Transpose', [x, scope.ints(order)]),
    split: (x, parts, axis) =>
      scope.multiple(
        'Split',
        [scope.ints(axis), x],
        { T: type(x.type), num_split: int(parts) },
        Array<DataType>(parts).fill(x.type),
      ),
    concat: (parts, axis) =>
      parts.length === 1
        ? parts[0]
        : scope.typed('ConcatV2', [...parts, scope.ints(axis)], { N: int(parts.length) }),

    gather: (table, ids) =>
      scope.node(
        'GatherV2',
        [table, ids, scope.ints(0)],
        { Tparams: type(table.type), Tindices: type(INT32), Taxis: type(INT32) },
        table.type,
      ),
    scatterAdd: (rows, ids, count) =>
      scope.typed('UnsortedSegmentSum', [rows, ids, scope.ints(count)], { Tindices: type(INT32) }),
    oneHot: (ids, depth) =>
      scope.node(
        'OneHot',
        [ids, scope.ints(depth), ops.scalar(1), ops.scalar(0)],
        { T: type(FLOAT), TI: type(INT32) },
        FLOAT,
      ),

    dropoutMask({ noise, site, rate, sequences, elementsPerSequence: elements }, shape) {
      const { blocksPerSequence, threshold, scale } = dropoutLayout(elements, rate);
      // Rearranges [seed, step, first] into 32-bit words, which the op takes in pairs.
      const words = (picks: number[], factors: number[], offsets: number[]) => {
        const picked = ops.gather(noise, scope.ints(picks));
        const flat = ops.add(ops.mul(picked, scope.ints(factors)), scope.ints(offsets));
        return bitcast(ops.reshape(flat, [-1, 2]), 'DT_UINT64');
      };
      const key = words([0, 0], [1, 0], [0, STREAM.dropout]);
      const counter = words([2, 0, 0, 1], [blocksPerSequence, 0, 0, 1], [0, 0, site, 0]);
      const random = scope.node(
        'StatelessRandomUniformFullIntV2',
        [scope.ints([sequences, blocksPerSequence * 4]), key, counter, scope.ints(PHILOX)],
        { dtype: type(INT32) },
        INT32,
      );
      const padded = ops.reshape(bitcast(random, 'DT_INT16'), [sequences, -1]);
      const bits = elements % 8 === 0 ? padded : scope.slice(padded, [0, 0], [sequences, elements]);
      const limit = scope.constant('DT_INT16', threshold);
      const kept = scope.node('GreaterEqual', [bits, limit], { T: type('DT_INT16') }, 'DT_BOOL');
      return ops.mul(ops.reshape(cast(kept, FLOAT), shape), ops.scalar(scale));
    },
  };
  return ops;
}
