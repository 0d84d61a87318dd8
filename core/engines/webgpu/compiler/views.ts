/** Tensors that are other tensors' elements in another order. Only joining them takes a dispatch. */
import { sum } from 'd3-array';
import { sizeOf } from '../../../nn/network.ts';
import { forEachIndex, type Graph, type Tensor } from './graph.ts';
import { strided, stridesOf } from './wgsl.ts';

/** One side of `shape` may be -1. */
export function reshape({ node }: Tensor, shape: number[]): Tensor {
  return { node, shape: shape.map((side) => (side === -1 ? node.size / -sizeOf(shape) : side)) };
}

/** For each element of `shape`, the index of the one of `x` that is broadcast to it. */
export function broadcastIndex(x: Tensor, shape: number[]): (index: string) => string {
  const own = [...Array<number>(shape.length - x.shape.length).fill(1), ...x.shape];
  return strided(
    shape,
    stridesOf(own).map((stride, axis) => (own[axis] === 1 ? 0 : stride)),
  );
}

export function transpose(graph: Graph, x: Tensor, order: number[]): Tensor {
  const [shape, strides] = [x.shape, stridesOf(x.shape)].map((sides) => order.map((axis) => sides[axis]));
  return graph.view(x, shape, strided(shape, strides));
}

export function slice(graph: Graph, x: Tensor, axis: number, first: number, length: number): Tensor {
  if (length === x.shape[axis]) return x;
  const [shape, strides] = [x.shape.with(axis, length), stridesOf(x.shape)];
  return graph.view(x, shape, strided(shape, strides, first * strides[axis]));
}

/** `whole`, which is used up, with `part` in it from `first` on along `axis`. */
export function writeSlice(graph: Graph, whole: Tensor, part: Tensor, axis: number, first: Tensor): Tensor {
  const strides = stridesOf(whole.shape);
  const index = `${strided(part.shape, strides)('i')} + u32(first(0)) * ${strides[axis]}`;
  return graph.kernel({
    name: 'writeSlice',
    reads: { part, first },
    readsOnce: true,
    changes: { whole },
    ...forEachIndex(part.node.size, `whole[${index}] = part(i);`),
  }).whole;
}

export function concat(graph: Graph, parts: Tensor[], axis: number): Tensor {
  const [head] = parts;
  if (parts.length === 1) return head;
  const lengths = parts.map(({ shape }) => shape[axis]);
  const shape = head.shape.with(axis, sum(lengths));
  if (parts.every((part) => part === head))
    return graph.view(
      head,
      shape,
      strided(head.shape.toSpliced(axis, 0, parts.length), stridesOf(head.shape).toSpliced(axis, 0, 0)),
    );
  return parts.reduce((whole, part, index) => {
    const first = graph.formula([], () => `${sum(lengths.slice(0, index))}i`, { type: 'i32', isView: true });
    return writeSlice(graph, whole, part, axis, first);
  }, graph.empty(shape));
}
