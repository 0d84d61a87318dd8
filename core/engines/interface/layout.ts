/** How a batch is divided into micro-batches, and among the cores. */
import { z } from 'zod';
import type { Network } from '../../nn/network.ts';
import type { Method } from './method.ts';

/** Sums round differently under another layout, so a run stores its own and resumes with it. */
export const layoutSchema = z.object({
  /** Sequences that go through the model together. */
  microBatch: z.int().positive(),
  /** Micro-batches in flight at once, each summing gradients of its own. */
  lanes: z.int().positive(),
  /** Threads that a single operation may use. */
  threads: z.int().positive(),
});
export type Layout = z.infer<typeof layoutSchema>;

export interface Workload {
  network: Network;
  sequences: number;
  length: number;
  /** The one that is expected, if that is known. */
  method?: Method;
}

/** The largest size up to `most` that divides `sequences` into equal parts, or as near to equal as can be. */
export function balancedMicroBatch(sequences: number, most: number): number {
  return Math.ceil(sequences / Math.ceil(sequences / Math.max(1, Math.floor(most))));
}

export interface MicroBatch {
  first: number;
  sequences: number;
}

/** Each lane's micro-batches, in order. Together they cover the batch once. */
export function divideBatch(sequences: number, { lanes, microBatch }: Layout): MicroBatch[][] {
  const perLane = Math.ceil(sequences / lanes);
  const divided: MicroBatch[][] = [];
  for (let start = 0; start < sequences; start += perLane) {
    const end = Math.min(sequences, start + perLane);
    const lane: MicroBatch[] = [];
    for (let first = start; first < end; first += microBatch) {
      lane.push({ first, sequences: Math.min(microBatch, end - first) });
    }
    divided.push(lane);
  }
  return divided;
}
