/** Lists the tensors of a model, and streams their statistics. */
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { sum } from 'd3-array';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import {
  countOf,
  readHalves,
  readInteger,
  readValues,
  type StoredTensor,
} from '../../formats/tensors/safetensors.ts';
import type { CallContext } from '../../rpc/protocol.ts';
import { AnnealError, cancellation } from '../../system/errors.ts';
import { damageNotes } from '../model/damage.ts';
import { checkpointOf } from '../model/evaluate.ts';
import { maskNotes, withoutMasks } from '../model/masks.ts';
import { floatTensors, totalCount, type WeightSource } from '../model/source.ts';
import { tensorStatistics, type TensorStatistics } from './statistics.ts';
import { exactText } from './value-text.ts';

export type TensorRow = Omit<StoredTensor, 'position'> & { count: number };

export interface TensorList extends Pick<WeightSource, 'path' | 'kind' | 'files' | 'notes'> {
  /** The values of its float tensors, without attention masks. */
  weights: number;
  bytes: number;
  /** Whether Anneal can run it. */
  gpt: boolean;
  tensors: TensorRow[];
}

function isRunnable(source: WeightSource): boolean {
  try {
    return Boolean(checkpointOf(source));
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}

/** Without `checksums`, only headers are read. */
export function inventory(source: WeightSource, checksums = true): TensorList {
  const { origin: path, kind, files, tensors } = source;
  const notes = [
    ...source.notes,
    ...maskNotes(floatTensors(source)),
    ...(checksums ? damageNotes(source) : []),
  ];
  const rows = tensors.map(({ name, dtype, shape, bytes, file }) => {
    return { name, dtype, shape, count: countOf({ shape }), bytes, file };
  });
  const [weights, bytes] = [
    totalCount(withoutMasks(floatTensors(source))),
    sum(tensors, (tensor) => tensor.bytes),
  ];
  return { path, kind, files, weights, bytes, gpt: isRunnable(source), tensors: rows, notes };
}

/** `text` is exact, also for a 64-bit integer, which `value` may not be. */
export function valueAt(tensor: StoredTensor, place: number): { value: number; text: string; half: number } {
  const at = Math.min(place, countOf(tensor) - 1);
  const [[value], [half]] = [readValues(tensor, at, 1), readHalves(tensor, at, 1)];
  const isInteger = !dtypeOf(tensor).isFloat && tensor.dtype !== 'C64';
  const text = isInteger ? String(readInteger(tensor, at)) : exactText(value, tensor.dtype === 'F64');
  return { value, text, half };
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
    await yieldToEvents();
    if (signal.aborted) throw cancellation();
  }
  emit(page);
}
