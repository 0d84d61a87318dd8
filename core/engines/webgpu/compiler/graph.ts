/**
 * A traced program. A formula says how any one of its elements follows from other tensors, so it can be computed
 * inside whichever shader needs it. A kernel is a shader of its own, for work in which threads cooperate.
 */
import { sizeOf } from '../../../nn/network.ts';

export type ElementType = 'f32' | 'i32' | 'u32';

/** A buffer that is planned. Sizes and offsets count elements of four bytes. */
export interface PlannedBuffer {
  size: number;
}

export interface Place {
  buffer: PlannedBuffer;
  offset: number;
  size: number;
}

export const ownPlace = (size: number): Place => ({ buffer: { size }, offset: 0, size });

/** The WGSL for an element of `x`, at an index that is WGSL too. */
export type Read = (x: Tensor, index: string) => string;

/** The WGSL for the element at `index`, which counts through the tensor in order. */
export type Element = (index: string, read: Read) => string;

export interface Formula {
  element: Element;
  /** It only moves elements, so that reading it again and again costs nothing. */
  isView: boolean;
  /** An operand is aligned if each element needs just the one at the same index. */
  operands: { node: Node; isAligned: boolean }[];
}

/** A tensor's elements. With none of the optional parts, it is memory that a kernel is yet to fill. */
export interface Node {
  /** In the order of tracing. */
  id: number;
  size: number;
  type: ElementType;
  /** Whether it follows from the loss's gradient. */
  isGradient: boolean;
  /** Of a tensor that outlives the program. */
  place?: Place;
  formula?: Formula;
  kernel?: Kernel;
  /** The node in whose memory the kernel has made this one. */
  earlier?: Node;
}

export interface Tensor {
  shape: number[];
  node: Node;
}

/** In `code`, `group` and `thread` say which thread this is. */
export interface KernelSpec<Written extends string = string, Changed extends string = string> {
  name: string;
  /** Each is a function of an index. */
  reads?: Record<string, Tensor>;
  /** Whether it reads each element so seldom that formulas are better computed in it than stored for it. */
  readsOnce?: boolean;
  /** Each is a function `set_NAME(index, value)`, to be called once for each element. */
  writes?: Record<Written, number[] | { shape: number[]; type: ElementType }>;
  /** Each is an array that it changes in place. The tensor as it was must not be used again. */
  changes?: Record<Changed, Tensor>;
  groups: number;
  threads: number;
  /** Of arithmetic, in all. */
  operations?: number;
  /** It is `given.y`, so that kernels which differ in nothing else share a shader. */
  number?: number;
  /** Whether it needs only the program's inputs, and goes first so that any other kernel can use its results. */
  isEarly?: boolean;
  declarations?: string;
  code: string;
}

export interface Kernel {
  id: number;
  spec: KernelSpec;
  written: Record<string, Node>;
  changed: Record<string, Node>;
}

/** The first of the nodes that share this one's memory. */
export const originalOf = (node: Node): Node => (node.earlier ? originalOf(node.earlier) : node);

export const inputsOf = ({ reads = {}, changes = {} }: KernelSpec): Node[] =>
  [...Object.values(reads), ...Object.values(changes)].map(({ node }) => node);

const [THREADS, ELEMENTS_PER_THREAD] = [256, 4];

/** The part of a kernel that runs `code` for each index `i` below `size`. */
export const forEachIndex = (size: number, code: string) => ({
  groups: Math.ceil(size / (THREADS * ELEMENTS_PER_THREAD)),
  threads: THREADS,
  code: `let start = group * ${THREADS * ELEMENTS_PER_THREAD};
    for (var i = start + thread; i < min(${size}, start + ${THREADS * ELEMENTS_PER_THREAD}); i += ${THREADS}) {
      ${code}
    }`,
});

export class Graph {
  readonly kernels: Kernel[] = [];
  /** What the program leaves where. */
  readonly assignments: { value: Node; target: Node }[] = [];
  /** Formulas that must be computed once, and kept in memory. */
  readonly stored = new Set<Node>();
  private readonly inputs = new Map<Place, Node>();
  private count = 0;

  private tensor(shape: number[], parts: Partial<Node>): Tensor {
    return {
      shape,
      node: { id: this.count++, size: sizeOf(shape), type: 'f32', isGradient: false, ...parts },
    };
  }

  input(place: Place, shape = [place.size], type: ElementType = 'f32'): Tensor {
    const node = this.inputs.get(place) ?? this.tensor(shape, { place, type }).node;
    this.inputs.set(place, node);
    return { shape, node };
  }

  /** For kernels to fill. */
  empty(shape: number[]): Tensor {
    return this.tensor(shape, {});
  }

  formula(
    shape: number[],
    element: Element,
    { type = 'f32', isView = false }: { type?: ElementType; isView?: boolean } = {},
  ): Tensor {
    const operands: Formula['operands'] = [];
    element('i', ({ node }, index) => {
      operands.push({ node, isAligned: index === 'i' && node.size === sizeOf(shape) });
      return 'x';
    });
    const isGradient = operands.some(({ node }) => node.isGradient);
    return this.tensor(shape, { type, isGradient, formula: { element, isView, operands } });
  }

  /** Elements of `x`, each from the place that `indexInto` gives. */
  view(x: Tensor, shape: number[], indexInto: Element): Tensor {
    const element: Element = (index, read) => read(x, indexInto(index, read));
    return this.formula(shape, element, { type: x.node.type, isView: true });
  }

  /** Its results by name: those that it writes, and those that it changes, as they then are. */
  kernel<Written extends string = never, Changed extends string = never>(
    typed: KernelSpec<Written, Changed>,
  ): Record<Written | Changed, Tensor> {
    const spec = typed as KernelSpec;
    const kernel: Kernel = { id: this.count++, spec, written: {}, changed: {} };
    const common = { kernel, isGradient: inputsOf(spec).some((node) => node.isGradient) };
    const results: Record<string, Tensor> = {};
    for (const [name, given] of Object.entries(spec.writes ?? {})) {
      const { shape, type } = Array.isArray(given) ? { shape: given, type: 'f32' as const } : given;
      kernel.written[name] = (results[name] = this.tensor(shape, { ...common, type })).node;
    }
    for (const [name, { shape, node }] of Object.entries(spec.changes ?? {})) {
      if (node.formula) this.stored.add(node);
      kernel.changed[name] = (results[name] = this.tensor(shape, { ...common, earlier: node })).node;
    }
    this.kernels.push(kernel);
    return results;
  }

  /** Makes `x` cheap to read many times: all that it takes arithmetic to get is kept in memory. */
  store(x: Tensor): Tensor {
    const visit = (node: Node): void => {
      if (node.formula?.isView) node.formula.operands.forEach((operand) => visit(operand.node));
      else if (node.formula) this.stored.add(node);
    };
    visit(x.node);
    return x;
  }

  /** Leaves `value` at `place` when the program ends. Formulas go on seeing what was there before. */
  assign(place: Place, value: Tensor): void {
    const target = this.input(place).node;
    const original = originalOf(value.node);
    if (original === target) return;
    const isTaken = original.place ?? this.assignments.some((each) => originalOf(each.value) === original);
    const { node } = isTaken ? this.view(value, value.shape, (index) => index) : value;
    if (node.formula) this.stored.add(node);
    this.assignments.push({ value: node, target });
  }
}
