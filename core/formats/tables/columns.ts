/** Puts the rows of CSV under named columns as they stream, and follows the header if it repeats or changes. */
import { refusal } from '../../system/errors.ts';
import type { Csv, Row } from './csv.ts';
import {
  filled,
  findStart,
  HEADER_ROWS,
  isComment,
  isNewHeader,
  mayBeHeader,
  readHeader,
  SEARCH_ROWS,
  trimmed,
  type HeaderHints,
} from './header.ts';
import type { ReadWarnings } from './warnings.ts';

const MAX_COLUMNS = 10_000;

const plain = (name: string) => (/\s/.test(name) ? name.trim().replace(/\s+/g, ' ') : name).toLowerCase();
export const sameField = (a: string, b: string): boolean => plain(a) === plain(b);

/** The place of a field, by its exact name or else by one that differs only in case and spaces; -1 if absent. */
export function fieldIndex(fields: string[], field: string): number {
  return fields.includes(field) ? fields.indexOf(field) : fields.findIndex((name) => sameField(name, field));
}

export interface ColumnOptions extends HeaderHints {
  /** Joins the parts of a name that takes several rows. */
  separator: string;
  /** The name to keep for a column. */
  rename?: (written: string) => string;
}

/** A header as its columns are added. `row` is its first row, and `width` leaves out blank names at its end. */
const newHeader = (row: string[], width: number) => ({
  row,
  width,
  /** For each cell, the place of its field. */
  places: new Set<number>(),
  isInOrder: true,
  /** How often a name has come, if more than once. */
  repeats: new Map<string, number>(),
});

export class ColumnReader {
  /** Each is different. More are added while the rows are read, if the header changes. */
  readonly fields: string[] = [];
  /** Those that have no name in the file, and are called column_1 and so on. */
  readonly unnamed = new Set<string>();
  /** How many rows the first header takes; 0 if there is none. */
  readonly headerHeight: number = 0;
  /** How many lines among the rows so far were remarks. */
  remarkCount = 0;
  /** The fewest columns that any header so far has had. */
  leastWidth = Infinity;
  headerHasChanged = false;
  /** Whether the file is HTML or XML, as a failed download often is. */
  readonly isMarkup: boolean;

  private readonly csv: Csv;
  private readonly options: ColumnOptions;
  private readonly warnings: ReadWarnings;
  /** Whether a space follows each delimiter, and so is no part of the text. */
  private readonly isSpaced: boolean = false;
  private readonly ahead: Row[] = [];
  private readonly titles = new Set<string>();
  private readonly oldNames = new Set<string>();
  private longestName = 0;
  /** The place of each field, by its name and by its plain name. */
  private readonly placesByName = new Map<string, number>();
  private header = newHeader([], 0);

  constructor(csv: Csv, options: ColumnOptions, warnings: ReadWarnings) {
    [this.csv, this.options, this.warnings] = [csv, options, warnings];
    const { start, hasHeader } = findStart(this.peek(SEARCH_ROWS + 2), options);
    this.isMarkup = /^\s*<(?:!doctype|html|\?xml)\b/i.test(this.ahead.at(0)?.cells[0] ?? '');
    for (const title of this.ahead.splice(0, start)) this.titles.add(filled(trimmed(title)).join());
    const first = this.ahead.at(0);
    if (!first) return;
    if (start > 0)
      warnings.note(`Its table starts on line ${first.line}, and what stands above was skipped.`);
    this.isSpaced = hasHeader && first.cells.slice(1).every((cell) => cell.startsWith(' '));
    if (hasHeader) this.headerHeight = this.takeHeader();
    else {
      this.useNames(
        first.cells.map(() => []),
        [],
      );
      warnings.note('It has no header, so its columns are called column_1, column_2 and so on.');
    }
  }

  /** The fields of the latest header, in its order. */
  get headerFields(): string[] {
    return Array.from(this.header.places, (place) => this.fields[place]);
  }

  /** The rows of data, with their cells in the order of `fields`. Unless they are a corpus, cells are trimmed. */
  *rows(): Generator<Row> {
    const { holdsText } = this.options;
    let followsHeader = this.headerHeight > 0;
    for (let row; (row = this.ahead.shift() ?? (this.csv.rows.next().value as Row | undefined));) {
      const { cells } = row;
      if (holdsText && this.fields.length === 1 && this.header.row.length < 2) {
        yield cells.length === 1 ? row : { ...row, cells: [cells.join(this.csv.delimiter)] };
        continue;
      }
      if (this.startsHeader(row, followsHeader)) {
        this.changeHeader(row);
        followsHeader = true;
        continue;
      }
      followsHeader = false;
      if (!holdsText) for (let at = 0; at < cells.length; at++) cells[at] = cells[at].trim();
      else if (this.isSpaced)
        for (let at = 1; at < cells.length; at++) cells[at] = cells[at].replace(/^ /, '');
      let length = cells.length;
      while (cells[length - 1].trim() === '') length--;
      if (!holdsText && this.skipsRemark(row, length)) continue;
      if (length > this.header.width || cells.length < this.header.width) this.checkWidth(row, length);
      yield this.header.isInOrder ? row : this.reordered(row);
    }
  }

  private peek(count: number): Row[] {
    for (let next; this.ahead.length < count && !(next = this.csv.rows.next()).done;)
      this.ahead.push(next.value);
    return this.ahead.slice(0, count);
  }

