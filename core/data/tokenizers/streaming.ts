/** Encodes a text that arrives in pieces to the tokens of the whole. */
import { SPACE } from './added-tokens.ts';
import type { Tokenizer } from './tokenizer.ts';

/** A text with no place to cut it for this long is cut where it ends. */
const MAX_UNBROKEN_CHARACTERS = 1 << 20;
/** How much text on each side of a cut is checked, beyond the longest added token, and how many places in a piece. */
const CHECKED_CHARACTERS = 256;
const MAX_CHECKED_CUTS = 64;

/** `lastCut` gives the last place at which a text can be cut, or 0. The rest is carried over to the next piece. */
function* recut(pieces: Iterable<string>, lastCut: (text: string) => number): Generator<string> {
  let carried = '';
  for (const piece of pieces) {
    const text = carried + piece;
    const end = lastCut(text) || (text.length > MAX_UNBROKEN_CHARACTERS ? text.length : 0);
    carried = text.slice(end);
    if (end > 0) yield text.slice(0, end);
  }
  if (carried) yield carried;
}

/** By GPT-2's rule, a word always ends where a space or a line end follows something else. */
const endsWord = (text: string, at: number) =>
  (text[at] === ' ' || text[at] === '\n') && !SPACE.test(text[at - 1]);

export const cutBetweenWords = (pieces: Iterable<string>): Iterable<string> =>
  recut(pieces, (text) => {
    for (let at = text.length - 1; at > 0; at--) if (endsWord(text, at)) return at;
    return 0;
  });

const isBesideSpace = (text: string, at: number) =>
  endsWord(text, at) || (endsWord(text, at - 1) && !SPACE.test(text[at]));

/** For scripts without spaces. */
const isBesidePunctuation = (text: string, at: number) =>
  /\p{P}/u.test(text[at - 1]) || /\p{P}/u.test(text[at]);

/** For a tokenizer whose tokens may reach across the end of a word: each cut is tried on the text around it. */
export function cutAtSafePoints(
  tokenizer: Tokenizer,
  added: { content: string }[],
  pieces: Iterable<string>,
) {
  const reach = CHECKED_CHARACTERS + added.reduce((most, { content }) => Math.max(most, content.length), 0);
  const keepsTokens = (before: string, after: string) =>
    [...tokenizer.encode(before), ...tokenizer.encode(after, true)].join() ===
    tokenizer.encode(before + after).join();
  function lastSafeCut(text: string, isCandidate: (text: string, at: number) => boolean): number {
    for (let at = text.length - reach, tried = 0; at > reach && tried < MAX_CHECKED_CUTS; at--) {
      if (!isCandidate(text, at)) continue;
      tried++;
      const [before, after] = [text.slice(at - reach, at), text.slice(at, at + reach)];
      // Neither may hold half of a character.
      if (keepsTokens(before.replace(/^\p{Cs}/u, ''), after.replace(/\p{Cs}$/u, ''))) return at;
    }
    return 0;
  }
  return recut(pieces, (text) =>
    text.length < 8 * reach ? 0 : lastSafeCut(text, isBesideSpace) || lastSafeCut(text, isBesidePunctuation),
  );
}

/** The tokens of a streamed text, with the UTF-8 bytes of text that each array of them stands for. */
export function* encodeStream(
  tokenizer: Tokenizer,
  pieces: Iterable<string>,
): Generator<{ tokens: Uint32Array; bytes: number }> {
  let continues = false;
  for (const piece of tokenizer.recut(pieces)) {
    yield { tokens: tokenizer.encode(piece, continues), bytes: Buffer.byteLength(piece) };
    continues = true;
  }
}
