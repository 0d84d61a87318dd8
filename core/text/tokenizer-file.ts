/** Reads Hugging Face's `tokenizer.json`: byte-level BPE as GPT-2 has it, or Anneal's character tokenizer. */
import { z } from 'zod';
import { readJson } from '../formats/json-file.ts';
import { refusal } from '../system/errors.ts';
import { BpeTokenizer } from './bpe-tokenizer.ts';
import { CharTokenizer } from './char-tokenizer.ts';
import { countCharacters } from './characters.ts';
import type { Tokenizer } from './tokenizer.ts';

export const TOKENIZER_FILE = 'tokenizer.json';

const tokenId = z.int().nonnegative().max(10_000_000);
const stage = z
  .object({ type: z.string(), add_prefix_space: z.boolean().optional(), use_regex: z.boolean().optional() })
  .nullish();

const fileSchema = z.object({
  added_tokens: z.array(z.object({ id: tokenId, content: z.string().min(1) })).default([]),
  normalizer: stage,
  pre_tokenizer: stage,
  model: z.object({
    type: z.literal('BPE').optional(),
    // Checked entry by entry below: as a record, zod would drop a token spelled "__proto__".
    vocab: z.custom<Record<string, unknown>>((value) => typeof value === 'object' && value !== null),
    merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()])])),
    ignore_merges: z.literal(false).optional(),
  }),
});

export function tokenizerFromJson(json: unknown): Tokenizer {
  const parsed = fileSchema.safeParse(json);
  if (!parsed.success) throw new RangeError('it is not a BPE tokenizer');
  const { added_tokens: added, normalizer, pre_tokenizer: cutter, model } = parsed.data;
  if (normalizer) throw new RangeError(`it has a ${normalizer.type} normalizer`);
  const sparse: string[] = [];
  for (const [symbol, id] of Object.entries(model.vocab)) {
    if (!tokenId.safeParse(id).success)
      throw new RangeError(`the id of ${JSON.stringify(symbol)} is not valid`);
    sparse[id as number] = symbol;
  }
  const symbols = Array.from(sparse, (symbol: string | undefined) => symbol ?? '');
  if (!cutter && model.merges.length === 0 && symbols.every((symbol) => countCharacters(symbol) === 1)) {
    return new CharTokenizer(symbols);
  }
  if (cutter?.type !== 'ByteLevel' || cutter.add_prefix_space || cutter.use_regex === false) {
    throw new RangeError("it does not cut text into words as GPT-2's does");
  }
  const merges = model.merges.map(
    (merge) => (typeof merge === 'string' ? merge.split(' ') : merge) as [string, string],
  );
  return new BpeTokenizer({ symbols, merges, added, original: json as object });
}

export function readTokenizer(file: string): Tokenizer {
  const json = readJson(file, z.unknown());
  if (json === null) {
    throw refusal(
      'no-tokenizer',
      `${file} is missing.`,
      'Save the tokenizer into the same folder as the model.',
    );
  }
  try {
    return tokenizerFromJson(json);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw refusal(
      'unsupported-tokenizer',
      `${file} cannot be used: ${error.message}.`,
      "Anneal reads GPT-2's byte-level BPE, and its own character tokenizer.",
    );
  }
}
