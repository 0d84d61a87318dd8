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

/** What one sequence keeps for the backward pass, counted from the layers. The CPU's fused kernels keep less. */
function activationBytes({ config, length }: Workload, { engine, device }: Hardware): number {
  const { nEmbd, nInner, nHead, nLayer, vocabSize } = config;
  const perToken =
    engine === 'native' && device === 'cpu'
      ? nLayer * (9 * nEmbd + 2 * nInner + (nHead * length) / 2) + vocabSize
      : nLayer * (14 * nEmbd + 4 * nInner + 3 * nHead * length) + 4 * vocabSize;
  return 4 * length * perToken;
}

/** A rough peak for training, in bytes. */
export function estimateMemory(
  workload: Workload,
  { lanes, microBatch }: Layout,
  hardware: Hardware,
): number {
  const weightBytes = 4 * parameterCount(workload.config);
  const inFlight = lanes * microBatch * activationBytes(workload, hardware);
  // The portable engine frees nothing until a micro-batch ends.
  if (hardware.engine === 'portable') return lanes * 200e6 + (4 + 5 * lanes) * weightBytes + 5 * inFlight;
  // Weights and two moments. On a GPU, a running and a fresh gradient, and the update's results. On the CPU, a
  // gradient for each lane, and copies of the first three while they are loaded or saved.
  const copies = 3 + (hardware.device === 'gpu' ? 5 : lanes + 4);
  return 450e6 + copies * weightBytes + inFlight;
}

/** The largest size up to `most` that divides `sequences` into equal parts, or as near to equal as can be. */
function evenSize(sequences: number, most: number): number {
  return Math.ceil(sequences / Math.ceil(sequences / Math.max(1, Math.floor(most))));
}

/** With `largest`, no micro-batch has more sequences than that. */
export function chooseLayout(workload: Workload, hardware: Hardware, largest = Infinity): Layout {
  const { sequences, length } = workload;
  if (hardware.device === 'gpu') {
    const fixed = estimateMemory(workload, { microBatch: 0, lanes: 1, threads: 1 }, hardware);
    const fitting = (0.7 * hardware.memoryBytes - fixed) / activationBytes(workload, hardware);
    return { microBatch: evenSize(sequences, Math.min(largest, fitting)), lanes: 1, threads: 1 };
  }
  const isNative = hardware.engine === 'native';
  // A core per lane beats sharing each small operation among cores, for as long as memory allows.
  for (let most = Math.min(hardware.cores, sequences); ; most = Math.ceil(most / 2)) {
    const perLane = Math.ceil(sequences / most);
    const lanes = Math.ceil(sequences / perLane);
    const microBatch = evenSize(perLane, Math.min(largest, ROWS_PER_MICRO_BATCH / length));
    const layout = {
      microBatch,
      lanes,
      threads: isNative ? Math.max(1, Math.floor(hardware.cores / lanes)) : 1,
    };
    const allowed = isNative ? hardware.memoryBytes / 2 : hardware.memoryBytes;
    if (most === 1 || estimateMemory(workload, layout, hardware) < allowed) return layout;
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
