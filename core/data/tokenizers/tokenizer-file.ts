/** Reads a tokenizer from the files that Hugging Face saves: a byte-level BPE, or a token per character. */
import path from 'node:path';
import { z } from 'zod';
import { readJson } from '../../formats/json-file.ts';
import { refusal } from '../../system/errors.ts';
import { readTextIfPresent } from '../../system/files.ts';
import type { AddedToken } from './added-tokens.ts';
import { BpeTokenizer, BYTE_LEVEL } from './bpe.ts';
import { BYTE_SYMBOLS } from './byte-level.ts';
import { CharTokenizer, countCharacters } from './char.ts';
import { preprocessingOf, stepSchema } from './preprocessing.ts';
import { tokenizerJson, type Tokenizer } from './tokenizer.ts';

export const TOKENIZER_FILE = 'tokenizer.json';
export const TOKENIZER_CONFIG = 'tokenizer_config.json';
// The older form of a tokenizer.
const [VOCABULARY, MERGES] = ['vocab.json', 'merges.txt'];
const [ADDED, SPECIAL] = ['added_tokens.json', 'special_tokens_map.json'];
export const TOKENIZER_FILES = [TOKENIZER_FILE, TOKENIZER_CONFIG, VOCABULARY, MERGES, ADDED, SPECIAL];
export const END_OF_TEXT = '<|endoftext|>';

const MAX_SPECIAL_TOKENS = 16;

const tokenId = z.int().nonnegative().max(10_000_000);
// Checked entry by entry later: as a record, zod would drop a token spelled "__proto__".
const anyObject = z.custom<Record<string, unknown>>((value) => typeof value === 'object' && value !== null);

const flag = z.boolean().nullish();
const tokenSchema = z.object({
  content: z.string().min(1),
  ...{ single_word: flag, lstrip: flag, rstrip: flag, normalized: flag, special: flag },
});
type StatedToken = z.infer<typeof tokenSchema>;
const namedTokenSchema = z.preprocess(
  (value) => (typeof value === 'string' ? { content: value } : value),
  tokenSchema,
);

const configSchema = z.looseObject({
  tokenizer_class: z.string().nullish(),
  add_prefix_space: flag,
  added_tokens_decoder: z.record(z.string(), tokenSchema).nullish(),
});
type TokenizerConfig = z.infer<typeof configSchema>;

const fileSchema = z.object({
  added_tokens: z.array(tokenSchema.extend({ id: tokenId })).default([]),
  normalizer: stepSchema.nullish(),
  pre_tokenizer: stepSchema.nullish(),
  model: z.object({
    type: z.literal('BPE').optional(),
    vocab: anyObject,
    merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()])])),
    ignore_merges: flag,
    continuing_subword_prefix: z.string().nullish(),
    end_of_word_suffix: z.string().nullish(),
  }),
});
type TokenizerFile = z.infer<typeof fileSchema>;

function parseFile(json: unknown): TokenizerFile {
  const file = fileSchema.safeParse(json).data;
  if (!file) throw new RangeError('it is not a BPE tokenizer');
  return file;
}

function checkedId(symbol: string, id: unknown): number {
  if (tokenId.safeParse(id).success) return id as number;
  throw new RangeError(`the id of ${JSON.stringify(symbol)} is not valid`);
}

const addedToken = (id: unknown, token: StatedToken): AddedToken => ({
  id: checkedId(token.content, id),
  content: token.content,
  single_word: token.single_word ?? false,
  lstrip: token.lstrip ?? false,
  rstrip: token.rstrip ?? false,
  normalized: token.normalized ?? !token.special,
  special: token.special ?? false,
});

/** From the content of a `tokenizer.json`. What cannot be used is a RangeError. */
export function tokenizerFromJson(json: unknown, file = parseFile(json)): Tokenizer {
  const { normalizer, pre_tokenizer: preTokenizer, model } = file;
  for (const key of ['continuing_subword_prefix', 'end_of_word_suffix'] as const)
    if (model[key]) throw new RangeError(`it sets ${key}`);
  const added = file.added_tokens.map((token) => addedToken(token.id, token));
  const sparse: string[] = [];
  for (const [symbol, id] of Object.entries(model.vocab)) sparse[checkedId(symbol, id)] = symbol;
  const isCharacterModel = !preTokenizer && !normalizer && model.merges.length === 0;
  if (isCharacterModel) for (const { id, content } of added) sparse[id] = content;
  const symbols = Array.from(sparse, (symbol: string | undefined) => symbol ?? '');
  const isCharacter = (symbol: string, id: number) =>
    countCharacters(symbol) === 1 || added.some((token) => token.id === id);
  if (isCharacterModel && symbols.every(isCharacter)) return new CharTokenizer(symbols, added);
  return new BpeTokenizer({
    symbols,
    merges: model.merges.map(
      (pair) => (typeof pair === 'string' ? pair.split(' ') : pair) as [string, string],
    ),
    ignoreMerges: model.ignore_merges ?? false,
    added,
    preprocessing: preprocessingOf(normalizer, preTokenizer),
    original: json as object,
  });
}

