/** The part of a text that a parser has yet to read. It lets one parser serve a whole string and a stream of any size. */
import type { ReadWarnings } from './warnings.ts';

/** A longer record means a quote that never closes, or a file that is not what its name says. */
const MAX_RECORD_CHARACTERS = 64_000_000;

/** A whole text, or its pieces in order. Lines end with LF. */
export type TextSource = string | Iterable<string>;

export class TextBuffer {
  text = '';
  /** Where the unread text starts, the number of that line, and where that line ends. */
  at = 0;
  line = 1;
  lineEnd = 0;
  /** Null once `text` reaches the end of the source. */
  private pieces: Iterator<string> | null = null;
  private readonly warnings: ReadWarnings;

  constructor(source: TextSource, warnings: ReadWarnings) {
    this.warnings = warnings;
    if (typeof source === 'string') this.text = source;
    else this.pieces = source[Symbol.iterator]();
    if (!this.readMore()) this.rewind(0, 1);
  }

  get isComplete(): boolean {
    return this.pieces === null;
  }

  advance(to: number): void {
    for (; this.lineEnd < to && this.lineEnd < this.text.length; this.line++)
      this.lineEnd = this.endOfLine(this.lineEnd + 1);
    this.at = Math.min(to, this.text.length);
  }

  rewind(at: number, line: number): void {
    [this.at, this.line, this.lineEnd] = [at, line, this.endOfLine(at)];
  }

  /** Drops what was read and at least doubles the rest, so a long record is parsed in linear time. False at the end. */
  readMore(): boolean {
    if (!this.pieces) return false;
    let text = this.text.slice(this.at);
    if (text.length > MAX_RECORD_CHARACTERS)
      this.warnings.malformed(
        this.line,
        'a record is longer than 64 million characters',
        'Close its quotes, or split it. Large JSON is best saved as JSON Lines.',
      );
    for (
      const enough = Math.min(2 * text.length, MAX_RECORD_CHARACTERS);
      this.pieces && text.length <= enough;
    ) {
      const piece: IteratorResult<string> = this.pieces.next();
      if (piece.done) this.pieces = null;
      else text += piece.value;
    }
    this.text = text;
    this.rewind(0, this.line);
    return true;
  }

  /** Closes the file behind a stream that was not read to its end. */
  close(): void {
    this.pieces?.return?.();
  }

  private endOfLine(from: number): number {
    const end = this.text.indexOf('\n', from);
    return end < 0 ? this.text.length : end;
  }
}
