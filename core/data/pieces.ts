/** What a corpus is read as: a stream of pieces, each of a few hundred kilobytes of one file. */
import type { Chat } from './chats.ts';
import type { Source } from './source.ts';
import type { TokenArray } from './token-files.ts';
import { countCharacters } from './tokenizers/char.ts';

/** Where a record or a file ends, if those are to end with the end-of-text token. */
export const END = null;

/** Strings that follow one another are one text. */
export type Item = string | typeof END | Chat | TokenArray;

export interface Piece {
  source: Source;
  items: Item[];
}

export const isChat = (item: Item): item is Chat =>
  item !== END && typeof item === 'object' && 'messages' in item;

/** Its words alone, with a line end after a document and after each message. */
export function textOf(item: Item): string {
  if (item === END) return '\n';
  if (isChat(item)) return item.messages.map(({ content }) => `${content}\n`).join('');
  return typeof item === 'string' ? item : '';
}

/** In characters, or in tokens where there is no text. */
export function lengthOf(item: Item): number {
  if (item === END) return 0;
  return ArrayBuffer.isView(item) ? item.length : countCharacters(textOf(item));
}

/** The stretch from `start` up to `end`, as `lengthOf` counts. A chat is not cut: it goes where its middle lies. */
export function* slicePieces(pieces: Iterable<Piece>, start: number, end: number): Generator<Piece> {
  let position = 0;
  function slice(item: Item): Item[] {
    const [from, to, length] = [start - position, end - position, lengthOf(item)];
    position += length;
    if (item === END || isChat(item)) return from < length / 2 && length / 2 <= to ? [item] : [];
    if (from <= 0 && to >= length) return [item];
    if (from >= length || to <= 0) return [];
    if (typeof item !== 'string') return [item.subarray(Math.max(0, from), to)];
    return [Array.from(item).slice(Math.max(0, from), to).join('')];
  }
  for (const { source, items } of pieces) {
    yield { source, items: items.flatMap(slice) };
    if (position > end) return;
  }
}
