/** How a batch is divided among the cores, and how much memory that takes. Pure arithmetic. */
import { z } from 'zod';
import { parameterCount, type ModelConfig } from '../model/config.ts';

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
  config: ModelConfig;
  sequences: number;
  length: number;
}

export interface Hardware {
  engine: 'native' | 'portable';
  device: 'cpu' | 'gpu';
  cores: number;
  /** Of the device that computes. */
  memoryBytes: number;
}

/** Few enough rows that a layer's activations stay in a core's cache, and enough to keep SGEMM efficient. */
const ROWS_PER_MICRO_BATCH = 512;

/** What one sequence keeps for the backward pass, counted from the layers. */
function activationBytes({ config, length }: Workload): number {
  const perLayer = 14 * config.nEmbd + 4 * config.nInner + 3 * config.nHead * length;
  return 4 * length * (config.nLayer * perLayer + 4 * config.vocabSize);
}

/** A rough peak for training, in bytes. */
export function estimateMemory(workload: Workload, layout: Layout, hardware: Hardware): number {
  const weightBytes = 4 * parameterCount(workload.config);
  const inFlight = layout.lanes * layout.microBatch * activationBytes(workload);
  // The portable engine frees nothing until a micro-batch ends.
  if (hardware.engine === 'portable') return 200e6 + 9 * weightBytes + 5 * inFlight;
  // Weights and two moments; a running and a fresh gradient per lane; and on the CPU a copy of the first three
  // while they are loaded or saved.
  const copies = 3 + 2 * layout.lanes + (hardware.device === 'cpu' ? 5 : 0);
  return 450e6 + copies * weightBytes + inFlight;
}

/** The largest size up to `most` that divides `sequences` into equal parts, or as near to equal as can be. */
function evenSize(sequences: number, most: number): number {
  return Math.ceil(sequences / Math.ceil(sequences / Math.max(1, Math.floor(most))));
}

export function chooseLayout(workload: Workload, hardware: Hardware): Layout {
  const { sequences, length } = workload;
  if (hardware.engine === 'portable') {
    return { microBatch: evenSize(sequences, ROWS_PER_MICRO_BATCH / length), lanes: 1, threads: 1 };
  }
  if (hardware.device === 'gpu') {
    const fixed = estimateMemory(workload, { microBatch: 0, lanes: 1, threads: 1 }, hardware);
    const fitting = (0.7 * hardware.memoryBytes - fixed) / activationBytes(workload);
    return { microBatch: evenSize(sequences, fitting), lanes: 1, threads: 1 };
  }
  // A core per lane beats sharing each small operation among cores, for as long as memory allows.
  for (let most = Math.min(hardware.cores, sequences); ; most = Math.ceil(most / 2)) {
    const perLane = Math.ceil(sequences / most);
    const lanes = Math.ceil(sequences / perLane);
    const microBatch = evenSize(perLane, ROWS_PER_MICRO_BATCH / length);
    const layout = { microBatch, lanes, threads: Math.max(1, Math.floor(hardware.cores / lanes)) };
    if (most === 1 || estimateMemory(workload, layout, hardware) < hardware.memoryBytes / 2) return layout;
  }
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
