/** The `model` of a `tokenizer.json`, which turns one word into tokens: BPE, Unigram, WordPiece or WordLevel. */
import { Unigram, WordPiece } from '@huggingface/tokenizers';
import { BYTE_SYMBOLS } from './byte-level.ts';
import { idLookup, merger } from './merges.ts';
import type { Model } from './tokenizer-json.ts';

export type WordModel = (word: string) => number[];
type Ids = Map<string, number>;

/** SentencePiece's tokens for the bytes of a text, if the vocabulary has them. */
function fallbackBytes(text: string, ids: Ids): number[] | undefined {
  const name = (byte: number) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`;
  const tokens = Array.from(Buffer.from(text), (byte) => ids.get(name(byte)) ?? -1);
  return tokens.includes(-1) ? undefined : tokens;
}

/** BPE from a word's bytes, as GPT-2 has it. A byte without a token is left out, as in Python. */
export function byteBpe({
  symbols,
  merges,
  ignore_merges,
}: Pick<Model, 'symbols' | 'merges' | 'ignore_merges'>): WordModel {
  const ids = idsOf(symbols);
  const merge = merger(merges, ids, symbols.length);
  const byteTokens = BYTE_SYMBOLS.map((symbol) => ids.get(symbol) ?? -1);
  return (word) => {
    const bytes = Buffer.from(word);
    const whole = ignore_merges
      ? ids.get(Array.from(bytes, (byte) => BYTE_SYMBOLS[byte]).join(''))
      : undefined;
    if (whole !== undefined) return [whole];
    return merge(Array.from(bytes, (byte) => byteTokens[byte]).filter((token) => token >= 0));
  };
}

/** BPE from a word's characters. The library's has no `continuing_subword_prefix`, and replaces unknown ones too late. */
function characterBpe(model: Model, ids: Ids): WordModel {
  const [prefix, suffix] = [model.continuing_subword_prefix ?? '', model.end_of_word_suffix ?? ''];
  const merge = merger(model.merges, ids, model.symbols.length, prefix);
  const unknown = model.unk_token == null ? undefined : ids.get(model.unk_token);
  return (word) => {
    const whole = model.ignore_merges ? ids.get(word) : undefined;
    if (whole !== undefined) return [whole];
    const tokens: number[] = [];
    let afterUnknown = false;
    Array.from(word).forEach((character, i, all) => {
      const symbol = (i > 0 ? prefix : '') + character + (i === all.length - 1 ? suffix : '');
      const id = ids.get(symbol);
      const found = id === undefined ? model.byte_fallback && fallbackBytes(symbol, ids) : [id];
      if (found) tokens.push(...found);
      else if (unknown !== undefined && !(model.fuse_unk && afterUnknown)) tokens.push(unknown);
      afterUnknown = !found;
    });
    return merge(tokens);
  };
}

function unigram(model: Model, ids: Ids): WordModel {
  const vocab = model.symbols.map((symbol, id): [string, number] => [symbol, model.scores[id]]);
  const library = new Unigram({ type: 'Unigram', vocab, unk_id: model.unk_id ?? -1 }, '') as {
    tokenize(word: string): string[];
  };
  const unknown = model.unk_id == null ? [] : [model.unk_id];
  const isUnknown = (piece?: string) =>
    piece !== undefined && (ids.get(piece) ?? model.unk_id) === model.unk_id;
  return (word) => {
    // Unknown pieces in a row are one, to which the library does not apply the byte fallback.
    const pieces: string[] = [];
    library.tokenize(word).forEach((piece, i, all) => {
      if (isUnknown(piece) && isUnknown(all[i - 1])) pieces[pieces.length - 1] += piece;
      else pieces.push(piece);
    });
    return pieces.flatMap(
      (piece) => ids.get(piece) ?? (model.byte_fallback ? fallbackBytes(piece, ids) : undefined) ?? unknown,
    );
  };
}

const idsOf = (symbols: string[]): Ids => new Map(symbols.map((symbol, id) => [symbol, id]));

export function wordModelOf(model: Model): WordModel {
  const ids = idsOf(model.symbols);
  if (model.type === 'BPE') return characterBpe(model, ids);
  if (model.type === 'Unigram') return unigram(model, ids);
  const idOf = idLookup(ids);
  const unknown = idOf(model.unk_token ?? '[UNK]');
  if (model.type === 'WordLevel') return (word) => [ids.get(word) ?? unknown];
  const library = new WordPiece({
    type: 'WordPiece',
    vocab: Object.fromEntries(ids),
    unk_token: model.symbols[unknown],
    continuing_subword_prefix: model.continuing_subword_prefix ?? '##',
    max_input_chars_per_word: model.max_input_chars_per_word,
  }) as { encode(words: string[]): string[] };
  return (word) => library.encode([word]).map(idOf);
}

/**
 * SentencePiece's BPE takes a whole text as one word. This cuts it before each `▁` that no token joins to the character
 * before it, which changes no token, and gives short words that can be cached. Null for other models.
 */
export function cutsBeforeSpaces(model: Model): ((text: string) => string[]) | null {
  const marksWords = model.continuing_subword_prefix || model.end_of_word_suffix || model.ignore_merges;
  if (model.type !== 'BPE' || marksWords || !model.symbols.includes('▁') || !model.byte_fallback) return null;
  const joined = new Set(model.symbols.flatMap((symbol) => symbol.match(/[^](?=▁)/g) ?? []));
  return (text) => {
    const parts: string[] = [];
    let start = 0;
    for (let at = text.indexOf('▁', 1); at > 0; at = text.indexOf('▁', at + 1)) {
      if (joined.has(text[at - 1])) continue;
      parts.push(text.slice(start, at));
      start = at;
    }
    return [...parts, text.slice(start)];
  };
}
