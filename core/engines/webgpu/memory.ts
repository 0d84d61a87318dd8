/**
 * Chooses a run's micro-batch. WebGPU does not tell how much memory is free, and on Metal and Direct3D an allocation
 * that is too large succeeds and is paged. So a run takes no more than keeps a GPU busy.
 */
import { AnnealError, refusal } from '../../system/errors.ts';
import { formatBytes, plural } from '../../system/units.ts';
import type { MemoryBudget, ModelSpec, Reservation } from '../interface/engine.ts';
import { balancedMicroBatch } from '../interface/layout.ts';
import type { PlannedBuffer } from './compiler/graph.ts';
import { buffersOf, bytesOf } from './compiler/plan.ts';
import type { Target } from './compiler/target.ts';
import { Programs } from './programs.ts';

const ENOUGH = { tokens: 16_384, activationBytes: 2 ** 31 };

/** `allocate` fails as the device does if it cannot have the buffers, and frees them again. */
export async function fitMicroBatch(
  spec: ModelSpec,
  target: Target,
  { freeBytes, microBatch: { least, most } }: MemoryBudget,
  allocate: (buffers: Set<PlannedBuffer>) => Promise<void>,
): Promise<Reservation> {
  const { shape } = spec;
  const upTo = (limit: number) => Math.max(least, balancedMicroBatch(shape.sequences, Math.min(most, limit)));

  /** The bytes that it takes, or a smaller size to try. */
  async function tryWith(microBatch: number): Promise<{ bytes: number } | { smaller: number }> {
    const programs = new Programs(
      { ...spec, shape: { ...shape, layout: { ...shape.layout, microBatch } } },
      target,
    );
    const buffers = buffersOf(programs.ofRun().flatMap(({ dispatches }) => dispatches));
    const [bytes, activations] = [bytesOf(buffers), bytesOf(programs.pool)];
    const room = Math.min(ENOUGH.activationBytes, (freeBytes ?? Infinity) - (bytes - activations));
    if (activations > room && microBatch > least) return { smaller: (microBatch * room) / activations };
    if (freeBytes !== null && bytes > freeBytes)
      throw refusal(
        'model-too-large',
        `The run does not fit into the GPU's free memory: with a micro-batch of ${plural(microBatch, 'sequence')} it needs ${formatBytes(bytes)}, and ${formatBytes(freeBytes)} are free.`,
        'Resume it once that much is free, or start anew with a lower {setting:nEmbd}, {setting:nLayer} or {setting:blockSize}.',
      );
    await allocate(buffers);
    return { bytes };
  }

  for (let microBatch = upTo(ENOUGH.tokens / shape.length); ;) {
    const outcome = await tryWith(microBatch).catch((error: unknown) => {
      const isSize =
        error instanceof AnnealError && ['model-too-large', 'out-of-memory'].includes(error.code);
      if (isSize && microBatch > least) return { smaller: microBatch / 2 };
      throw error;
    });
    if ('bytes' in outcome) return { microBatch, bytes: outcome.bytes };
    microBatch = upTo(Math.min(microBatch - 1, outcome.smaller));
  }
}
