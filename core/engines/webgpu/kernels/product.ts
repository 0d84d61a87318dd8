/**
 * Matrix products. A workgroup computes a tile of the result from slices of its operands in the workgroup's memory,
 * and each thread keeps 4 × 4 or 8 × 4 of the sums in registers. A product with few tiles and long sums, such as a
 * weight's gradient, is split along the sum, so that it still fills the GPU.
 */
import { range } from 'd3-array';
import { sizeOf } from '../../../nn/network.ts';
import type { Graph, Tensor } from '../compiler/graph.ts';
import type { Target } from '../compiler/target.ts';
import { lines, roundUp, strided } from '../compiler/wgsl.ts';
import { sumLast, sumRows } from './reductions.ts';

/** Terms of the sum in one slice. */
const SLICE = 16;
/** With no more rows than this, as in sampling, a tile would be mostly empty. */
const FEW_ROWS = 4;

interface Sizes {
  batches: number;
  rows: number;
  columns: number;
  depth: number;
}

/** An operand's strides: along its side of the result, and along the sum. */
type Strides = [outer: number, inner: number];

/** `side` × `side` threads, each with `tall` × 4 rows and 4 columns. */
function chooseTiles({ batches, rows, columns, depth }: Sizes, { busy }: Target) {
  const mostSplits = depth < busy.splitFrom ? 1 : Math.floor((8 * depth) / busy.splitFrom);
  const tiled = (side: number, tall: number) => {
    const [down, across] = [Math.ceil(rows / (4 * side * tall)), Math.ceil(columns / (4 * side))];
    const tiles = batches * down * across;
    const wanted = tiles < busy.groups ? Math.min(mostSplits, Math.ceil((2 * busy.groups) / tiles)) : 1;
    const span = roundUp(depth / wanted, SLICE);
    const splits = Math.ceil(depth / span);
    return { side, tall, down, across, span, splits, groups: tiles * splits };
  };
  if (Math.min(rows, columns) <= 32) return tiled(8, 1);
  const large = tiled(16, 2);
  return rows > 64 && large.groups >= busy.groups ? large : tiled(16, 1);
}

/**
 * How one operand's slices reach the workgroup's memory. A vector there holds four rows, or columns, that are a quarter
 * of the tile apart, so that neighbouring threads read and write neighbouring elements whatever the alignment.
 */
function staging(
  name: string,
  length: number,
  [outer, inner]: Strides,
  { depth }: Sizes,
  vectors: number,
  threads: number,
  vector: string,
) {
  const count = (SLICE * vectors) / threads;
  // Declares the `term` and the `position` in the tile of a thread's `slot`.
  const locate = (slot: string) =>
    inner === 1
      ? `let term = (${slot}) % ${SLICE}; let position = (${slot}) / ${SLICE};`
      : `let term = (${slot}) / ${vectors}; let position = (${slot}) % ${vectors};`;
  const element = (quarter: number) => {
    const place = `corner + position + ${quarter * vectors}`;
    return `${name}(base + ${length % (4 * vectors) ? `min(${place}, ${length - 1})` : `(${place})`} * ${outer})`;
  };
  // One more than a slice's row, so that threads which store along the sum meet different banks.
  const pitch = vectors + 1;
  return {
    declarations: `var<workgroup> ${name}Slice: array<${vector}, ${SLICE * pitch}>;
      fn ${name}Fetch(batch: u32, corner: u32, first: u32, slot: u32) -> vec4f {
        ${locate('slot')}
        ${depth % SLICE ? `if (first + term >= ${depth}) { return vec4f(); }` : ''}
        let base = batch * ${length * depth} + (first + term) * ${inner};
        return vec4f(${range(4).map(element).join(', ')});
      }`,
    registers: lines(count, (n) => `var ${name}${n} = vec4f(0);`),
    fetch: lines(
      count,
      (n) => `${name}${n} = ${name}Fetch(batch, ${name}Corner, first, thread + ${n * threads});`,
    ),
    store: lines(
      count,
      (n) =>
        `{ ${locate(`thread + ${n * threads}`)} ${name}Slice[term * ${pitch} + position] = ${vector}(${name}${n}); }`,
    ),
    at: (position: string) => `${name}Slice[term * ${pitch} + ${position}]`,
  };
}

type Staged = (position: string) => string;

/** Adds a slice's terms to the thread's `total`s. In f16, only those terms are added in f16. */
function addSlice(a: Staged, b: Staged, side: number, tall: number, isHalf: boolean): string {
  const [sums, sum, vector] = [4 * tall, ...(isHalf ? ['part', 'vec4h'] : ['total', 'vec4f'])] as const;
  const addTerm = `let right = ${b('x')};
    ${lines(tall, (n) => `let left${n} = ${a(`y + ${n * side}`)};`)}
    ${lines(sums, (n) => `${sum}${n} = fma(${vector}(left${n % tall}[${Math.floor(n / tall)}]), right, ${sum}${n});`)}`;
  if (!isHalf) return `for (var term = 0u; term < ${SLICE}; term++) { ${addTerm} }`;
  // As a loop, Mesa's compiler for AMD unpacks and packs every pair of halves in each turn, at thrice the instructions.
  // The zeros are spelled out: on Vulkan, Dawn's implicit ones are not set again in a loop's next turn.
  return `${lines(sums, (n) => `var part${n} = vec4h(0);`)}
    ${lines(SLICE, (term) => `{ const term = ${term}; ${addTerm} }`)}
    ${lines(sums, (n) => `total${n} += vec4f(part${n});`)}`;
}

