/** Builds the tokenizers that `record_tokenizers.py` records. It lists each part once. */
import type { Tokenizer } from '../../core/data/tokenizers/tokenizer.ts';
import { tokenizerFromJson } from '../../core/data/tokenizers/tokenizer-file.ts';

interface Case {
  parts: [model: string, normalizer: number, preTokenizer: number];
  added?: object;
  decoder?: object;
}

export interface Recorded {
  models: Record<string, object>;
  normalizers: object[][];
  preTokenizers: object[][];
  cases: (Case & { text: string; ids: number[] })[];
}

export function recordedTokenizer(
  { models, normalizers, preTokenizers }: Recorded,
  { parts, added, decoder }: Case,
): Tokenizer {
  return tokenizerFromJson({
    model: models[parts[0]],
    normalizer: { type: 'Sequence', normalizers: normalizers[parts[1]] },
    pre_tokenizer: { type: 'Sequence', pretokenizers: preTokenizers[parts[2]] },
    added_tokens: added ? [added] : [],
    decoder,
  });
}
