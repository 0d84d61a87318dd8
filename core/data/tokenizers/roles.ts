/** Finds which tokens begin and end a text, and the chat template, in the several files that may state them. */
import { z } from 'zod';
import { flatten } from './steps.ts';
import { END_OF_TEXT, type Roles } from './tokenizer.ts';
import { tokenId, tokenSchema, type TokenizerJson } from './tokenizer-json.ts';

export const rolesSchema: z.ZodType<Roles> = z.object({
  endToken: tokenId.nullable(),
  stopTokens: z.array(tokenId),
  beginToken: tokenId.nullable(),
  chatTemplate: z.string().nullable(),
  named: z.record(z.string(), z.string()),
});

export const namedTokenSchema = z.preprocess(
  (value) => (typeof value === 'string' ? { content: value } : value),
  tokenSchema,
);

/** For a `tokenizer.json` that comes alone. */
const USUAL_END_TOKENS = [END_OF_TEXT, '<|end_of_text|>', '</s>', '<eos>', '[EOS]'];

/** The tokens that the post-processor puts first and last. */
function surroundingTokens({ post_processor }: TokenizerJson): { first?: number; last?: number } {
  const pair = z.tuple([z.string(), tokenId]);
  const bert = z.object({ cls: pair, sep: pair });
  const template = z.object({
    single: z.array(z.object({ SpecialToken: z.object({ id: z.string() }).optional() })),
    special_tokens: z.record(z.string(), z.object({ ids: z.array(tokenId) })),
  });
  for (const step of flatten(post_processor, 'processors')) {
    const ends = bert.safeParse(step).data;
    if (ends) return { first: ends.cls[1], last: ends.sep[1] };
    const stated = template.safeParse(step).data;
    if (!stated) continue;
    const ids = stated.single.map(
      ({ SpecialToken: token }) => token && stated.special_tokens[token.id]?.ids[0],
    );
    return { first: ids[0], last: ids.at(-1) };
  }
  return {};
}

/** One template, or a list of them by name. */
function templateIn(stated: unknown): string | null {
  if (typeof stated === 'string') return stated || null;
  const all = z.array(z.object({ name: z.string(), template: z.string() })).safeParse(stated).data;
  return all?.find(({ name }) => name === 'default')?.template ?? null;
}

/**
 * `config` is `tokenizer_config.json` with what overrules it, and `stops` the `eos_token_id` of the model's configuration.
 * Ids beyond the vocabulary are ignored: transformers writes GPT-2's 50256 for any model that states none.
 */
export function rolesOf(
  file: TokenizerJson,
  config: Record<string, unknown> = {},
  stops: unknown = [],
): Roles {
  const added = new Map(file.added_tokens.map(({ content, id }) => [content, id]));
  const isToken = (id: unknown): id is number =>
    typeof id === 'number' && (id in file.model.symbols || file.added_tokens.some((each) => each.id === id));
  const named: Record<string, string> = {};
  for (const key of Object.keys(config).sort()) {
    const content = key.endsWith('_token') && namedTokenSchema.safeParse(config[key]).data?.content;
    if (content && added.has(content)) named[key] = content;
  }
  const { first, last } = surroundingTokens(file);
  const stated = [added.get(named.eos_token), stops].flat().filter(isToken);
  const endToken =
    [...stated, ...USUAL_END_TOKENS.map((each) => added.get(each)), last].find(isToken) ?? null;
  const beginToken =
    [first, config.add_bos_token === true && added.get(named.bos_token)].find(isToken) ?? null;
  for (const { id, content } of file.added_tokens) {
    if (id === beginToken) named.bos_token ??= content;
    if (id === endToken) named.eos_token ??= content;
    // As GPT-2's tokenizer has it.
    if (id === endToken && content === END_OF_TEXT && beginToken === null && !('bos_token' in config))
      named.bos_token = content;
  }
  return {
    endToken,
    stopTokens: endToken === null ? [] : [...new Set([endToken, ...stated])],
    beginToken,
    chatTemplate: templateIn(config.chat_template),
    named: Object.fromEntries(Object.entries(named).sort()),
  };
}
