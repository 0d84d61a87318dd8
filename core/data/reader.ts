/** Streams the text of source files, and notes whatever it had to assume about them. */
import path from 'node:path';
import { decodeFile, detectEncoding } from '../formats/encoding.ts';
import { StrictWarnings } from '../formats/tables/warnings.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { plural } from '../system/units.ts';
import { readField } from './records.ts';
import type { Source } from './sources.ts';

const MAX_NOTES = 20;

export class TextReader {
  /** Bytes of files read so far, over all passes. */
  bytesRead = 0;
  private readonly encodings = new Map<string, string>();
  private readonly noted = new Set<string>();
  private readonly detectionBytes: number;

  /** A reader that will stop early need not look through all of each file to find its encoding. */
  constructor(detectionBytes = Infinity) {
    this.detectionBytes = detectionBytes;
  }

  get notes(): string[] {
    const notes = [...this.noted];
    const more = notes.splice(MAX_NOTES).length;
    return more ? [...notes, `${plural(more, 'more note')} of these kinds.`] : notes;
  }

  private encodingOf(source: Source): string {
    const known = this.encodings.get(source.path);
    if (known) return known;
    if (!statIfPresent(source.path)) {
      throw refusal('no-such-path', `${source.path} is no longer there.`, 'Put it back, or start a new run.');
    }
    const { encoding, invalidBytes } = detectEncoding(source.path, source.encoding, this.detectionBytes);
    const name = path.basename(source.path);
    if (invalidBytes)
      this.noted.add(`${name} has ${plural(invalidBytes, 'byte')} outside UTF-8, read as U+FFFD.`);
    if (encoding === 'windows-1252' && !source.encoding)
      this.noted.add(`${name} is not UTF-8, and is read as Latin-1.`);
    this.encodings.set(source.path, encoding);
    return encoding;
  }

  /** The text of the files, one after the other, in pieces that never split a character. */
  *read(sources: Source[]): Generator<string> {
    for (const source of sources) {
      const { path: file, format, field = '' } = source;
      const pieces = decodeFile(file, this.encodingOf(source), (count) => (this.bytesRead += count));
      const warnings = new StrictWarnings(file);
      try {
        yield* format === 'text' ? pieces : readField({ file, format, pieces, warnings }, field);
      } finally {
        pieces.return(undefined);
        for (const note of warnings.list()) this.noted.add(note);
      }
    }
  }
}
