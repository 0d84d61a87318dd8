/** Learns byte-level BPE merges (Sennrich et al., 2016): the most frequent pair of tokens, again and again. */
import TinyQueue from 'tinyqueue';
import { BYTE_LEVEL, BYTE_SYMBOLS, words } from './byte-level.ts';
import { tokenizerFromJson } from './from-json.ts';
import { cutBetweenWords } from './streaming.ts';
import { copyString } from './subword.ts';
import { tokenizerJson, vocabOf, type Tokenizer } from './tokenizer.ts';

/** Longer words are counted in parts, so that one endless line cannot make every merge slow. */
const MAX_WORD_BYTES = 256;

interface Word {
  tokens: number[];
  count: number;
}

interface Pair {
  left: number;
  right: number;
  count: number;
  /** The words that have or once had it. */
  words: Word[];
}

function countWords(pieces: Iterable<string>): Word[] {
  const counts = new Map<string, { count: number }>();
  for (const piece of cutBetweenWords(pieces)) {
    for (const word of words(piece)) {
      const entry = counts.get(word);
      if (entry) entry.count++;
      else counts.set(copyString(word), { count: 1 });
    }
  }
  const counted: Word[] = [];
  for (const [word, { count }] of counts) {
    const bytes = Buffer.from(word);
    for (let start = 0; start < bytes.length - 1; start += MAX_WORD_BYTES) {
      counted.push({ tokens: Array.from(bytes.subarray(start, start + MAX_WORD_BYTES)), count });
    }
  }
  return counted;
}

/** Stops short of `vocabSize` when no pair occurs twice. Ties go to the lower ids, so the result is repeatable. */
export function trainBpe(pieces: Iterable<string>, vocabSize: number): Tokenizer {
  const symbols = [...BYTE_SYMBOLS];
  const ids = new Map(symbols.map((symbol, id) => [symbol, id]));
  const merges: [string, string][] = [];
  const pairs = new Map<number, Pair>();
  const grown = new Set<Pair>();
  const queue = new TinyQueue<{ pair: Pair; count: number }>(
    [],
    (a, b) => b.count - a.count || a.pair.left - b.pair.left || a.pair.right - b.pair.right,
  );

  function countPair(left: number, right: number, word: Word, change: number): void {
    const key = left * vocabSize + right;
    let pair = pairs.get(key);
    if (!pair) pairs.set(key, (pair = { left, right, count: 0, words: [] }));
    pair.count += change;
    if (change < 0) return;
    if (pair.words.at(-1) !== word) pair.words.push(word);
    grown.add(pair);
  }

  function mergeIn(word: Word, { left, right }: Pair, merged: number): void {
    const { tokens, count } = word;
    let kept = 0;
    for (let i = 0; i < tokens.length; i++) {
      if (tokens[i] !== left || tokens[i + 1] !== right) {
        tokens[kept++] = tokens[i];
        continue;
      }
      countPair(left, right, word, -count);
      if (kept > 0) {
        countPair(tokens[kept - 1], left, word, -count);
        countPair(tokens[kept - 1], merged, word, count);
      }
      if (++i + 1 < tokens.length) {
        countPair(right, tokens[i + 1], word, -count);
        countPair(merged, tokens[i + 1], word, count);
      }
      tokens[kept++] = merged;
    }
    tokens.length = kept;
  }

  for (const word of countWords(pieces)) {
    for (let i = 1; i < word.tokens.length; i++)
      countPair(word.tokens[i - 1], word.tokens[i], word, word.count);
  }
  while (symbols.length < vocabSize) {
    for (const pair of grown) queue.push({ pair, count: pair.count });
    grown.clear();
    const top = queue.pop();
    if (!top || top.count < 2) break;
    const { pair } = top;
    // Counts that fell since they were queued are put back at their true place.
    if (top.count !== pair.count) {
      if (pair.count > 0) grown.add(pair);
      continue;
    }
    const symbol = symbols[pair.left] + symbols[pair.right];
    // Two routes can spell the same bytes, and a vocabulary has each spelling once.
    const merged = ids.get(symbol) ?? symbols.push(symbol) - 1;
    ids.set(symbol, merged);
    merges.push([symbols[pair.left], symbols[pair.right]]);
    for (const word of pair.words.splice(0)) mergeIn(word, pair, merged);
  }
  return tokenizerFromJson(
    tokenizerJson({ vocab: vocabOf(symbols), merges, preTokenizer: BYTE_LEVEL, decoder: BYTE_LEVEL }),
  );
}
