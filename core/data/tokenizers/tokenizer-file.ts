/** Reads a tokenizer as Hugging Face saves it: byte-level BPE as GPT-2 has it, or Anneal's character tokenizer. */
import path from 'node:path';
import { z } from 'zod';
import { readJson } from '../../formats/json-file.ts';
import { refusal } from '../../system/errors.ts';
import { readTextIfPresent } from '../../system/files.ts';
import { BpeTokenizer, BYTE_LEVEL } from './bpe.ts';
import { BYTE_SYMBOLS } from './byte-level.ts';
import { CharTokenizer } from './char.ts';
import { countCharacters } from './characters.ts';
import { tokenizerJson, type Tokenizer } from './tokenizer.ts';

export const TOKENIZER_FILE = 'tokenizer.json';
export const TOKENIZER_CONFIG = 'tokenizer_config.json';
// The older form of a tokenizer.
const [VOCABULARY, MERGES, ADDED] = ['vocab.json', 'merges.txt', 'added_tokens.json'];
export const TOKENIZER_FILES = [TOKENIZER_FILE, TOKENIZER_CONFIG, VOCABULARY, MERGES, ADDED];
export const END_OF_TEXT = '<|endoftext|>';

const MOST_SPECIAL_TOKENS = 16;

const tokenId = z.int().nonnegative().max(10_000_000);
const stage = z
  .object({ type: z.string(), add_prefix_space: z.boolean().optional(), use_regex: z.boolean().optional() })
  .nullish();

// Checked entry by entry later: as a record, zod would drop a token spelled "__proto__".
const vocabSchema = z.custom<Record<string, unknown>>((value) => typeof value === 'object' && value !== null);

const specialToken = z.union([
  z.string(),
  z.object({ content: z.string() }).transform(({ content }) => content),
]);
const configSchema = z.object({
  add_prefix_space: z.boolean().nullish(),
  added_tokens_decoder: z
    .record(z.string(), z.object({ content: z.string(), special: z.boolean().optional() }))
    .nullish(),
  bos_token: specialToken.nullish(),
  eos_token: specialToken.nullish(),
  unk_token: specialToken.nullish(),
  pad_token: specialToken.nullish(),
});

const fileSchema = z.object({
  added_tokens: z.array(z.object({ id: tokenId, content: z.string().min(1) })).default([]),
  normalizer: stage,
  pre_tokenizer: stage,
  model: z.object({
    type: z.literal('BPE').optional(),
    vocab: vocabSchema,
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

/** What `tokenizer.json` would hold, from `vocab.json` and `merges.txt`. Null without both. */
function fromOlderFiles(folder: string): object | null {
  const vocab = readJson(path.join(folder, VOCABULARY), vocabSchema);
  const lines = readTextIfPresent(path.join(folder, MERGES))
    ?.replace(/^\uFEFF/, '')
    .split(/\r\n?|\n/);
  if (!vocab || !lines) return null;
  const merges = lines.flatMap((line, index) => {
    if (line.trim() === '' || (index === 0 && line.startsWith('#version'))) return [];
    const pair = line.split(/[ \t]+/).filter(Boolean);
    if (pair.length !== 2) throw new RangeError(`line ${index + 1} of ${MERGES} is not a pair of tokens`);
    return [pair as [string, string]];
  });

  // All tokens but the bytes and a few special ones come from a merge each.
  const merged = Object.keys(vocab).length - BYTE_SYMBOLS.length;
  if (2 * merges.length + MOST_SPECIAL_TOKENS < merged)
    throw new RangeError(`${MERGES} is cut off: it has ${merges.length} merges for ${merged} tokens`);

  const config = readJson(path.join(folder, TOKENIZER_CONFIG), configSchema) ?? {};
  const specials = [END_OF_TEXT, config.bos_token, config.eos_token, config.unk_token, config.pad_token];
  const listed = Object.entries(config.added_tokens_decoder ?? {});
  const ids = new Map<string, unknown>([
    ...specials.flatMap((token) =>
      token && Object.hasOwn(vocab, token) ? [[token, vocab[token]] as const] : [],
    ),
    ...Object.entries(readJson(path.join(folder, ADDED), vocabSchema) ?? {}),
    ...listed.map(([id, { content }]) => [content, Number(id)] as const),
  ]);
  const added = [...ids].map(([content, id]) => {
    const special =
      specials.includes(content) || listed.some(([, each]) => each.content === content && each.special);
    return { id, content, single_word: false, lstrip: false, rstrip: false, normalized: !special, special };
  });
  const preTokenizer = { ...BYTE_LEVEL, add_prefix_space: config.add_prefix_space ?? false };
  return tokenizerJson({ vocab, merges, added, preTokenizer, decoder: BYTE_LEVEL });
}

export function readTokenizer(folder: string): Tokenizer {
  try {
    const json = readJson(path.join(folder, TOKENIZER_FILE), z.unknown()) ?? fromOlderFiles(folder);
    if (json !== null) return tokenizerFromJson(json);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw refusal(
      'unsupported-tokenizer',
      `The tokenizer in ${folder} cannot be used: ${error.message}.`,
      "Anneal reads GPT-2's byte-level BPE, and its own character tokenizer.",
    );
  }
  throw refusal(
    'no-tokenizer',
    `${folder} has no ${TOKENIZER_FILE}, and no ${VOCABULARY} with ${MERGES}.`,
    'Save the tokenizer into the same folder as the model.',
  );
}
