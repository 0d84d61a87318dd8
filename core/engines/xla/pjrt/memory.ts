/** How much of a device a run needs, by the compiler's count, and the largest micro-batch that fits. */
import { totalSize } from '../../../nn/network.ts';
import { refusal } from '../../../system/errors.ts';
import { formatBytes, plural } from '../../../system/units.ts';
import {
  modelState,
  stateBytes,
  type MemoryBudget,
  type ModelSpec,
  type Reservation,
} from '../../interface/engine.ts';
import { balancedMicroBatch } from '../../interface/layout.ts';
import type { Method } from '../../interface/method.ts';
import { programsOf } from '../engine.ts';
import { copyProgram, TRAINING_PROGRAMS, type Program } from '../program.ts';

const MIB = 2 ** 20;
/**
 * For the batches and results of steps in flight. XLA's allocator also hands out up to 128 MiB more than it is asked
 * for rather than divide a free block.
 */
const SLACK_BYTES = 384 * MIB;
/** What a card must have left beside the reservation: kernels, cuBLAS's and cuDNN's handles, and CUDA's graphs. */
export const CUDA_OVERHEAD_BYTES = 512 * MIB;

/** Compiles a program, and tells what a call of it needs besides its arguments. */
type Measure = (text: string) => Promise<number>;

/** The state, and the most that any of a run's programs needs besides. */
async function neededBytes(spec: ModelSpec, method: Method, measure: Measure): Promise<number> {
  const { state, programs } = programsOf(spec, method);
  const working = await Promise.all(
    TRAINING_PROGRAMS.map((name) => measure((programs[name] as () => Program)().text)),
  );
  return 4 * totalSize(state) + Math.max(...working) + SLACK_BYTES;
}

/** What a run may reserve of a device's free memory. */
export const reservableBytes = (freeBytes: number | null): number =>
  (freeBytes ?? Infinity) - CUDA_OVERHEAD_BYTES;

/**
 * Each size costs a compilation, so the next is found by a straight line through the needs at the last two, starting
 * from `fixedBytes` at none. A size that is too large rules out all above it.
 */
export async function fitMicroBatch(
  { sequences, first, fixedBytes }: { sequences: number; first: number; fixedBytes: number },
  { freeBytes, microBatch: { least, most } }: MemoryBudget,
  needAt: (microBatch: number) => Promise<number>,
): Promise<Reservation> {
  const room = reservableBytes(freeBytes);
  let [size, ceiling] = [Math.max(least, Math.min(first, most)), most];
  let fitting: Reservation | undefined;
  let before = { size: 0, bytes: fixedBytes };
  for (;;) {
    const bytes = await needAt(size);
    if (bytes <= room) fitting = { microBatch: size, bytes };
    else if (size > least) ceiling = size - 1;
    else {
      throw refusal(
        'model-too-large',
        `The run does not fit into the GPU's free memory: with a micro-batch of ${plural(size, 'sequence')} it needs ${formatBytes(bytes + CUDA_OVERHEAD_BYTES)}, and ${formatBytes(freeBytes ?? 0)} are free.`,
        least > 1
          ? 'It keeps the micro-batch that it began with. Resume it once that much is free.'
          : 'Resume it once that much is free, or start anew with a lower {setting:nEmbd}, {setting:nLayer} or {setting:blockSize}.',
      );
    }
    const perSequence = Math.max(1, (bytes - before.bytes) / (size - before.size));
    const expected = size + (room - bytes) / perSequence;
    // A whole batch lies off the line, since it keeps no sums of gradients.
    if (size < sequences) before = { size, bytes };
    size = Math.max(least, balancedMicroBatch(sequences, Math.min(ceiling, expected)));
    if (fitting && size <= fitting.microBatch) return fitting;
  }
}

/** The largest micro-batch that fits and, if there is room besides, a copy of the state for checkpoints to be read from. */
export async function planMemory(
  spec: ModelSpec,
  method: Method,
  budget: MemoryBudget,
  measure: Measure,
): Promise<Reservation & { hasRoomForCopy: boolean }> {
  const { shape } = spec;
  const needAt = (microBatch: number) =>
    neededBytes({ ...spec, shape: { ...shape, layout: { ...shape.layout, microBatch } } }, method, measure);
  const start = { sequences: shape.sequences, first: shape.layout.microBatch, fixedBytes: stateBytes(spec) };
  const { microBatch, bytes } = await fitMicroBatch(start, budget, needAt);
  const withCopy = bytes + (await measure(copyProgram(modelState(spec)).text));
  const hasRoomForCopy = withCopy <= reservableBytes(budget.freeBytes);
  return { microBatch, bytes: hasRoomForCopy ? withCopy : bytes, hasRoomForCopy };
}
