/** The content of a `tokenizer.json`, checked. What is not valid is a RangeError. */
import { z } from 'zod';
import type { AddedToken } from './added-tokens.ts';
import type { Merge } from './merges.ts';
import { stepSchema } from './steps.ts';

export const tokenId = z.int().nonnegative().max(10_000_000);
// Checked entry by entry later: as a record, zod would drop a token spelled "__proto__".
export const anyObject = z.custom<Record<string, unknown>>(
  (value) => typeof value === 'object' && value !== null,
);

const flag = z.boolean().nullish();
export const tokenSchema = z.object({
  content: z.string().min(1),
  ...{ single_word: flag, lstrip: flag, rstrip: flag, normalized: flag, special: flag },
});
export type StatedToken = z.infer<typeof tokenSchema>;

const MODEL_TYPES = ['BPE', 'Unigram', 'WordPiece', 'WordLevel'] as const;
const modelSchema = z.object({
  type: z.enum(MODEL_TYPES).optional(),
  vocab: anyObject,
  merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()])])).optional(),
  ...{ ignore_merges: flag, byte_fallback: flag, fuse_unk: flag },
  unk_token: z.string().nullish(),
  unk_id: tokenId.nullish(),
  continuing_subword_prefix: z.string().nullish(),
  end_of_word_suffix: z.string().nullish(),
  max_input_chars_per_word: z.int().optional(),
});
const fileSchema = z.object({
  added_tokens: z.array(tokenSchema.extend({ id: tokenId })).default([]),
  normalizer: stepSchema.nullish(),
  pre_tokenizer: stepSchema.nullish(),
  post_processor: stepSchema.nullish().catch(null),
  decoder: stepSchema.nullish().catch(null),
  model: modelSchema,
});

export interface Model extends Omit<z.infer<typeof modelSchema>, 'vocab'> {
  type: (typeof MODEL_TYPES)[number];
  /** The vocabulary in the order of its ids. */
  symbols: string[];
  merges: Merge[];
  /** Unigram's. */
  scores: number[];
}
export type TokenizerJson = Omit<z.infer<typeof fileSchema>, 'model' | 'added_tokens'> & {
  model: Model;
  added_tokens: AddedToken[];
};

function checkedId(symbol: string, id: unknown): number {
  if (Number.isInteger(id) && (id as number) >= 0 && (id as number) <= (tokenId.maxValue as number))
    return id as number;
  throw new RangeError(`the id of ${JSON.stringify(symbol)} is not valid`);
}

export const addedToken = (id: unknown, token: StatedToken): AddedToken => ({
  id: checkedId(token.content, id),
  content: token.content,
  single_word: token.single_word ?? false,
  lstrip: token.lstrip ?? false,
  rstrip: token.rstrip ?? false,
  normalized: token.normalized ?? !token.special,
  special: token.special ?? false,
});

function parseModel({ vocab, ...model }: z.infer<typeof modelSchema>): Model {
  // Early files name no type.
  const byVocabulary = model.continuing_subword_prefix == null ? 'WordLevel' : 'WordPiece';
  const type = model.type ?? (Array.isArray(vocab) ? 'Unigram' : model.merges ? 'BPE' : byVocabulary);
  if (type === 'BPE' && !model.merges) throw new RangeError('its BPE model has no merges');
  const merges = (model.merges ?? []).map(
    (pair) => (typeof pair === 'string' ? pair.split(' ') : pair) as Merge,
  );
  if (type === 'Unigram') {
    const pieces = z
      .array(z.tuple([z.string(), z.number()]))
      .min(1)
      .safeParse(vocab).data;
    if (!pieces || (model.unk_id ?? 0) >= pieces.length)
      throw new RangeError('its Unigram vocabulary is not valid');
    return {
      ...model,
      type,
      merges,
      symbols: pieces.map(([piece]) => piece),
      scores: pieces.map(([, score]) => score),
    };
  }
  const sparse: string[] = [];
  for (const [symbol, id] of Object.entries(vocab)) sparse[checkedId(symbol, id)] = symbol;
  return {
    ...model,
    type,
    merges,
    symbols: Array.from(sparse, (symbol: string | undefined) => symbol ?? ''),
    scores: [],
  };
}

export function parseTokenizerJson(json: unknown): TokenizerJson {
  const { data, error } = fileSchema.safeParse(json);
  if (error) {
    const where = error.issues[0].path.slice(0, 2).join('.');
    if (where === 'model.type') throw new RangeError(`its model is none of ${MODEL_TYPES.join(', ')}`);
    throw new RangeError(`its ${where || 'content'} is missing or not valid`);
  }
  const added = data.added_tokens.map((token) => addedToken(token.id, token));
  return { ...data, added_tokens: added, model: parseModel(data.model) };
}
