/** Streams the text of source files, and notes whatever it had to assume about them. */
import path from 'node:path';
import { decodeFile, detectEncoding } from '../formats/encoding.ts';
import { StrictWarnings } from '../formats/tables/warnings.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { plural } from '../system/units.ts';
import { END, textOf, type Item, type Piece } from './pieces.ts';
import { readChats, readDocuments, readField } from './records.ts';
import type { Source } from './sources.ts';
import { readTokenFile } from './token-files.ts';

const MAX_NOTES = 20;

export function limitNotes(all: Iterable<string>): string[] {
  const notes = [...new Set(all)];
  const more = notes.splice(MAX_NOTES).length;
  return more ? [...notes, `${plural(more, 'more note')} of these kinds.`] : notes;
}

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
    return limitNotes(this.noted);
  }

  private encodingOf(source: Source): string {
    const known = this.encodings.get(source.path);
    if (known) return known;
    const { encoding, invalidBytes } = detectEncoding(source.path, source.encoding, this.detectionBytes);
    const name = path.basename(source.path);
    if (invalidBytes)
      this.noted.add(`${name} has ${plural(invalidBytes, 'byte')} outside UTF-8, read as U+FFFD.`);
    if (encoding === 'windows-1252' && !source.encoding)
      this.noted.add(`${name} is not UTF-8, and is read as Latin-1.`);
    this.encodings.set(source.path, encoding);
    return encoding;
  }

  private *itemsOf(source: Source, withEnds: boolean): Generator<Item[]> {
    const { path: file, format, field = '' } = source;
    if (!statIfPresent(file))
      throw refusal('no-such-path', `${file} is no longer there.`, 'Put it back, or start a new run.');
    const onBytes = (count: number) => (this.bytesRead += count);
    if (format === 'tokens') {
      for (const ids of readTokenFile(file, onBytes)) yield [ids];
      return;
    }
    const text = format === 'parquet' ? null : decodeFile(file, this.encodingOf(source), onBytes);
    const [pieces, warnings] = [text ?? [], new StrictWarnings(file)];
    try {
      const records = format !== 'text' && { file, format, pieces, warnings, onBytes };
      if (records && source.chats) yield* readChats(records, field);
      else if (records && withEnds) yield* readDocuments(records, field);
      else for (const piece of records ? readField(records, field) : pieces) yield [piece];
      if (withEnds && !records) yield [END];
    } finally {
      text?.return(undefined);
      for (const note of warnings.list()) this.noted.add(note);
    }
  }

  /** The files, one after the other. `withEnds` marks the end of each record, and of each file of plain text. */
  *pieces(sources: Source[], withEnds: boolean): Generator<Piece> {
    for (const source of sources) for (const items of this.itemsOf(source, withEnds)) yield { source, items };
  }

  /** The bare text of the files, in strings that never split a character. */
  *read(sources: Source[]): Generator<string> {
    const tokens = sources.find(({ format }) => format === 'tokens');
    if (tokens) throw refusal('not-text', `${tokens.path} holds tokens, not text.`, 'Give the text itself.');
    for (const { items } of this.pieces(sources, false)) yield items.map(textOf).join('');
  }
}
