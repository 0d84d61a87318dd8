/** Sums and maxima over many threads, always in the same order, and the kernels that are nothing else. */
import { range } from 'd3-array';
import type { Graph, Tensor } from '../compiler/graph.ts';
import type { Target } from '../compiler/target.ts';
import { powerOfTwo } from '../compiler/wgsl.ts';

const THREADS = 256;
/** Values that a thread combines in one trip through the workgroup's memory. */
const FAN_IN = 8;

/** Less than any score, and far from overflow. */
export const LOWEST = '-1e30f';

const COMBINE = {
  sum: (a: string, b: string) => `${a} + ${b}`,
  maximum: (a: string, b: string) => `max(${a}, ${b})`,
};

/**
 * The functions `sum(value, thread)` and `maximum(value, thread)`, which all threads must call together. They combine
 * the threads that differ only in their bits from `from` up to `to`: within a subgroup by shuffles, else in memory.
 */
function acrossThreads({ subgroupSize }: Target, from: number, to: number): string {
  const functions = Object.entries(COMBINE).map(([name, combine]) => {
    const steps: string[] = [];
    let stride = from;
    for (; stride < Math.min(to, subgroupSize); stride *= 2)
      steps.push(`x = ${combine('x', `subgroupShuffleXor(x, ${stride}u)`)};`);
    for (; stride < to; stride *= FAN_IN) {
      const count = Math.min(FAN_IN, to / stride);
      const parts = range(count).map((n) => `partial[(thread & ~${(count - 1) * stride}u) + ${n * stride}]`);
      steps.push(
        `workgroupBarrier(); partial[thread] = x; workgroupBarrier(); x = ${parts.reduce(combine)};`,
      );
    }
    return `fn ${name}(value: f32, thread: u32) -> f32 {\nvar x = value;\n${steps.join('\n')}\nreturn x;\n}`;
  });
  return [`var<workgroup> partial: array<f32, ${THREADS}>;`, ...functions].join('\n');
}

export interface RowWork {
  /** Runs `code` for this thread's share of the row, with `column`, and `i` as the element's index. */
  each(code: string): string;
  /** Declares `name` as the sum, or the maximum, of `term` over the row. */
  reduce(name: string, how: keyof typeof COMBINE, term: string): string;
  /** Runs `code` in one thread of the row: the one whose share has that column. */
  once(code: string, column?: string): string;
}

/** The part of a kernel that gives each `row` to some neighbouring threads. */
export function forEachRow(target: Target, rows: number, width: number, code: (work: RowWork) => string) {
  const lanes = width > 2048 ? THREADS : Math.min(32, powerOfTwo(width / 4));
  const each = (body: string) =>
    `for (var column = lane; column < end; column += ${lanes}) { let i = row * ${width} + column; ${body} }`;
  const work: RowWork = {
    each,
    reduce: (name, how, term) =>
      `var ${name} = ${how === 'sum' ? '0f' : LOWEST};
      ${each(`${name} = ${COMBINE[how](name, term)};`)}
      ${name} = ${how}(${name}, thread);`,
    once: (body, column = '0') => `if (end > 0 && lane == ${column} % ${lanes}) { ${body} }`,
  };
  return {
    groups: Math.ceil((rows * lanes) / THREADS),
    threads: THREADS,
    operations: 10 * rows * width,
    declarations: acrossThreads(target, 1, lanes),
    // Threads past the last row have no columns, but take part in the sums.
    code: `let place = group * ${THREADS / lanes} + thread / ${lanes};
      let row = min(place, ${rows - 1});
      let lane = thread % ${lanes};
      let end = select(0u, ${width}u, place < ${rows});
      ${code(work)}`,
  };
}

/** One number for each run along the last axis. `code` declares it as `total`, from `x(i)`. */
function reduceLast(
  graph: Graph,
  target: Target,
  name: string,
  x: Tensor,
  code: (work: RowWork) => string,
): Tensor {
  const width = x.shape[x.shape.length - 1];
  return graph.kernel({
    name,
    reads: { x },
    readsOnce: true,
    writes: { result: x.shape.with(-1, 1) },
    ...forEachRow(
      target,
      x.node.size / width,
      width,
      (work) => code(work) + work.once('set_result(row, total);'),
    ),
  }).result;
}

export const sumLast = (graph: Graph, target: Target, x: Tensor): Tensor =>
  reduceLast(graph, target, 'sumLast', x, (work) => work.reduce('total', 'sum', 'x(i)'));

/** Declares `total` as the logarithm of the row's sum of exponentials. */
export const logSumExpCode = (work: RowWork, element: string): string =>
  `${work.reduce('largest', 'maximum', element)}
  ${work.reduce('exponentials', 'sum', `exp(${element} - largest)`)}
  let total = largest + log(exponentials);`;

export const logSumExp = (graph: Graph, target: Target, x: Tensor): Tensor =>
  reduceLast(graph, target, 'logSumExp', x, (work) => logSumExpCode(work, 'x(i)'));

const ROWS_PER_THREAD = { usual: 16, most: 64 };

/** Over the first axis. Many rows are summed in parts, and then the parts. */
export function sumRows(graph: Graph, target: Target, x: Tensor): Tensor {
  const [rows, ...shape] = x.shape;
  const columns = x.node.size / rows;
  // Neighbouring threads read neighbouring columns, and a column's threads take its rows in turn.
  const stripes = Math.min(
    powerOfTwo(rows / ROWS_PER_THREAD.usual),
    THREADS / Math.min(32, powerOfTwo(columns)),
  );
  const across = THREADS / stripes;
  const most = stripes * ROWS_PER_THREAD.most;
  const span = rows <= most ? rows : Math.max(stripes * ROWS_PER_THREAD.usual, Math.ceil(rows / most));
  const [parts, blocks] = [Math.ceil(rows / span), Math.ceil(columns / across)];
  const { sums } = graph.kernel({
    name: 'sumRows',
    reads: { x },
    readsOnce: true,
    writes: { sums: parts > 1 ? [parts, ...shape] : shape },
    groups: parts * blocks,
    threads: THREADS,
    operations: 4 * x.node.size,
    declarations: acrossThreads(target, across, THREADS),
    code: `let part = group / ${blocks};
      let column = group % ${blocks} * ${across} + thread % ${across};
      let end = select(0, min(${rows}, (part + 1) * ${span}), column < ${columns});
      var total = 0f;
      for (var row = part * ${span} + thread / ${across}; row < end; row += ${stripes}) {
        total += x(row * ${columns} + column);
      }
      total = sum(total, thread);
      if (thread < ${across} && column < ${columns}) { set_sums(part * ${columns} + column, total); }`,
  });
  return parts > 1 ? sumRows(graph, target, sums) : sums;
}
