/**
 * Finds added tokens, such as `<|endoftext|>`, in a text before the rest of it is tokenized. It follows the Python
 * library `tokenizers`. @huggingface/tokenizers 0.2.0 cannot do this step: it ignores `single_word`, lets normalized tokens
 * compete with the others, and strips another set of white space.
 */

/** As `tokenizer.json` lists it. */
export interface AddedToken {
  id: number;
  content: string;
  /** It matches only where no letter, digit or underscore touches it. */
  single_word: boolean;
  /** It absorbs the white space before it, or after it. */
  lstrip: boolean;
  rstrip: boolean;
  /** It is matched in the normalized text, after the tokens that are not normalized. */
  normalized: boolean;
  special: boolean;
}

/** Text that is still to be tokenized, or the id of an added token. */
export type Segment = string | number;

export const SPACE = /\p{White_Space}/u;
const WORD_CHARACTER = String.raw`[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control}]`;
const [ENDS_IN_WORD, STARTS_IN_WORD] = [`${WORD_CHARACTER}$`, `^${WORD_CHARACTER}`].map(
  (source) => new RegExp(source, 'u'),
);

/** Where tokens overlap, the leftmost wins, and of those the longest. */
function splitterFor(tokens: AddedToken[]): (text: string) => Segment[] {
  if (tokens.length === 0) return (text) => (text ? [text] : []);
  const byContent = new Map(tokens.map((token) => [token.content, token]));
  const longestFirst = [...byContent.keys()].sort((a, b) => b.length - a.length);
  const escaped = longestFirst.map((content) => content.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  const pattern = new RegExp(escaped.join('|'), 'g');
  return (text) => {
    const segments: Segment[] = [];
    let done = 0;
    for (let match; (match = pattern.exec(text));) {
      const token = byContent.get(match[0]) as AddedToken;
      let [start, end] = [match.index, match.index + match[0].length];
      const touchesWord = () =>
        ENDS_IN_WORD.test(text.substring(start - 2, start)) || STARTS_IN_WORD.test(text.slice(end, end + 2));
      if (token.single_word && touchesWord()) continue;
      if (token.lstrip) start = Math.max(start, done);
      while (token.lstrip && start > done && SPACE.test(text[start - 1])) start--;
      while (token.rstrip && SPACE.test(text.charAt(end))) end++;
      if (done < start) segments.push(text.slice(done, start));
      if (start < end) segments.push(token.id);
      done = end;
    }
    if (done < text.length) segments.push(text.slice(done));
    return segments;
  };
}

/** The segments of text that it returns are normalized, and never empty. */
export function addedTokenSplitter(
  tokens: AddedToken[],
  normalizer?: (text: string, continues?: boolean) => string,
): (text: string, continues?: boolean) => Segment[] {
  const splitRaw = splitterFor(tokens.filter(({ normalized }) => !normalized));
  if (!normalizer && !tokens.some(({ normalized }) => normalized)) return splitRaw;
  const normalize = normalizer ?? ((text: string) => text);
  const splitNormalized = splitterFor(
    tokens
      .flatMap((token) => (token.normalized ? { ...token, content: normalize(token.content) } : []))
      .filter(({ content }) => content !== ''),
  );
  if (!normalizer && tokens.every(({ normalized }) => normalized)) return splitNormalized;
  return (text, continues) =>
    splitRaw(text).flatMap((each, index) =>
      typeof each === 'number' ? each : splitNormalized(normalize(each, continues && index === 0)),
    );
}
