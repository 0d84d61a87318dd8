/** The tokenizer with a token per character. Characters are Unicode code points, as in Python. */
import { refusal } from '../../system/errors.ts';
import { formatList } from '../../system/units.ts';
import { addedTokenSplitter, type AddedToken, type Segment } from './added-tokens.ts';
import { cutAtSafePoints } from './streaming.ts';
import { NO_ROLES, tokenizerJson, vocabOf, type Roles, type Tokenizer } from './tokenizer.ts';

export class CharTokenizer implements Tokenizer {
  readonly kind = 'char';
  /** The characters and the added tokens, in the order of their ids. */
  readonly alphabet: string[];
  readonly added: AddedToken[];
  readonly roles: Roles;
  private readonly splitAdded: (text: string) => Segment[];
  /** By code point. */
  private readonly ids: Int32Array;

  constructor(alphabet: string[], added: AddedToken[] = [], roles = NO_ROLES) {
    this.roles = roles;
    this.alphabet = alphabet;
    this.added = added;
    this.splitAdded = addedTokenSplitter(added);
    const points = alphabet.map((each) =>
      countCharacters(each) === 1 ? (each.codePointAt(0) as number) : -1,
    );
    this.ids = new Int32Array(points.reduce((most, point) => Math.max(most, point), 0) + 1).fill(-1);
    points.forEach((point, id) => point >= 0 && (this.ids[point] = id));
  }

  withRoles(roles: Roles): Tokenizer {
    return new CharTokenizer(this.alphabet, this.added, roles);
  }

  /** The other tokens keep their ids. */
  withCharacters(characters: string[]): CharTokenizer {
    return new CharTokenizer([...this.alphabet, ...characters], this.added, this.roles);
  }

  get vocabSize(): number {
    return this.alphabet.length;
  }

  private idOf(point: number): number {
    return point < this.ids.length ? this.ids[point] : -1;
  }

  unknownIn(text: string): string[] {
    return [...new Set(text)].filter((character) => this.idOf(character.codePointAt(0) as number) < 0);
  }

  encode(text: string): Uint32Array {
    const tokens = new Uint32Array(text.length);
    let count = 0;
    for (const segment of this.splitAdded(text)) {
      if (typeof segment === 'number') tokens[count++] = segment;
      else
        for (let i = 0; i < segment.length; i++) {
          const point = segment.codePointAt(i) as number;
          const id = this.idOf(point);
          if (id < 0) throw unknownCharacters(this.unknownIn(segment));
          tokens[count++] = id;
          if (point > 0xffff) i++;
        }
    }
    return tokens.subarray(0, count);
  }

  recut(pieces: Iterable<string>): Iterable<string> {
    return this.added.length > 0 ? cutAtSafePoints(this, this.added, pieces) : pieces;
  }

  bytesOf(token: number): Uint8Array {
    return Buffer.from(this.alphabet[token] ?? '');
  }

  toJson(): object {
    const [vocab, added] = [vocabOf(this.alphabet), this.added];
    return tokenizerJson({ vocab, merges: [], added, preTokenizer: null, decoder: { type: 'Fuse' } });
  }
}

export function unknownCharacters(characters: string[]): Error {
  return refusal(
    'unknown-characters',
    `The model has no token for ${nameCharacters(characters)}: its training text had none.`,
    'Leave those characters out, continue the run on text that has them, or train with {setting:tokenizer=bpe}.',
  );
}

export function countCharacters(text: string): number {
  return text.length - (text.match(/[\ud800-\udbff]/g)?.length ?? 0);
}

/** The distinct characters of a streamed text, and its length. */
export class Alphabet {
  characters = 0;
  private readonly seen = new Uint8Array(0x110000);

  add(text: string): void {
    let pairs = 0;
    for (let i = 0; i < text.length; i++) {
      const point = text.codePointAt(i) as number;
      this.seen[point] = 1;
      if (point > 0xffff) {
        i++;
        pairs++;
      }
    }
    this.characters += text.length - pairs;
  }

  sorted(): string[] {
    const characters: string[] = [];
    for (let point = this.seen.indexOf(1); point >= 0; point = this.seen.indexOf(1, point + 1)) {
      characters.push(String.fromCodePoint(point));
    }
    return characters;
  }
}

/** `"é" (U+00E9), "\t" (U+0009)`: readable even where the character is not. */
export function nameCharacters(characters: string[]): string {
  const code = (character: string) =>
    (character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, '0');
  return formatList(
    characters.map((character) => `${JSON.stringify(character)} (U+${code(character)})`),
    20,
  );
}
