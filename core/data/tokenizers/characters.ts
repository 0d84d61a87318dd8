/** Characters are Unicode code points here, as in Python. */
import { abridge } from '../../system/units.ts';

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
  return abridge(
    characters.map((character) => `${JSON.stringify(character)} (U+${code(character)})`),
    20,
  );
}
