/** Any tokenizer but the one with a token per character: added tokens, a normalizer, words, and each word's tokens. */
import { addedTokenSplitter, SPACE, type AddedToken, type Segment } from './added-tokens.ts';
import type { Normalizer } from './normalizers.ts';
import type { PreTokenizer } from './pre-tokenizers.ts';
import { cutAtSafePoints, cutBetweenWords } from './streaming.ts';
import { NO_ROLES, type Roles, type Tokenizer } from './tokenizer.ts';
import type { WordModel } from './word-models.ts';

export interface Pipeline {
  /** The vocabulary in the order of its ids. */
  symbols: string[];
  added: AddedToken[];
  normalize?: Normalizer;
  split: PreTokenizer;
  /** Whether `split` is no more than GPT-2's rule for words. */
  splitsAsGpt2: boolean;
  encodeWord: WordModel;
  /** The bytes of text that a symbol stands for. */
  spell: (symbol: string, isAdded: boolean) => Uint8Array;
  json: object;
}

const MAX_CACHED_WORDS = 500_000;
const MAX_CACHED_WORD_LENGTH = 64;

export class SubwordTokenizer implements Tokenizer {
  readonly kind = 'bpe';
  readonly vocabSize: number;
  readonly added: AddedToken[];
  readonly roles: Roles;
  private readonly pipeline: Pipeline;
  private readonly splitAdded: (text: string, continues: boolean) => Segment[];
  private readonly spellings: Uint8Array[] = [];
  private readonly cache = new Map<string, number[]>();

  constructor(pipeline: Pipeline, roles = NO_ROLES) {
    const { symbols, added, normalize, spell } = pipeline;
    this.pipeline = pipeline;
    this.added = added;
    this.roles = roles;
    this.vocabSize = added.reduce((size, { id }) => Math.max(size, id + 1), symbols.length);
    this.splitAdded = addedTokenSplitter(added, normalize);
    for (const { content, id } of added) this.spellings[id] = spell(content, true);
  }

  withRoles(roles: Roles): Tokenizer {
    return new SubwordTokenizer(this.pipeline, roles);
  }

  private encodeWord(word: string): number[] {
    let tokens = this.cache.get(word);
    if (tokens) return tokens;
    tokens = this.pipeline.encodeWord(word);
    if (this.cache.size >= MAX_CACHED_WORDS) this.cache.clear();
    if (word.length <= MAX_CACHED_WORD_LENGTH) this.cache.set(copyString(word), tokens);
    return tokens;
  }

  encode(text: string, continues = false): Uint32Array {
    let [tokens, count] = [new Uint32Array(text.length), 0];
    const append = (more: number[]) => {
      if (count + more.length > tokens.length) {
        const full = tokens;
        (tokens = new Uint32Array(2 * (count + more.length))).set(full);
      }
      for (const token of more) tokens[count++] = token;
    };
    // Python does not count what follows a character that the normalizer removed as the start.
    const [first = ''] = text;
    const opening = continues ? 'cut' : this.pipeline.normalize?.(first) === '' ? 'inside' : 'start';
    this.splitAdded(text, continues).forEach((each, index) => {
      if (typeof each === 'number') return append([each]);
      const place = index > 0 ? 'inside' : opening;
      for (const word of this.pipeline.split(each, place)) append(this.encodeWord(word));
    });
    return tokens.subarray(0, count);
  }

  recut(pieces: Iterable<string>): Iterable<string> {
    const { added, normalize, splitsAsGpt2 } = this.pipeline;
    const crossesWords =
      normalize || !splitsAsGpt2 || added.some(({ content, rstrip }) => rstrip || SPACE.test(content));
    return crossesWords ? cutAtSafePoints(this, added, pieces) : cutBetweenWords(pieces);
  }

  bytesOf(token: number): Uint8Array {
    return (this.spellings[token] ??= this.pipeline.spell(this.pipeline.symbols[token] ?? '', false));
  }

  unknownIn(): string[] {
    return [];
  }

  toJson(): object {
    return this.pipeline.json;
  }
}

/** A copy of a substring. V8 would otherwise keep the whole piece of text alive for as long as the word. */
export function copyString(word: string): string {
  return word.length < 13 ? word : Buffer.from(word).toString();
}
