/** From a graph to the dispatches that compute it, and the submissions that they go in. It needs no device. */
import { range, sum } from 'd3-array';
import { refusal } from '../../../system/errors.ts';
import { formatBytes } from '../../../system/units.ts';
import { fuse } from './fuse.ts';
import type { Graph, PlannedBuffer } from './graph.ts';
import { placeTensors } from './place.ts';
import { shaderText, type Binding } from './shader-text.ts';
import { MOST_WORKGROUPS, type Target } from './target.ts';

/**
 * A desktop resets a GPU that is busy with one submission for two seconds. This much work takes half a second on a
 * slow integrated GPU, of 100 GFLOP/s and 12 GB/s.
 */
const SUBMISSION = { operations: 5e10, operationsPerByte: 8 };

export interface Dispatch {
  name: string;
  code: string;
  bindings: Binding[];
  groups: number;
  /** The shader's `given`. */
  given: number[];
  /** In operations, with memory's traffic counted in. */
  work: number;
}

/** Refuses a tensor that no shader can be given. */
export function checkSize(size: number, { bindingBytes }: Target): void {
  if (4 * size <= bindingBytes) return;
  throw refusal(
    'model-too-large',
    `The model needs a tensor of ${formatBytes(4 * size)}, and WebGPU allows ${formatBytes(bindingBytes)} on this adapter.`,
    'Use a smaller vocabulary, a lower {setting:nEmbd} or {setting:blockSize}, or {setting:device=cpu}.',
  );
}

/** `pool` is as for `placeTensors`. A kernel with too many groups, or too much work, becomes several dispatches. */
export function planDispatches(graph: Graph, pool: PlannedBuffer[], target: Target): Dispatch[] {
  const shaders = fuse(graph);
  const placeOf = placeTensors(graph, shaders, pool);
  return shaders.flatMap((shader) => {
    const { name, groups, operations = 0, number = 0 } = shader.spec;
    const { code, bindings } = shaderText(shader, placeOf);
    for (const { place } of bindings) checkSize(place.size, target);
    const work = operations + SUBMISSION.operationsPerByte * sum(bindings, ({ place }) => 4 * place.size);
    const parts = Math.ceil(Math.max(groups / MOST_WORKGROUPS, work / SUBMISSION.operations));
    const each = Math.max(1, Math.floor(groups / parts));
    return range(0, groups, each).map((first) => {
      const count = Math.min(each, groups - first);
      return { name, code, bindings, groups: count, given: [first, number], work: (work * count) / groups };
    });
  });
}

/** In as few runs as the watchdog allows, and at least one. */
export function inSubmissions<Each extends { work: number }>(dispatches: Each[]): Each[][] {
  const submissions: Each[][] = [[]];
  let work = 0;
  for (const dispatch of dispatches) {
    if (work > 0 && work + dispatch.work > SUBMISSION.operations) {
      submissions.push([]);
      work = 0;
    }
    submissions[submissions.length - 1].push(dispatch);
    work += dispatch.work;
  }
  return submissions;
}

export const buffersOf = (dispatches: Dispatch[]): Set<PlannedBuffer> =>
  new Set(dispatches.flatMap(({ bindings }) => bindings.map(({ place }) => place.buffer)));

export const bytesOf = (buffers: Iterable<PlannedBuffer>): number => sum(buffers, ({ size }) => 4 * size);
