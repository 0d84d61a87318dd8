/**
 * The head and the loss together. With a large vocabulary the logits are a step's largest tensor, so they are made for
 * some rows at a time, and each part's gradient is taken at once.
 */
import type { Kernels } from '../../nn/kernels.ts';
import type { Ops } from '../../nn/ops.ts';
import { MASKED } from '../../nn/passes.ts';
import type { Precision } from '../interface/method.ts';
import { logSumExp } from './ops.ts';
import type { Module, Value } from './stablehlo.ts';

const MOST_LOGITS = 2 ** 28;
/** The vocabulary is padded to a multiple of this, for the tensor cores. */
const ALIGNMENT = 64;

export function headLoss(
  module: Module,
  ops: Ops<Value>,
  precision: Precision,
  mostLogits = MOST_LOGITS,
): Kernels<Value>['headLoss'] {
  return (x, head, targets, share) => {
    const [[rows], [count, width]] = [x.shape, head.shape];
    const padded = ALIGNMENT * Math.ceil(count / ALIGNMENT);
    const table = ops.concat([head, module.constant(0, 'f32', [padded - count, width])], 0);

    /** The rows' losses and, when training, the gradients of the rows and of the table. */
    function onPart(hidden: Value, wanted: Value): Value[] {
      const scores = ops.matMul(hidden, table, 'b');
      const isToken = module.compare(
        'LT',
        module.iota('i32', scores.shape, 1),
        module.constant(count, 'i32', scores.shape),
      );
      const logits = module.select(isToken, module.convert(scores, 'f32'), ops.scalar(MASKED));
      const logSum = logSumExp(module, ops, logits);
      const column = module.reshape(wanted, [-1, 1]);
      const counts = module.compare('GE', column, module.constant(0, 'i32', column.shape));
      const ifCounted = (value: Value) => module.select(counts, value, ops.scalar(0));
      const losses = ifCounted(
        ops.sub(logSum, module.reshape(module.gatherColumns(scores, wanted), [-1, 1])),
      );
      if (share === 0) return [losses];
      const slopes = ops.sub(ops.exp(ops.sub(logits, logSum)), ops.oneHot(wanted, padded));
      const dLogits = ops.mul(slopes, ifCounted(ops.scalar(share)));
      return [losses, ops.matMul(dLogits, table), ops.matMul(dLogits, hidden, 'a')];
    }

    const size = Math.ceil(rows / Math.ceil((rows * padded) / mostLogits));
    const parts: Value[][] = [];
    for (let first = 0; first < rows; first += size) {
      const rowsOf = (all: Value) => module.slice(all, 0, first, Math.min(size, rows - first));
      let hidden = module.convert(rowsOf(x), precision === 'bf16' ? 'bf16' : 'f32');
      // Each part waits for the one before it, or XLA would make them all at once.
      if (first > 0)
        [hidden, ...parts[parts.length - 1]] = module.barrier(hidden, ...parts[parts.length - 1]);
      parts.push(onPart(hidden, rowsOf(targets)));
    }
    const each = (index: number) => parts.map((part) => part[index]);
    return {
      value: ops.concat(each(0), 0),
      backward: () => [
        ops.concat(each(1), 0),
        module.slice(
          each(2).reduce((sum, more) => ops.add(sum, more)),
          0,
          0,
          count,
        ),
      ],
    };
  };
}
