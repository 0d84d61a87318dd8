/**
 * Turns a graph into few shaders. A formula that nothing needs in memory is computed wherever it is read. One that is
 * needed there is computed, where it can be, by the shader that makes its last operand, as that stores its results.
 */
import { greatest, sort } from 'd3-array';
import {
  forEachIndex,
  inputsOf,
  originalOf,
  type Graph,
  type Kernel,
  type KernelSpec,
  type Node,
} from './graph.ts';
import { MOST_BINDINGS } from './target.ts';

/** Tensors in memory that one formula may read. The rest of a shader's bindings are for its results. */
const MOST_SOURCES = MOST_BINDINGS - 3;

/** One of a kernel's functions `set_NAME`, and the formulas that are computed in it, at the same index. */
export interface Output {
  name: string;
  /** Absent where the kernel only counts through the indices. */
  node?: Node;
  formulas: Node[];
}

export interface Shader {
  spec: KernelSpec;
  outputs: Output[];
  /** What it reads from memory. With an output, only that one reads it, and only at its own index. */
  sources: Map<Node, Output | null>;
}

export const nodesOf = ({ node, formulas }: Output): Node[] => (node ? [node, ...formulas] : formulas);

/** A shader for formulas alone. */
export function elementwiseShader(size: number): Shader {
  const spec = { name: 'elementwise', ...forEachIndex(size, 'set_each(i, 0);') };
  return { spec, outputs: [{ name: 'each', formulas: [] }], sources: new Map() };
}

/** Whatever the assignments, or a change to a tensor that outlives the program, follow from. */
function liveNodes({ assignments, kernels }: Graph): Node[] {
  const changed = kernels.flatMap((kernel) => Object.values(kernel.changed));
  const live = new Set([
    ...assignments.map(({ value }) => value),
    ...changed.filter((node) => originalOf(node).place),
  ]);
  for (const { formula, kernel } of live) {
    for (const { node } of formula?.operands ?? []) live.add(node);
    if (kernel) for (const node of inputsOf(kernel.spec)) live.add(node);
  }
  return sort(live, ({ id }) => id);
}

/** For each formula, the tensors in memory that it reads, and whether it is aligned with each. */
function findSources(formulas: Node[], stored: Set<Node>) {
  const found = new Map<Node, Map<Node, boolean>>();
  const isInMemory = (node: Node) => !node.formula || stored.has(node);
  const sourcesOf = (node: Node) =>
    (isInMemory(node) ? new Map([[node, true]]) : found.get(node)) as Map<Node, boolean>;
  for (const node of formulas) {
    const operands = node.formula?.operands ?? [];
    for (;;) {
      const sources = new Map<Node, boolean>();
      for (const operand of operands)
        for (const [source, isAligned] of sourcesOf(operand.node))
          sources.set(source, isAligned && operand.isAligned && sources.get(source) !== false);
      found.set(node, sources);
      if (sources.size <= MOST_SOURCES) break;
      const computed = operands.map((operand) => operand.node).filter((each) => !isInMemory(each));
      stored.add(greatest(computed, (each) => sourcesOf(each).size) as Node);
    }
  }
  return { ofFormula: (node: Node) => found.get(node) as Map<Node, boolean>, asRead: sourcesOf };
}

function kernelShader({ spec, written }: Kernel, asRead: (node: Node) => Map<Node, boolean>): Shader {
  return {
    spec,
    outputs: Object.entries(written).map(([name, node]) => ({ name, node, formulas: [] })),
    sources: new Map(
      inputsOf(spec).flatMap((node) => [...asRead(node).keys()].map((source) => [source, null])),
    ),
  };
}

/** In the order in which they run. */
export function fuse(graph: Graph): Shader[] {
  const live = liveNodes(graph);
  const kernels = [...new Set(live.flatMap(({ kernel }) => kernel ?? []))];
  for (const { spec } of kernels)
    if (!spec.readsOnce) Object.values(spec.reads ?? {}).forEach((x) => graph.store(x));
  const formulas = live.filter(({ formula }) => formula);
  const { ofFormula, asRead } = findSources(formulas, graph.stored);

  const shaders: Shader[] = [];
  const makers = new Map<Node, { index: number; output?: Output }>();

  function addKernel(kernel: Kernel): void {
    const shader = kernelShader(kernel, asRead);
    const index = shaders.push(shader) - 1;
    for (const output of shader.outputs) makers.set(output.node as Node, { index, output });
    for (const node of Object.values(kernel.changed)) makers.set(node, { index });
  }

  /** The output in which a formula with these sources can be computed, if there is one. */
  function hostFor(sources: Map<Node, boolean>): { index: number; output: Output } | undefined {
    const { index, output } = greatest(
      [...sources.keys()].flatMap((node) => makers.get(node) ?? []),
      (maker) => maker.index,
    ) ?? { index: -1 };
    if (!output) return undefined;
    const isAtHand = [...sources].every(([node, isAligned]) => {
      const maker = makers.get(node);
      return maker?.index !== index || (isAligned && maker.output === output);
    });
    const shader = shaders[index];
    const bound = new Set([...shader.sources.keys(), ...shader.outputs.flatMap(nodesOf), ...sources.keys()]);
    return isAtHand && bound.size < MOST_BINDINGS ? { index, output } : undefined;
  }

  function addFormula(node: Node): void {
    const sources = ofFormula(node);
    const host = hostFor(sources);
    const index = host?.index ?? shaders.push(elementwiseShader(node.size)) - 1;
    const shader = shaders[index];
    const output = host?.output ?? shader.outputs[0];
    for (const [source, isAligned] of sources) {
      if (makers.get(source)?.index === index) continue;
      const isOnlyReader = !shader.sources.has(source) || shader.sources.get(source) === output;
      shader.sources.set(source, isAligned && isOnlyReader ? output : null);
    }
    output.formulas.push(node);
    makers.set(node, { index, output });
  }

  const work = [...kernels, ...formulas.filter((node) => graph.stored.has(node))];
  for (const each of sort(work, (item) => ('spec' in item && item.spec.isEarly ? -1 : item.id)))
    if ('spec' in each) addKernel(each);
    else addFormula(each);
  return shaders;
}
