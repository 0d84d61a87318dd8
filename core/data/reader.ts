/** Streams the text of source files, and notes whatever it had to assume about them. */
import path from 'node:path';
import { readContent, uncompressedName } from '../formats/compressed.ts';
import { decodeChunks, detectEncoding, Utf8Tally, type DetectedEncoding } from '../formats/encoding.ts';
import { StrictWarnings } from '../formats/tables/warnings.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { plural } from '../system/units.ts';
import { END, textOf, type Item, type Piece } from './pieces.ts';
import { readChats, readDocuments, readField } from './records.ts';
import type { Source } from './source.ts';
import { readTokenFile } from './token-files.ts';

const MAX_NOTES = 20;
/** To look through all of an archive would unpack it twice. The rest is checked as it is read. */
const ARCHIVE_DETECTION_BYTES = 1 << 22;

export function limitNotes(all: Iterable<string>): string[] {
  const notes = [...new Set(all)];
  const more = notes.splice(MAX_NOTES).length;
  return more ? [...notes, `${plural(more, 'more note')} of these kinds.`] : notes;
}

export class TextReader {
  /** Bytes of files read so far, over all passes. */
  bytesRead = 0;
  private readonly encodings = new Map<string, DetectedEncoding>();
  private readonly noted = new Set<string>();
  private readonly detectionBytes: number;

  /** A reader that will stop early need not look through all of each file to find its encoding. */
  constructor(detectionBytes = Infinity) {
    this.detectionBytes = detectionBytes;
  }

  get notes(): string[] {
    return limitNotes(this.noted);
  }

  private noteInvalid({ path: file }: Source, count: number): void {
    if (count)
      this.noted.add(`${path.basename(file)} has ${plural(count, 'byte')} outside UTF-8, read as U+FFFD.`);
  }

  private *decoded(source: Source, onBytes: (count: number) => void): Generator<string> {
    const { path: file } = source;
    const isCheckedLater = uncompressedName(file) !== file && !source.encoding;
    const limit = Math.min(this.detectionBytes, isCheckedLater ? ARCHIVE_DETECTION_BYTES : Infinity);
    const detected = this.encodings.get(file) ?? detectEncoding(file, source.encoding, limit);
    const { encoding } = detected;
    this.encodings.set(file, detected);
    if (encoding === 'windows-1252' && !source.encoding)
      this.noted.add(`${path.basename(file)} is not UTF-8, and is read as Latin-1.`);
    if (!isCheckedLater || encoding !== 'utf-8') {
      this.noteInvalid(source, detected.invalidBytes);
      yield* decodeChunks(readContent(file, onBytes), encoding);
      return;
    }
    const tally = new Utf8Tally();
    function* tallied() {
      for (const chunk of readContent(file, onBytes)) {
        tally.add(chunk);
        yield chunk;
      }
    }
    yield* decodeChunks(tallied(), encoding);
    const { valid, invalid } = tally.end();
    if (invalid <= valid || detected.invalidBytes === invalid) return this.noteInvalid(source, invalid);
    const hint =
      'Name its encoding with {setting:encoding}, such as latin1. With utf-8, stray bytes are read as U+FFFD.';
    throw refusal('ambiguous-encoding', `${file} starts as UTF-8, and does not go on as that.`, hint);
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
    const text = format === 'parquet' ? null : this.decoded(source, onBytes);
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