  private addColumn(written: string): string {
    const { fields, placesByName, header } = this;
    if (fields.length >= MAX_COLUMNS)
      throw refusal(
        'past-limit',
        'The table has more than 10,000 columns.',
        'Check that it is one, or split it.',
      );
    const wanted = this.options.rename?.(written) ?? written;
    const isTaken = (name: string) => header.places.has(placesByName.get(name) ?? -1);
    let name = wanted;
    while (isTaken(name)) {
      const count = (header.repeats.get(wanted) ?? 1) + 1;
      header.repeats.set(wanted, count);
      name = `${wanted}_${count}`;
    }
    if (name !== wanted)
      this.warnings.note(`The column ${wanted} is there more than once, and is also kept as ${name}.`);
    const alike = `\n${plain(name)}`;
    const place =
      placesByName.get(name) ??
      (isTaken(alike) ? undefined : placesByName.get(alike)) ??
      fields.push(name) - 1;
    placesByName.set(name, place).set(alike, place);
    header.isInOrder &&= place === header.places.size;
    header.places.add(place);
    return fields[place];
  }

  private useNames(names: string[][], row: string[]): void {
    const width = names.findLastIndex((parts) => parts.length > 0) + 1 || names.length;
    this.header = newHeader(row, width);
    this.leastWidth = Math.min(this.leastWidth, width);
    names.slice(0, width).forEach((parts, at) => {
      for (const part of parts) {
        this.oldNames.add(plain(part));
        this.longestName = Math.max(this.longestName, part.length);
      }
      const field = this.addColumn(
        parts.join(this.options.separator).replace(/\s+/g, ' ') || `column_${at + 1}`,
      );
      if (parts.length === 0) this.unnamed.add(field);
    });
  }

  /** Returns its height. */
  private takeHeader(): number {
    const rows = this.peek(HEADER_ROWS).map(trimmed);
    const { names, height } = readHeader(rows);
    if (height > 1) this.warnings.note(`Its header takes ${height} rows, which were joined.`);
    this.ahead.splice(0, height);
    this.useNames(names, rows[0]);
    return height;
  }

  /** The length settles most cells quickly. It leaves room for spaces around a name. */
  private readonly isOldName = (cell: string): boolean =>
    cell.length <= this.longestName + 4 && this.oldNames.has(plain(cell));

  private startsHeader(row: Row, followsHeader: boolean): boolean {
    const { row: names, width } = this.header;
    if (names.length > 0 && names.every((name, at) => name === (row.cells[at] ?? '').trim())) return true;
    // In a corpus, any word may stand anywhere. Right under a header, words are units or failures.
    const needsNames = this.options.holdsText || followsHeader;
    if (!mayBeHeader(row) || (needsNames && row.cells.filter(this.isOldName).length < 2)) return false;
    const verdict = isNewHeader(
      row,
      () => this.peek(1).at(0),
      { width: names.length || width, isOldName: this.isOldName },
      this.options,
    );
    if (verdict === 'perhaps')
      this.warnings.note(
        `Line ${row.line} has words in the place of numbers, and was read as a row. If it is a new header, put a blank line above it.`,
      );
    return verdict === true;
  }

  private changeHeader(row: Row): void {
    const before = [...this.header.places].slice(0, this.header.width).join();
    this.headerHasChanged = true;
    this.ahead.unshift(row);
    this.takeHeader();
    this.warnings.note(
      [...this.header.places].join() === before
        ? 'Its header is repeated further down.'
        : `Its header changes on line ${row.line}, and the rows below were read by the new one.`,
    );
  }

  /** `length` is that of the row without blanks at its end. */
  private skipsRemark({ cells, line }: Row, length: number): boolean {
    if (length >= this.header.width) return false;
    if (cells[0].startsWith('```')) return true;
    const next = this.peek(1).at(0);
    const precedesHeader = length === 1 && !!next && next.cells.filter(this.isOldName).length > 1;
    if (this.titles.has(filled(cells).join()) || (precedesHeader && cells.length === 1)) {
      this.warnings.note('A title further down was skipped.');
      return true;
    }
    const isLabel = cells[0].includes(' ') && (cells.length === 1 || !next || precedesHeader);
    if (!cells[0].startsWith('# ') && !(length === 1 && (isLabel || isComment(cells)))) return false;
    this.remarkCount++;
    this.warnings.problem('This line is a remark and not a row, and was skipped.', line);
    return true;
  }

  private checkWidth({ cells, line }: Row, length: number): void {
    const { row, width, places } = this.header;
    const other = `the ${this.headerHeight > 0 ? 'header' : 'first'} ${width}`;
    if (length > Math.max(width, row.length)) {
      const remedy = `Put quotes around text that holds "${this.csv.delimiter}".`;
      this.warnings.malformed(
        line,
        `this row has ${length} cells, and ${other}`,
        remedy,
        'the rest are kept as extra_1 and so on',
      );
    } else if (cells.length < width && !this.options.holdsText)
      this.warnings.problem(`This row has ${cells.length} cells, and ${other}. It may be cut off.`, line);
    while (places.size < length) this.addColumn(`extra_${places.size + 1 - width}`);
  }

  private reordered(row: Row): Row {
    const cells = this.fields.map(() => '');
    let at = 0;
    for (const place of this.header.places) cells[place] = row.cells[at++] ?? '';
    return { ...row, cells };
  }
}
