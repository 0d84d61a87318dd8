/** A token per character. */
import { refusal } from '../../system/errors.ts';
import { nameCharacters } from './characters.ts';
import { tokenizerJson, vocabOf, type Tokenizer } from './tokenizer.ts';

export class CharTokenizer implements Tokenizer {
  readonly kind = 'char';
  /** In the order of their ids. */
  readonly alphabet: string[];
  private readonly ids: Int32Array;

  constructor(alphabet: string[]) {
    this.alphabet = alphabet;
    const points = alphabet.map((character) => character.codePointAt(0) as number);
    this.ids = new Int32Array(points.reduce((most, point) => Math.max(most, point), 0) + 1).fill(-1);
    points.forEach((point, id) => (this.ids[point] = id));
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
    for (let i = 0; i < text.length; i++) {
      const point = text.codePointAt(i) as number;
      const id = this.idOf(point);
      if (id < 0) throw unknownCharacters(this.unknownIn(text));
      tokens[count++] = id;
      if (point > 0xffff) i++;
    }
    return tokens.subarray(0, count);
  }

  bytesOf(token: number): Uint8Array {
    return Buffer.from(this.alphabet[token] ?? '');
  }

  toJson(): object {
    return tokenizerJson({
      vocab: vocabOf(this.alphabet),
      merges: [],
      preTokenizer: null,
      decoder: { type: 'Fuse' },
    });
  }
}

export function unknownCharacters(characters: string[]): Error {
  return refusal(
    'unknown-characters',
    `The model has no token for ${nameCharacters(characters)}: its training text had none.`,
    'Leave those characters out, continue the run on text that has them, or train with {setting:tokenizer=bpe}.',
  );
}
