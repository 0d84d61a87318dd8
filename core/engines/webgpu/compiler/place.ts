/** Gives each tensor that a program keeps in memory its place. Tensors that are never needed at once share a buffer. */
import { least, sort } from 'd3-array';
import { elementwiseShader, nodesOf, type Shader } from './fuse.ts';
import { originalOf, type Graph, type Node, type Place, type PlannedBuffer } from './graph.ts';

/** The first and the last shader that use a tensor. */
type Lifetime = [first: number, last: number];

/** By original node, of all that is read from memory or assigned. */
function lifetimesOf(shaders: Shader[], assigned: Node[]): Map<Node, Lifetime> {
  const needed = new Set([...shaders.flatMap(({ sources }) => [...sources.keys()]), ...assigned]);
  const lifetimes = new Map<Node, Lifetime>();
  for (const [index, { sources, outputs }] of shaders.entries())
    for (const node of [...sources.keys(), ...outputs.flatMap(nodesOf)].filter((each) => needed.has(each))) {
      const original = originalOf(node);
      lifetimes.set(original, [lifetimes.get(original)?.[0] ?? index, index]);
    }
  return lifetimes;
}

/** Whether nothing needs the old value of `target` once `value` begins to be written over it. */
function canOverwrite(target: Node, value: Node, shaders: Shader[], lifetimes: Map<Node, Lifetime>): boolean {
  const [written] = lifetimes.get(value) as Lifetime;
  const lastRead = lifetimes.get(target)?.[1] ?? -1;
  if (lastRead !== written) return lastRead < written;
  const reader = shaders[written].sources.get(target);
  return reader ? nodesOf(reader).includes(value) : false;
}

/** The largest first, each into the smallest buffer that is free for as long as it lives. */
function shareBuffers(tensors: [Node, Lifetime][], pool: PlannedBuffer[], places: Map<Node, Place>): void {
  const taken = new Map(pool.map((buffer) => [buffer, [] as Lifetime[]]));
  for (const [node, [first, last]] of sort(tensors, ([{ size }]) => -size)) {
    const isFree = (buffer: PlannedBuffer) =>
      taken.get(buffer)?.every(([from, to]) => to < first || from > last);
    let buffer = least(
      pool.filter((each) => each.size >= node.size && isFree(each)),
      ({ size }) => size,
    );
    if (!buffer) {
      pool.push((buffer = { size: node.size }));
      taken.set(buffer, []);
    }
    taken.get(buffer)?.push([first, last]);
    places.set(node, { buffer, offset: 0, size: node.size });
  }
}

/**
 * The place of each tensor that is in memory. `pool` holds the buffers for those that do not outlive a program, and
 * grows if they are too few. A value that cannot be made where it is assigned gets a shader that copies it there.
 */
export function placeTensors(
  graph: Graph,
  shaders: Shader[],
  pool: PlannedBuffer[],
): (node: Node) => Place | undefined {
  const lifetimes = lifetimesOf(
    shaders,
    graph.assignments.map(({ value }) => value),
  );
  const places = new Map<Node, Place>();
  for (const { value, target } of graph.assignments) {
    const original = originalOf(value);
    if (canOverwrite(target, original, shaders, lifetimes)) {
      places.set(original, target.place as Place);
      continue;
    }
    const { node } = graph.view({ shape: [value.size], node: value }, [value.size], (index) => index);
    const copy = elementwiseShader(value.size);
    copy.outputs[0].formulas.push(node);
    copy.sources.set(value, null);
    (lifetimes.get(original) as Lifetime)[1] = shaders.push(copy) - 1;
    places.set(node, target.place as Place);
  }
  shareBuffers(
    [...lifetimes].filter(([node]) => !node.place && !places.has(node)),
    pool,
    places,
  );
  return (node) => originalOf(node).place ?? places.get(originalOf(node));
}
