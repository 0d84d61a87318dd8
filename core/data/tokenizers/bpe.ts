/** Byte-level BPE, as GPT-2 has it. Every byte has a token, so any text can be encoded and decoded again. */
import TinyQueue from 'tinyqueue';
import { BYTE_SYMBOLS, symbolBytes, words } from './byte-level.ts';
import { tokenizerJson, vocabOf, type Tokenizer } from './tokenizer.ts';

export interface BpeDefinition {
  /** The vocabulary in the order of its ids, spelled in `BYTE_SYMBOLS`. */
  symbols: string[];
  /** In the order in which they apply. */
  merges: [string, string][];
  /** Tokens such as `<|endoftext|>`, which are matched in the text before it is cut into words. */
  added?: { id: number; content: string }[];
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
  private readonly products: number[];
  private readonly addedIds: Map<string, number>;
  private readonly addedPattern: RegExp | null;
  private readonly spellings: Uint8Array[] = [];
  private readonly cache = new Map<string, number[]>();

  constructor(definition: BpeDefinition) {
    const { symbols, merges, added = [] } = definition;
    this.definition = definition;
    this.vocabSize = added.reduce((size, { id }) => Math.max(size, id + 1), symbols.length);
    const ids = new Map(symbols.map((symbol, id) => [symbol, id]));
    const idOf = (symbol: string) => {
      const id = ids.get(symbol);
      if (id === undefined) throw new RangeError(`its vocabulary lacks ${JSON.stringify(symbol)}`);
      return id;
    };
    this.byteTokens = BYTE_SYMBOLS.map(idOf);
    this.products = merges.map(([left, right], rank) => {
      this.ranks.set(idOf(left) * this.vocabSize + idOf(right), rank);
      return idOf(left + right);
    });
    this.addedIds = new Map(added.map(({ content, id }) => [content, id]));
    for (const { content, id } of added) this.spellings[id] = Buffer.from(content);
    const longestFirst = [...this.addedIds.keys()].sort((a, b) => b.length - a.length);
    const escaped = longestFirst.map((content) => content.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
    this.addedPattern = added.length > 0 ? new RegExp(`(${escaped.join('|')})`) : null;
  }

  /** Applies the lowest-ranked merge, leftmost first, until none is left. A heap keeps long words fast. */
  private merge(word: string): number[] {
    const tokens = Array.from(Buffer.from(word), (byte) => this.byteTokens[byte]);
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
      tokens[i] = this.products[rank];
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
    if (word.length <= MAX_CACHED_WORD_LENGTH) this.cache.set(detached(word), tokens);
    return tokens;
  }

  encode(text: string): Uint32Array {
    const tokens = new Uint32Array(Buffer.byteLength(text));
    let count = 0;
    (this.addedPattern ? text.split(this.addedPattern) : [text]).forEach((part, index) => {
      if (index % 2 === 1) tokens[count++] = this.addedIds.get(part) as number;
      else for (const word of words(part)) for (const token of this.encodeWord(word)) tokens[count++] = token;
    });
    return tokens.subarray(0, count);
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
export function detached(word: string): string {
  return word.length < 13 ? word : Buffer.from(word).toString();
}
