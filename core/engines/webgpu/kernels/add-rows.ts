/**
 * An embedding's gradient. WGSL cannot add floats atomically, and an exact resume needs a fixed order anyway. So the
 * rows are sorted by their id, and the first of each id adds up all that have it.
 */
import { forEachIndex, type Graph, type Tensor } from '../compiler/graph.ts';
import type { Target } from '../compiler/target.ts';
import { forEachRow } from './reductions.ts';

/** Into `table`, which is used up. */
export function addRows(graph: Graph, target: Target, rows: Tensor, ids: Tensor, table: Tensor): Tensor {
  const [count, width] = rows.shape;
  // Each id is compared with every other, which for a micro-batch is quicker than the many dispatches of a sort.
  const { order, runs } = graph.kernel({
    name: 'sortIds',
    reads: { ids },
    writes: { order: { shape: [count], type: 'u32' }, runs: { shape: [count, 2], type: 'u32' } },
    ...forEachRow(
      target,
      count,
      count,
      (work) =>
        `let own = ids(row);
      var found = vec3f(0);
      ${work.each('let id = ids(column); found += vec3f(vec3(id < own, id == own, (id == own) & (column < row)));')}
      let smaller = u32(sum(found.x, thread));
      let same = u32(sum(found.y, thread));
      let earlier = u32(sum(found.z, thread));
      ${work.once(`set_order(smaller + earlier, row);
        set_runs(2 * row, smaller);
        set_runs(2 * row + 1, select(0, same, earlier == 0));`)}`,
    ),
  });
  return graph.kernel({
    name: 'addRows',
    reads: { rows, ids, order, runs },
    changes: { table },
    ...forEachIndex(
      count * width,
      `let row = i / ${width};
      let first = runs(2 * row);
      let end = first + runs(2 * row + 1);
      var total = 0f;
      for (var at = first; at < end; at++) { total += rows(order(at) * ${width} + i % ${width}); }
      if (end > first) { table[u32(ids(row)) * ${width} + i % ${width}] += total; }`,
    ),
  }).table;
}