/** What `tokenizer.json` would hold, from `vocab.json` and `merges.txt`. Null without both. */
function fromOlderFiles(folder: string): object | null {
  const vocab = readJson(path.join(folder, VOCABULARY), anyObject);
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
  if (2 * merges.length + MAX_SPECIAL_TOKENS < merged)
    throw new RangeError(`${MERGES} is cut off: it has ${merges.length} merges for ${merged} tokens`);
  return tokenizerJson({ vocab, merges, preTokenizer: BYTE_LEVEL, decoder: BYTE_LEVEL });
}

/** The tokens that a configuration names, as `eos_token` or in `additional_special_tokens`, for example. */
function specialTokensIn(config: Record<string, unknown>): StatedToken[] {
  const keys = new Set(['bos_token', 'eos_token', 'unk_token', 'pad_token', ...Object.keys(config)]);
  return [...keys]
    .flatMap(
      (key) =>
        (key.endsWith('_special_tokens')
          ? Object.values(Object(config[key]) as object)
          : [key.endsWith('_token') && config[key]]) as unknown[],
    )
    .flatMap((value) => namedTokenSchema.safeParse(value).data ?? [])
    .map((token) => ({ ...token, special: true }));
}

/** Added tokens may be listed in four files. Later ones here overrule earlier ones, as they do in transformers. */
function allAddedTokens(
  folder: string,
  file: TokenizerFile,
  config: TokenizerConfig,
  defaults: StatedToken[],
) {
  const { added_tokens_decoder: decoder } = config;
  const readBeside = (name: string) => readJson(path.join(folder, name), anyObject) ?? {};
  const specials = [...defaults, ...specialTokensIn({ ...config, ...(!decoder && readBeside(SPECIAL)) })];
  const { vocab } = file.model;
  const tokens = [
    ...specials.flatMap((each) =>
      Object.hasOwn(vocab, each.content) ? addedToken(vocab[each.content], each) : [],
    ),
    ...Object.entries(readBeside(ADDED)).map(([content, id]) =>
      addedToken(id, { content, special: specials.some((each) => each.content === content) }),
    ),
    ...file.added_tokens.map((token) => addedToken(token.id, token)),
    ...Object.entries(decoder ?? {}).map(([id, token]) => addedToken(Number(id), token)),
  ];
  return new Map(tokens.map((token) => [token.content, token]));
}

/** Its `toJson` holds what the other files add, so that one `tokenizer.json` gives the same ids as the whole folder. */
function readFolder(folder: string): Tokenizer | null {
  const saved = readJson(path.join(folder, TOKENIZER_FILE), anyObject);
  const json = saved ?? fromOlderFiles(folder);
  if (!json) return null;
  const file = parseFile(json);
  const config = readJson(path.join(folder, TOKENIZER_CONFIG), configSchema) ?? {};
  const tokens = allAddedTokens(folder, file, config, saved ? [] : [{ content: END_OF_TEXT, special: true }]);
  // Stored runs know their tokenizer by the hash of this content, so what changes no id stays as it was: the order
  // of the file's own tokens, and `normalized` on a token that can overlap no other.
  if (!saved && tokens.size === 1) for (const token of tokens.values()) token.normalized = !token.special;
  const order = new Set([...file.added_tokens.map(({ content }) => content), ...tokens.keys()]);
  const changes: Partial<TokenizerFile> = {};
  if (order.size > 0) changes.added_tokens = [...order].map((content) => tokens.get(content) as AddedToken);
  const { add_prefix_space, tokenizer_class: className } = config;
  const configDecides = !saved || !className || className.startsWith('GPT2');
  if (configDecides && add_prefix_space != null && file.pre_tokenizer?.type === 'ByteLevel')
    changes.pre_tokenizer = { ...file.pre_tokenizer, add_prefix_space };
  return tokenizerFromJson({ ...json, ...changes }, { ...file, ...changes });
}

export function readTokenizer(folder: string): Tokenizer {
  try {
    const tokenizer = readFolder(folder);
    if (tokenizer) return tokenizer;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw refusal(
      'unsupported-tokenizer',
      `The tokenizer in ${folder} cannot be used: ${error.message}.`,
      "Anneal reads byte-level BPE tokenizers such as GPT-2's, and its own character tokenizer.",
    );
  }
  throw refusal(
    'no-tokenizer',
    `${folder} has no ${TOKENIZER_FILE}, and no ${VOCABULARY} with ${MERGES}.`,
    'Save the tokenizer into the same folder as the model.',
  );
}
