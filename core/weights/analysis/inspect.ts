/** What a model's files hold. */
import { setImmediate as breathe } from 'node:timers/promises';
import { countOf } from '../../formats/tensors/safetensors.ts';
import type { CallContext } from '../../rpc/protocol.ts';
import { AnnealError, cancellation } from '../../system/errors.ts';
import { floatTensors, totalCount, type WeightSource } from '../model/source.ts';
import { checkpointOf } from '../model/text-windows.ts';
import { tensorStatistics, type TensorStatistics } from './statistics.ts';

export interface TensorRow {
  name: string;
  dtype: string;
  shape: number[];
  count: number;
  bytes: number;
  file: string;
}

export interface Inventory {
  path: string;
  kind: WeightSource['kind'];
  files: string[];
  /** The values of its float tensors. */
  weights: number;
  bytes: number;
  /** Whether Anneal can run it. */
  gpt: boolean;
  tensors: TensorRow[];
  notes: string[];
}

function isGpt(source: WeightSource): boolean {
  try {
    return Boolean(checkpointOf(source));
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}

export function inventory(source: WeightSource): Inventory {
  const { path, kind, files, tensors, notes } = source;
  return {
    path,
    kind,
    files,
    weights: totalCount(floatTensors(source)),
    bytes: tensors.reduce((sum, { bytes }) => sum + bytes, 0),
    gpt: isGpt(source),
    tensors: tensors.map(({ name, dtype, shape, bytes, file }) => ({
      name,
      dtype,
      shape,
      count: countOf({ shape }),
      bytes,
      file,
    })),
    notes,
  };
}

const PAGE_MS = 200;

/** Sends each tensor's statistics, in order and in pages. */
export async function streamStatistics(
  { tensors }: WeightSource,
  { signal, emit }: CallContext<TensorStatistics[]>,
) {
  let page: TensorStatistics[] = [];
  let sentAt = performance.now();
  for (const tensor of tensors) {
    page.push(tensorStatistics(tensor));
    if (performance.now() - sentAt < PAGE_MS) continue;
    emit(page);
    [page, sentAt] = [[], performance.now()];
    await breathe();
    if (signal.aborted) throw cancellation();
  }
  emit(page);
}
