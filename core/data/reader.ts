/** Streams the text of source files, and notes whatever it had to assume about them. */
import path from 'node:path';
import { decodeFile, detectEncoding } from '../formats/encoding.ts';
import { jsonCells } from '../formats/tables/json-records.ts';
import type { Cell } from '../formats/tables/records.ts';
import { findHeader, sameField, tableCells } from '../formats/tables/table-records.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { plural } from '../system/units.ts';
import { DEFAULT_FIELD, headOf, type Source } from './sources.ts';

const PIECE_CHARACTERS = 1 << 18;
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

  private cellsOfTable(
    file: string,
    pieces: Iterable<string>,
    encoding: string,
    field: string,
  ): Iterable<Cell> {
    const header = findHeader(headOf(file, encoding), field);
    if (header.fields.length === 1 && !sameField(field, DEFAULT_FIELD)) {
      this.noted.add(
        `The first row of ${path.basename(file)}, "${field.slice(0, 60)}", is taken as its header.`,
      );
    }
    return tableCells(file, pieces, header, field);
  }

  /** Each record's text on lines of its own. */
  private *joinCells(source: Source, cells: Iterable<Cell>): Generator<string> {
    let piece = '';
    let blank = 0;
    for (const cell of cells) {
      if (cell === null) blank++;
      else piece += cell.endsWith('\n') ? cell : cell + '\n';
      if (piece.length < PIECE_CHARACTERS) continue;
      yield piece;
      piece = '';
    }
    yield piece;
    if (blank)
      this.noted.add(
        `${path.basename(source.path)} has ${plural(blank, 'record')} with no "${source.field}".`,
      );
  }

  /** The text of the files, one after the other, in pieces that never split a character. */
  *read(sources: Source[]): Generator<string> {
    for (const source of sources) {
      const { path: file, field = '' } = source;
      const encoding = this.encodingOf(source);
      const pieces = decodeFile(file, encoding, (count) => (this.bytesRead += count));
      if (source.format === 'text') yield* pieces;
      else if (source.format === 'json') yield* this.joinCells(source, jsonCells(file, pieces, field));
      else yield* this.joinCells(source, this.cellsOfTable(file, pieces, encoding, field));
    }
  }
}
