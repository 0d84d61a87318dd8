/**
 * The head and the loss together. With a large vocabulary the logits are a step's largest tensor, so they are made for
 * some rows at a time, and turned into their gradient where they lie.
 */
import { range } from 'd3-array';
import type { Kernels } from '../../../nn/kernels.ts';
import type { Ops } from '../../../nn/ops.ts';
import type { Graph, Tensor } from '../compiler/graph.ts';
import type { Target } from '../compiler/target.ts';
import { slice } from '../compiler/views.ts';
import { float } from '../compiler/wgsl.ts';
import { forEachRow, logSumExpCode } from './reductions.ts';

/** That are made at once. */
export const mostLogits = ({ bindingBytes }: Target): number => Math.min(2 ** 26, bindingBytes / 4);

function crossEntropy(graph: Graph, target: Target, logits: Tensor, targets: Tensor, share: number) {
  const [rows, count] = logits.shape;
  const { losses, logits: dLogits } = graph.kernel({
    name: 'crossEntropy',
    reads: { targets },
    writes: { losses: [rows, 1] },
    changes: { logits },
    // The thread that reads the wanted logit is the one that then overwrites it.
    ...forEachRow(
      target,
      rows,
      count,
      (work) =>
        `let counts = targets(row) >= 0;
      let wanted = u32(max(0, targets(row)));
      ${logSumExpCode(work, 'logits[i]')}
      ${work.once(`set_losses(row, select(0, total - logits[row * ${count} + wanted], counts));`, 'wanted')}
      ${share ? work.each(`logits[i] = select(0, (exp(logits[i] - total) - f32(column == wanted)) * ${float(share)}, counts);`) : ''}`,
    ),
  });
  dLogits.node.isGradient = true;
  return { losses, dLogits };
}

export const headLoss =
  (graph: Graph, target: Target, ops: Ops<Tensor>): Kernels<Tensor>['headLoss'] =>
  (x, head, targets, share) => {
    const [[rows], [count]] = [x.shape, head.shape];
    const most = Math.max(1, Math.floor(mostLogits(target) / count));
    const size = Math.ceil(rows / Math.ceil(rows / most));
    let dHead: Tensor | undefined;
    // Gradients that nothing asks for are left out of the program.
    const parts = range(0, rows, size).map((first) => {
      const [hidden, wanted] = [x, targets].map((all) =>
        slice(graph, all, 0, first, Math.min(size, rows - first)),
      );
      const { losses, dLogits } = crossEntropy(graph, target, ops.matMul(hidden, head, 'b'), wanted, share);
      // Stored, or each part's share would stay in memory until all were added up.
      const earlier = dHead && graph.store(dHead);
      const own = ops.matMul(dLogits, hidden, 'a');
      dHead = earlier ? ops.add(earlier, own) : own;
      return { losses, dx: ops.matMul(dLogits, head) };
    });
    const joined = (name: 'losses' | 'dx') =>
      ops.concat(
        parts.map((part) => part[name]),
        0,
      );
    return { value: joined('losses'), backward: () => [joined('dx'), dHead as Tensor] };
  };
