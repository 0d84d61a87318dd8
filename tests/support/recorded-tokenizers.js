/** Builds the tokenizers of `tokenizers-recorded.json`, which lists each part once. */
import { tokenizerFromJson } from '../../core/data/tokenizers/tokenizer-file.ts';

export function recordedTokenizer({ models, normalizers, preTokenizers }, { parts, added, decoder }) {
  return tokenizerFromJson({
    model: models[parts[0]],
    normalizer: { type: 'Sequence', normalizers: normalizers[parts[1]] },
    pre_tokenizer: { type: 'Sequence', pretokenizers: preTokenizers[parts[2]] },
    added_tokens: added ? [added] : [],
    decoder,
  });
}