function tiledProduct(
  graph: Graph,
  target: Target,
  reads: { a: Tensor; b: Tensor },
  sizes: Sizes,
  strides: Strides[],
  isHalf: boolean,
): Tensor {
  const { batches, rows, columns, depth } = sizes;
  const { side, tall, down, across, span, splits, groups } = chooseTiles(sizes, target);
  const [threads, vector, sums] = [side * side, isHalf ? 'vec4h' : 'vec4f', 4 * tall];
  const a = staging('a', rows, strides[0], sizes, side * tall, threads, vector);
  const b = staging('b', columns, strides[1], sizes, side, threads, vector);
  // Without a branch for each element, the loads of the formulas that follow the product overlap.
  const isWhole = rows % (4 * side * tall) === 0 && columns % (4 * side) === 0;
  const { result } = graph.kernel({
    name: 'product',
    reads,
    writes: { result: [splits, batches * rows * columns] },
    groups,
    threads,
    operations: 2 * batches * rows * columns * depth,
    declarations: `${a.declarations}\n${b.declarations}`,
    code: `let bCorner = group % ${across} * ${4 * side};
      let aCorner = group / ${across} % ${down} * ${4 * side * tall};
      let matrix = group / ${across * down};
      let batch = matrix % ${batches};
      let start = matrix / ${batches} * ${span};
      let end = min(${depth}, start + ${span});
      let x = thread % ${side};
      let y = thread / ${side};
      ${lines(sums, (n) => `var total${n} = vec4f(0);`)}
      // Each slice is on its way while the one before it is multiplied.
      for (var first = start; ; first += ${SLICE}) {
        ${a.registers}\n${b.registers}
        if (first < end) {
          ${a.fetch}\n${b.fetch}
        }
        if (first > start) {
          ${addSlice(a.at, b.at, side, tall, isHalf)}
        }
        if (first >= end) { break; }
        workgroupBarrier();
        ${a.store}\n${b.store}
        workgroupBarrier();
      }
      var totals = array(${range(sums)
        .map((n) => `total${n}`)
        .join(', ')});
      for (var n = 0u; n < ${sums}; n++) {
        let row = aCorner + y + n * ${side};
        for (var quarter = 0u; quarter < 4; quarter++) {
          let column = bCorner + x + quarter * ${side};
          if (${isWhole || `row < ${rows} && column < ${columns}`}) { set_result((matrix * ${rows} + row) * ${columns} + column, totals[n][quarter]); }
        }
      }`,
  });
  return splits > 1 ? sumRows(graph, target, result) : result;
}

/** As a sum over all the terms, along whichever axis `b` can be read in order. */
function productOfFewRows(
  graph: Graph,
  target: Target,
  { a, b }: { a: Tensor; b: Tensor },
  sizes: Sizes,
  [ofA, ofB]: Strides[],
): Tensor {
  const { batches, rows, columns, depth } = sizes;
  const isAlongRows = ofB[1] === 1;
  const ordered = (outer: number[], inner: number) => (isAlongRows ? [...outer, inner] : [inner, ...outer]);
  const shape = ordered([batches, rows, columns], depth);
  const intoA = strided(shape, ordered([rows * depth, ofA[0], 0], ofA[1]));
  const intoB = strided(shape, ordered([columns * depth, 0, ofB[0]], ofB[1]));
  [a, b].forEach((x) => graph.store(x));
  const terms = graph.formula(shape, (i, read) => `${read(a, intoA(i))} * ${read(b, intoB(i))}`);
  return (isAlongRows ? sumLast : sumRows)(graph, target, terms);
}

/** Over the last two axes. `transpose` names the operand that is transposed first. */
export function product(
  graph: Graph,
  target: Target,
  a: Tensor,
  b: Tensor,
  transpose?: 'a' | 'b',
  isHalf = false,
): Tensor {
  const [[aRows, aColumns], [bRows, bColumns]] = [a.shape.slice(-2), b.shape.slice(-2)];
  const [rows, depth] = transpose === 'a' ? [aColumns, aRows] : [aRows, aColumns];
  const columns = transpose === 'b' ? bRows : bColumns;
  const outer = a.shape.slice(0, -2);
  const sizes = { batches: sizeOf(outer), rows, columns, depth };
  const strides: Strides[] = [
    transpose === 'a' ? [1, rows] : [depth, 1],
    transpose === 'b' ? [depth, 1] : [1, columns],
  ];
  const { node } =
    rows <= FEW_ROWS && sizeOf(Object.values(sizes)) < 2 ** 31
      ? productOfFewRows(graph, target, { a, b }, sizes, strides)
      : tiledProduct(graph, target, { a, b }, sizes, strides, isHalf);
  return { shape: [...outer, rows, columns], node };
}
