/** Turns a corpus's pieces into tokens, and says of each token whether it counts in the loss. */
import { END, isChat, type Item, type Piece } from './pieces.ts';
import type { Source } from './source.ts';
import { requireKnownIds, type TokenArray } from './token-files.ts';
import { encodeChat } from './tokenizers/chat.ts';
import type { Tokenizer } from './tokenizers/tokenizer.ts';

/** The bits of a token's flags. In plain text every token has both; in a chat, a window starts best at the first. */
export const [COUNTS, STARTS] = [1, 2];

/** An item that gives the same tokens alone as it does among the others. */
export interface Segment {
  source: Source;
  item: Item;
  /** Whether the text before it is of the same document. */
  continues: boolean;
}

export function* segmentsOf(tokenizer: Tokenizer, pieces: Iterable<Piece>): Generator<Segment> {
  const stream = (function* () {
    for (const { source, items } of pieces)
      for (const [at, item] of items.entries()) yield { source, item, isLast: items[at + 1] === END };
  })();
  try {
    for (let next = stream.next(); !next.done;) {
      let { source } = next.value;
      if (typeof next.value.item !== 'string' || next.value.isLast) {
        yield { source, item: next.value.item, continues: false };
        next = stream.next();
        continue;
      }
      const texts = function* () {
        for (; !next.done && typeof next.value.item === 'string'; next = stream.next()) {
          ({ source } = next.value);
          yield next.value.item;
        }
      };
      let continues = false;
      for (const item of tokenizer.recut(texts())) {
        if (item === '') continue;
        yield { source, item, continues };
        continues = true;
      }
    }
  } finally {
    stream.return();
  }
}

export interface Encoded {
  tokens: TokenArray;
  /** Of the text that they stand for, in UTF-8. */
  bytes: number;
  /** For a chat. */
  flags?: Uint8Array;
}

/** With `withEnds`, documents also start with the token that the tokenizer puts before a text, if it has one. */
export function segmentEncoder(tokenizer: Tokenizer, withEnds: boolean): (segment: Segment) => Encoded {
  const { endToken, beginToken } = tokenizer.roles;
  const end = { tokens: Uint32Array.of(endToken ?? 0), bytes: 0 };
  const begin = withEnds && beginToken !== endToken ? beginToken : null;
  let tokenBytes: Uint32Array | undefined;
  return ({ source, item, continues }) => {
    if (item === END) return end;
    if (typeof item === 'string') {
      const [text, bytes] = [tokenizer.encode(item, continues), Buffer.byteLength(item)];
      if (continues || begin === null) return { tokens: text, bytes };
      const tokens = new Uint32Array(text.length + 1).fill(begin, 0, 1);
      tokens.set(text, 1);
      return { tokens, bytes };
    }
    if (isChat(item)) {
      const { text, tokens, assistant } = encodeChat(tokenizer, item.messages, item.where);
      const flags = assistant.map((counts, at) => (at === 0 ? STARTS : counts * COUNTS));
      return { tokens, bytes: Buffer.byteLength(text), flags };
    }
    requireKnownIds(source.path, item, tokenizer.vocabSize);
    tokenBytes ??= Uint32Array.from({ length: tokenizer.vocabSize }, (_, id) =>
      id === endToken ? 0 : tokenizer.bytesOf(id).length,
    );
    let bytes = 0;
    for (let i = 0; i < item.length; i++) bytes += tokenBytes[item[i]];
    return { tokens: item, bytes };
  };
}
