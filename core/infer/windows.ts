/** Windows in which only some tokens count in the loss, and how long a window is unless the user says. */
import type { TokenArray } from '../data/token-files.ts';
import { IGNORED, type Batch, type BatchShape } from '../engines/interface/engine.ts';
import type { ModelConfig } from '../models/registry.ts';
import { formatInteger } from '../system/units.ts';

/** Of a model that is opened for inference. */
export const TOKENS_PER_BATCH = 4096;

/** Up to a context's worth of tokens, and the one that follows. */
export interface CountedWindow {
  tokens: TokenArray;
  /** 1 for each token that counts as a target. Null where all do. */
  counts: Uint8Array | null;
}

/** What is left over, of a short window or of the batch, does not count. */
export function packCounted(
  windows: CountedWindow[],
  { sequences, length }: Pick<BatchShape, 'sequences' | 'length'>,
): Batch {
  const size = sequences * length;
  const batch = { tokens: new Int32Array(size), targets: new Int32Array(size).fill(IGNORED) };
  windows.forEach(({ tokens, counts }, index) => {
    batch.tokens.set(tokens.subarray(0, length), index * length);
    batch.targets.set(tokens.subarray(1), index * length);
    for (let at = 1; counts && at < counts.length; at++)
      if (!counts[at]) batch.targets[index * length + at - 1] = IGNORED;
  });
  return batch;
}

const LONGEST_WHOLE_CONTEXT = 2048;
const SHORTER_CONTEXT = 1024;

/** Rotary positions let a model claim a context of 131,072, at which one window would not fit in memory. */
export const defaultContext = ({ architecture, blockSize }: ModelConfig): number =>
  architecture === 'gpt2' || blockSize <= LONGEST_WHOLE_CONTEXT ? blockSize : SHORTER_CONTEXT;

export function defaultContextNotes(config: ModelConfig): string[] {
  if (defaultContext(config) === config.blockSize) return [];
  return [
    `The model's context is ${formatInteger(config.blockSize)} tokens, and windows of ${formatInteger(SHORTER_CONTEXT)} are used. {setting:blockSize} sets another length.`,
  ];
}
