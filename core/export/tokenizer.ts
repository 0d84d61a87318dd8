/** The keys that describe a tokenizer to llama.cpp: its tokens, which of them begin and end a text, and its chat template. */
import { END_OF_TEXT, type Tokenizer } from '../data/tokenizers/tokenizer.ts';
import type { GgufKeys } from '../formats/tensors/gguf.ts';
import { TOKEN_TYPE, tokenizedDifferently, vocabularyOf, type Token } from './vocabulary.ts';

export interface ExportedTokenizer {
  keys: GgufKeys;
  /** Whether an end-of-text token follows the model's own tokens, since llama.cpp cannot do without one. */
  addsEndToken: boolean;
  notes: string[];
}

export const prefixed = (prefix: string, keys: GgufKeys): GgufKeys =>
  Object.fromEntries(Object.entries(keys).map(([key, value]) => [`${prefix}.${key}`, value]));

/** `vocabSize` is the model's, which may be padded beyond the tokenizer's. */
export function exportTokenizer(tokenizer: Tokenizer, vocabSize: number): ExportedTokenizer {
  const { endToken, stopTokens, beginToken, chatTemplate, named } = tokenizer.roles;
  const { keys, tokens: own, notes } = vocabularyOf(tokenizer);
  const tokens = Array.from({ length: vocabSize }, (_, id): Token =>
    own[id]?.text ? own[id] : { text: `[PAD${id}]`, type: TOKEN_TYPE.unused },
  );
  for (const { id, content, special } of tokenizer.added)
    tokens[id] = { text: content, type: special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined };
  const addsEndToken = endToken === null;
  if (addsEndToken) tokens.push({ text: END_OF_TEXT, type: TOKEN_TYPE.control });

  const ids = new Map(tokens.map(({ text }, id) => [text, id]));
  const repeated = tokens.find(({ text }, id) => ids.get(text) !== id);
  if (repeated) throw tokenizedDifferently(`has two tokens for ${JSON.stringify(repeated.text)}`);
  const end = endToken ?? vocabSize;
  const [, secondStop, thirdStop] = stopTokens as (number | undefined)[];
  const described = {
    ...keys,
    tokens: { strings: tokens.map(({ text }) => text) },
    token_type: { int32s: tokens.map(({ type }) => type) },
    scores: keys.model === 'llama' ? { float32s: tokens.map(({ score = 0 }) => score) } : undefined,
    // Where these two are not stated, llama.cpp takes ordinary tokens for them.
    bos_token_id: beginToken ?? ids.get(named.bos_token) ?? end,
    eos_token_id: end,
    eot_token_id: secondStop,
    eom_token_id: thirdStop,
    unknown_token_id: ids.get(named.unk_token),
    padding_token_id: ids.get(named.pad_token),
    add_bos_token: beginToken !== null,
    add_eos_token: false,
  };
  return {
    keys: { ...prefixed('tokenizer.ggml', described), 'tokenizer.chat_template': chatTemplate ?? undefined },
    addsEndToken,
    notes: [
      ...notes,
      ...(addsEndToken
        ? [
            `llama.cpp needs an end-of-text token, so the file has ${END_OF_TEXT} after the model's own tokens. It is never the likeliest.`,
          ]
        : []),
    ],
  };
}
