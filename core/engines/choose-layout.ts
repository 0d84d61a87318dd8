/** Chooses a batch's layout from an estimate of its memory. */
import { totalSize } from '../nn/network.ts';
import { balancedMicroBatch, type Layout, type Workload } from './interface/layout.ts';
import type { Device, EngineName } from './interface/names.ts';
import { ENGINES } from './registry.ts';

export interface Hardware {
  engine: EngineName;
  device: Device;
  cores: number;
  /** Of the device that computes. */
  memoryBytes: number;
}

/** Few enough rows that a layer's activations stay in a core's cache, and enough to keep SGEMM efficient. */
const ROWS_PER_MICRO_BATCH = 512;

/** What `engine` can use of a device with that much memory. */
export function hardwareFor(
  engine: EngineName,
  device: Device,
  cores: number,
  memoryBytes: number,
): Hardware {
  return { engine, device, cores, memoryBytes: Math.min(memoryBytes, ENGINES[engine].memory(device).limit) };
}

/** A rough peak for training, in bytes. */
export function estimateMemory(
  { network, length, method }: Workload,
  { lanes, microBatch }: Pick<Layout, 'lanes' | 'microBatch'>,
  { engine, device }: Hardware,
): number {
  const memory = ENGINES[engine].memory(device);
  const inFlight = lanes * microBatch * length * memory.tokenBytes(network, length, method);
  return memory.fixedBytes(4 * totalSize(network.parameters), lanes) + inFlight;
}

/** With `largest`, no micro-batch has more sequences than that. */
export function chooseLayout(workload: Workload, hardware: Hardware, largest = Infinity): Layout {
  const { sequences, length } = workload;
  const { share, threaded, activationLimit } = ENGINES[hardware.engine].memory(hardware.device);
  const allowed = share * hardware.memoryBytes;
  if (hardware.device === 'gpu' || activationLimit) {
    const [fixed, withOne] = [0, 1].map((microBatch) =>
      estimateMemory(workload, { microBatch, lanes: 1 }, hardware),
    );
    const fitting = Math.min(allowed - fixed, activationLimit ?? Infinity) / (withOne - fixed);
    const threads = hardware.device === 'gpu' ? 1 : hardware.cores;
    return { microBatch: balancedMicroBatch(sequences, Math.min(largest, fitting)), lanes: 1, threads };
  }
  // A core per lane beats sharing each small operation among cores, for as long as memory allows.
  for (let most = Math.min(hardware.cores, sequences); ; most = Math.ceil(most / 2)) {
    const perLane = Math.ceil(sequences / most);
    const lanes = Math.ceil(sequences / perLane);
    const microBatch = balancedMicroBatch(perLane, Math.min(largest, ROWS_PER_MICRO_BATCH / length));
    const layout = {
      microBatch,
      lanes,
      threads: threaded ? Math.max(1, Math.floor(hardware.cores / lanes)) : 1,
    };
    if (most === 1 || estimateMemory(workload, layout, hardware) < allowed) return layout;
  }
}
