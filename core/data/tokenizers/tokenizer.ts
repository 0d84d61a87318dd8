/** What every tokenizer offers, how tokens become text again, and the layout of a `tokenizer.json`. */
import type { AddedToken } from './added-tokens.ts';

export const END_OF_TEXT = '<|endoftext|>';

/** What a model's other files say about its tokens. None of it changes what `encode` gives. */
export interface Roles {
  /** The end-of-text token, which follows each document. */
  endToken: number | null;
  /** The tokens at which sampling stops. `endToken` is the first. */
  stopTokens: number[];
  /** The token that goes before each text. Null where the tokenizer puts none there, as GPT-2's does not. */
  beginToken: number | null;
  /** In Jinja. */
  chatTemplate: string | null;
  /** The added tokens that have a name in transformers, such as `pad_token`. Templates use them. */
  named: Record<string, string>;
}

export const NO_ROLES: Roles = {
  endToken: null,
  stopTokens: [],
  beginToken: null,
  chatTemplate: null,
  named: {},
};

export interface Tokenizer {
  /** `bpe` stands for any tokenizer whose tokens are not single characters. */
  readonly kind: 'char' | 'bpe';
  readonly vocabSize: number;
  readonly added: AddedToken[];
  readonly roles: Roles;
  withRoles(roles: Roles): Tokenizer;
  /**
   * Adds no begin or end token. A text that `continues` another gets no prefix space. The character tokenizer refuses
   * characters that have no token, and names them.
   */
  encode(text: string, continues?: boolean): Uint32Array;
  /** Cuts a streamed text again, at places where a cut changes no token. */
  recut(pieces: Iterable<string>): Iterable<string>;
  /** The UTF-8 bytes that a token stands for. */
  bytesOf(token: number): Uint8Array;
  /** The distinct characters of `text` that have no token. */
  unknownIn(text: string): string[];
  /** The content of `tokenizer.json`, in Hugging Face's format. */
  toJson(): object;
}

/** Turns tokens into text as they come, holding back a character whose bytes are still incomplete. */
export function streamingDecoder(tokenizer: Tokenizer): { write(token: number): string; end(): string } {
  const decoder = new TextDecoder('utf-8', { ignoreBOM: true });
  return {
    write: (token) => decoder.decode(tokenizer.bytesOf(token), { stream: true }),
    end: () => decoder.decode(),
  };
}

export function decode(tokenizer: Tokenizer, tokens: Iterable<number>): string {
  const decoder = streamingDecoder(tokenizer);
  return Array.from(tokens, (token) => decoder.write(token)).join('') + decoder.end();
}

export const vocabOf = (symbols: string[]): object =>
  Object.fromEntries(symbols.map((symbol, id) => [symbol, id]));

/** Hugging Face has no character model: BPE without merges is one. */
export function tokenizerJson(parts: {
  vocab: object;
  merges: [string, string][];
  added?: object[];
  preTokenizer: object | null;
  decoder: object;
}): object {
  return {
    version: '1.0',
    truncation: null,
    padding: null,
    added_tokens: parts.added ?? [],
    normalizer: null,
    pre_tokenizer: parts.preTokenizer,
    post_processor: null,
    decoder: parts.decoder,
    model: { type: 'BPE', dropout: null, unk_token: null, vocab: parts.vocab, merges: parts.merges },
  };
}
