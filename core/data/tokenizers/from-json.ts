/** Builds a tokenizer from the content of a `tokenizer.json`, and carries one to a thread or a server as JSON. */
import { SequenceDecoder } from '@huggingface/tokenizers';
import { BYTE_SYMBOLS, symbolBytes } from './byte-level.ts';
import { CharTokenizer, countCharacters } from './char.ts';
import { normalizerOf } from './normalizers.ts';
import { byteLevelWords, inSequence, preTokenizerFor } from './pre-tokenizers.ts';
import { rolesOf, rolesSchema } from './roles.ts';
import { flatten } from './steps.ts';
import { SubwordTokenizer, type Pipeline } from './subword.ts';
import type { Roles, Tokenizer } from './tokenizer.ts';
import { parseTokenizerJson, type TokenizerJson } from './tokenizer-json.ts';
import { byteBpe, cutsBeforeSpaces, wordModelOf } from './word-models.ts';

const spellByteLevel: Pipeline['spell'] = (symbol, isAdded) =>
  isAdded ? Buffer.from(symbol) : symbolBytes(symbol);

/** A token is decoded as it is in the middle of a text, so with the space before its word. */
function spellerOf({ decoder }: TokenizerJson): Pipeline['spell'] {
  const decoders = flatten(decoder, 'decoders');
  const has = (type: string) => decoders.some((step) => step.type === type);
  if (has('ByteLevel')) return spellByteLevel;
  const library = new SequenceDecoder({ type: 'Sequence', decoders: decoders as never }) as (
    tokens: string[],
  ) => string;
  return (symbol) => {
    const byte = has('ByteFallback') && /^<0x([0-9A-F]{2})>$/.exec(symbol);
    if (byte) return Buffer.from(byte[1], 'hex');
    if (!decoder) return Buffer.from(` ${symbol}`);
    return Buffer.from(library(['a', symbol, ...(has('BPEDecoder') ? [''] : [])]).slice(1));
  };
}

function pipelineOf(file: TokenizerJson, json: object): Pipeline {
  const { model, added_tokens: added } = file;
  const steps = flatten(file.pre_tokenizer, 'pretokenizers');
  const shared = { symbols: model.symbols, added, normalize: normalizerOf(file.normalizer), json };
  const last = steps.at(-1);
  const isPlainBpe = model.type === 'BPE' && !model.continuing_subword_prefix && !model.end_of_word_suffix;
  const replacesBytes = (model.unk_token || model.byte_fallback) && !hasEveryByte(model.symbols);
  if (last?.type === 'ByteLevel' && isPlainBpe && !replacesBytes) {
    return {
      ...shared,
      split: inSequence([...steps.slice(0, -1).map(preTokenizerFor), byteLevelWords(last)]),
      splitsAsGpt2: steps.length === 1 && !last.add_prefix_space && last.use_regex !== false,
      encodeWord: byteBpe(model),
      spell: spellByteLevel,
    };
  }
  const split = inSequence([steps.map(preTokenizerFor), cutsBeforeSpaces(model) ?? []].flat());
  return { ...shared, split, splitsAsGpt2: false, encodeWord: wordModelOf(model), spell: spellerOf(file) };
}

export function hasEveryByte(symbols: string[]): boolean {
  const singles = new Set(symbols.filter((symbol) => symbol.length === 1));
  return BYTE_SYMBOLS.every((symbol) => singles.has(symbol));
}

/** Null if it is another kind of tokenizer. */
function alphabetOf({
  model,
  normalizer,
  pre_tokenizer,
  added_tokens: added,
}: TokenizerJson): string[] | null {
  if (model.type !== 'BPE' || pre_tokenizer || normalizer || model.merges.length > 0) return null;
  const sparse = [...model.symbols];
  for (const { id, content } of added) sparse[id] = content;
  const symbols = Array.from(sparse, (symbol: string | undefined) => symbol ?? '');
  const isCharacter = (symbol: string, id: number) =>
    countCharacters(symbol) === 1 || added.some((token) => token.id === id);
  return symbols.every(isCharacter) ? symbols : null;
}

/** `file` is `json`, parsed. */
export function buildTokenizer(json: object, file: TokenizerJson, roles: Roles): Tokenizer {
  const alphabet = alphabetOf(file);
  if (alphabet) return new CharTokenizer(alphabet, file.added_tokens, roles);
  try {
    return new SubwordTokenizer(pipelineOf(file, json), roles);
  } catch (cause) {
    if (cause instanceof RangeError) throw cause;
    const reason =
      cause instanceof SyntaxError ? 'it has a pattern that JavaScript cannot run' : (cause as Error).message;
    throw new RangeError(reason, { cause });
  }
}

/** All of a tokenizer as one JSON value, for `tokenizerFromJson`. */
export const wholeTokenizerJson = (tokenizer: Tokenizer): object => ({
  ...tokenizer.toJson(),
  roles: tokenizer.roles,
});

/** From the content of a `tokenizer.json`, or from `wholeTokenizerJson`. What cannot be used is a RangeError. */
export function tokenizerFromJson(value: unknown): Tokenizer {
  const { roles, ...json } = Object(value) as { roles?: unknown };
  const file = parseTokenizerJson(json);
  return buildTokenizer(json, file, rolesSchema.safeParse(roles).data ?? rolesOf(file));
}
