/** Byte-level BPE, as GPT-2 has it. Every byte has a token, so any text can be encoded and decoded again. */
import { sum } from 'd3-array';
import TinyQueue from 'tinyqueue';
import { addedTokenSplitter, SPACE, type AddedToken, type Segment } from './added-tokens.ts';
import { BYTE_SYMBOLS, symbolBytes, words } from './byte-level.ts';
import type { Preprocessing } from './preprocessing.ts';
import { cutAtSafePoints, cutBetweenWords } from './streaming.ts';
import { tokenizerJson, vocabOf, type Tokenizer } from './tokenizer.ts';

export interface BpeDefinition {
  /** The vocabulary in the order of its ids, spelled in `BYTE_SYMBOLS`. */
  symbols: string[];
  /** In the order in which they apply. */
  merges: [string, string][];
  /** Whether a word that is in the vocabulary is one token, whatever the merges would make of it. */
  ignoreMerges?: boolean;
  added?: AddedToken[];
  /** Absent for GPT-2's own. */
  preprocessing?: Preprocessing;
  /** The file that this came from, to be written again as it was. */
  original?: object;
}

const MAX_CACHED_WORDS = 500_000;
const MAX_CACHED_WORD_LENGTH = 64;
export const BYTE_LEVEL = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true, use_regex: true };

export class BpeTokenizer implements Tokenizer {
  readonly kind = 'bpe';
  readonly vocabSize: number;
  private readonly definition: BpeDefinition;
  private readonly byteTokens: number[];
  /** By pair of tokens, the rank of their merge; and by rank, the token that it makes. */
  private readonly ranks = new Map<number, number>();
  private readonly mergedTokens: number[];
  private readonly wholeWords?: Map<string, number>;
  private readonly splitAdded: (text: string) => Segment[];
  private readonly spellings: Uint8Array[] = [];
  private readonly cache = new Map<string, number[]>();

  constructor(definition: BpeDefinition) {
    const { symbols, merges, ignoreMerges, added = [], preprocessing } = definition;
    this.definition = definition;
    this.vocabSize = added.reduce((size, { id }) => Math.max(size, id + 1), symbols.length);
    const ids = new Map(symbols.map((symbol, id) => [symbol, id]));
    const idOf = (symbol: string) => {
      const id = ids.get(symbol);
      if (id === undefined) throw new RangeError(`its vocabulary lacks ${JSON.stringify(symbol)}`);
      return id;
    };
    this.byteTokens = BYTE_SYMBOLS.map(idOf);
    this.mergedTokens = merges.map(([left, right], rank) => {
      this.ranks.set(idOf(left) * this.vocabSize + idOf(right), rank);
      return idOf(left + right);
    });
    if (ignoreMerges) this.wholeWords = ids;
    this.splitAdded = addedTokenSplitter(added, preprocessing?.normalize);
    for (const { content, id } of added) this.spellings[id] = Buffer.from(content);
  }

  /** Applies the lowest-ranked merge, leftmost first, until none is left. A heap keeps long words fast. */
  private merge(word: string): number[] {
    const bytes = Buffer.from(word);
    const whole = this.wholeWords?.get(Array.from(bytes, (byte) => BYTE_SYMBOLS[byte]).join(''));
    if (whole !== undefined) return [whole];
    const tokens = Array.from(bytes, (byte) => this.byteTokens[byte]);
    const { length } = tokens;
    const next = tokens.map((_, i) => i + 1);
    const previous = tokens.map((_, i) => i - 1);
    const rankAt = (i: number) =>
      i >= 0 && tokens[i] >= 0 && next[i] < length
        ? this.ranks.get(tokens[i] * this.vocabSize + tokens[next[i]])
        : undefined;
    const queue = new TinyQueue<number>();
    const offer = (i: number) => {
      const rank = rankAt(i);
      if (rank !== undefined) queue.push(rank * length + i);
    };
    for (let i = 0; i < length - 1; i++) offer(i);
    for (let entry = queue.pop(); entry !== undefined; entry = queue.pop()) {
      const i = entry % length;
      const rank = (entry - i) / length;
      if (rankAt(i) !== rank) continue;
      tokens[i] = this.mergedTokens[rank];
      tokens[next[i]] = -1;
      next[i] = next[next[i]];
      if (next[i] < length) previous[next[i]] = i;
      offer(previous[i]);
      offer(i);
    }
    return tokens.filter((token) => token >= 0);
  }

  private encodeWord(word: string): number[] {
    let tokens = this.cache.get(word);
    if (tokens) return tokens;
    tokens = this.merge(word);
    if (this.cache.size >= MAX_CACHED_WORDS) this.cache.clear();
    if (word.length <= MAX_CACHED_WORD_LENGTH) this.cache.set(copyString(word), tokens);
    return tokens;
  }

  /** The added tokens, and between them the parts of the text as they are before words are found in them. */
  private segments(text: string, continues: boolean): Segment[] {
    const { preprocessing } = this.definition;
    if (!preprocessing) return this.splitAdded(text);
    const needsSpace = (part: string, index: number) =>
      preprocessing.addPrefixSpace && !part.startsWith(' ') && !(continues && index === 0);
    return this.splitAdded(text)
      .flatMap<Segment>((each) => (typeof each === 'number' ? each : preprocessing.split(each)))
      .map((each, index) => (typeof each === 'string' && needsSpace(each, index) ? ` ${each}` : each));
  }

  encode(text: string, continues = false): Uint32Array {
    const segments = this.segments(text, continues);
    const wordsOf = this.definition.preprocessing?.useRegex === false ? (part: string) => [part] : words;
    const tokens = new Uint32Array(
      sum(segments, (each) => (typeof each === 'number' ? 1 : Buffer.byteLength(each))),
    );
    let count = 0;
    for (const each of segments) {
      if (typeof each === 'number') tokens[count++] = each;
      else
        for (const word of wordsOf(each)) for (const token of this.encodeWord(word)) tokens[count++] = token;
    }
    return tokens.subarray(0, count);
  }

  recut(pieces: Iterable<string>): Iterable<string> {
    const { added = [], preprocessing } = this.definition;
    const crossesWords = preprocessing ?? added.some(({ content, rstrip }) => rstrip || SPACE.test(content));
    return crossesWords ? cutAtSafePoints(this, added, pieces) : cutBetweenWords(pieces);
  }

  bytesOf(token: number): Uint8Array {
    return (this.spellings[token] ??= symbolBytes(this.definition.symbols[token] ?? ''));
  }

  unknownIn(): string[] {
    return [];
  }

  toJson(): object {
    const { symbols, merges, original } = this.definition;
    return (
      original ??
      tokenizerJson({ vocab: vocabOf(symbols), merges, preTokenizer: BYTE_LEVEL, decoder: BYTE_LEVEL })
    );
  }
}

/** A copy of a substring. V8 would otherwise keep the whole piece of text alive for as long as the word. */
export function copyString(word: string): string {
  return word.length < 13 ? word : Buffer.from(word).toString();
}
