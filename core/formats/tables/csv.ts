/** The CSV reader: from delimited text to rows of cells. A damaged line is reported, and takes no other with it. */
import Papa from 'papaparse';
import { TextBuffer, type TextSource } from './text-buffer.ts';
import { kindOfCell } from './units.ts';
import type { ReadWarnings } from './warnings.ts';

/** In the order that settles a tie: commas are the likeliest to stand inside cells. */
const DELIMITERS = ['\t', ';', ',', '|'];
const HEAD_CHARACTERS = 1 << 16;
const HEAD_ROWS = 40;
/** Each unclosed quote makes the parser start again. After so many, quotes are taken as ordinary characters. */
const MAX_RESTARTS = 20;
const NO_QUOTE = '\uffff';

export interface Row {
  cells: string[];
  /** The line on which it starts. */
  line: number;
  followsBlank?: boolean;
}

export interface Csv {
  delimiter: string;
  /** Those that are not blank. They are read as they are taken. */
  rows: IterableIterator<Row>;
}

export interface CsvHints {
  /** The file's name. */
  file?: string;
  /** Tells the column that the caller needs, which helps to find the delimiter and the header. */
  isWanted?: (name: string) => boolean;
}

function findDelimiter(text: string, { file = '', isWanted }: CsvHints): string {
  const head = text.slice(0, HEAD_CHARACTERS);
  const usual = /\.(tsv|tab)$/i.test(file) ? '\t' : ',';
  if (isWanted?.(/.+/.exec(head)?.[0].replace(/^"(.*)"$/, '$1') ?? '')) return usual;
  const present = DELIMITERS.filter((delimiter) => head.includes(delimiter));
  // After a comma and a space, a quote would not be seen as the start of its cell.
  if (head.includes(', "') && /^[^,\n]*(, [^,\n]*)+\n/.test(head))
    present.splice(present.indexOf(','), 0, ', ');
  if (present.length < 2 && usual === ',') return present[0] ?? usual;
  const scores = present.map((delimiter) => {
    const { data, errors } = Papa.parse<string[]>(head, { delimiter, newline: '\n', preview: HEAD_ROWS });
    const widths = new Map<number, number>();
    for (const { length } of data) if (length > 1) widths.set(length, (widths.get(length) ?? 0) + 1);
    const named = isWanted ? data.findIndex((cells) => cells.length > 1 && cells.some(isWanted)) : -1;
    const agreeing = Math.max(0, ...widths.values());
    // In a .tsv with one column, the commas belong to the text.
    if (usual === '\t' && delimiter !== usual && named < 0 && data[0].length === 1) return -Infinity;
    return named < 0 ? agreeing - errors.length : agreeing + 2 * HEAD_ROWS * (HEAD_ROWS - named);
  });
  const best = Math.max(...scores);
  return best > -Infinity ? present[scores.indexOf(best)] : usual;
}

/** Whether each line of this text is a whole row by itself, if its quotes are ordinary characters. */
function isRowPerLine(text: string, delimiter: string, width: number): boolean {
  // The first line nearly always settles it, and counting is far quicker than splitting.
  let count = 1;
  const [line] = /^[^\n]*/.exec(text) as string[];
  for (let at = line.indexOf(delimiter); at >= 0; at = line.indexOf(delimiter, at + 1)) count++;
  if (width < 2 || count !== width || text.includes('""')) return false;
  const [first = [], ...others] = text
    .split('\n', HEAD_ROWS)
    .flatMap((line) => (line ? [line.split(delimiter)] : []));
  const quoted = first.findIndex((cell) => cell.startsWith('"'));
  const isAlike = (cells: string[]) =>
    cells.length === width && (quoted === 0 || kindOfCell(cells[0]) === kindOfCell(first[0]));
  return quoted >= 0 && others.every(isAlike);
}

function* parseRows(buffer: TextBuffer, delimiter: string, warnings: ReadWarnings): Generator<Row> {
  // Most programs write tab-separated text with no quoting. Those that quote the first cell do quote.
  const mayBeUnquoted =
    delimiter === '\t' && !/^"[^\t\n"]*"\t/.test(buffer.text.slice(buffer.at, buffer.lineEnd));
  let [quoteChar, restarts, width, followsBlank] = ['"', 0, 0, false];
  let rows: Row[] = [];

  function take(cells: string[], end: number): void {
    const isBlank = cells[0].trim() === '' && cells.every((cell) => cell.trim() === '');
    if (!isBlank) {
      rows.push({ cells, line: buffer.line, followsBlank });
      width = cells.length;
    }
    followsBlank = isBlank;
    buffer.advance(end);
  }

  /** Takes the complete rows in the buffer. False if it stopped at a quote that does not enclose one cell. */
  function parse(): boolean {
    const { text, at: start } = buffer;
    let isSound = true;
    const parser = new Papa.Parser({
      delimiter,
      newline: '\n',
      quoteChar,
      step({ data, errors, meta }) {
        const cells = (data as string[][])[0];
        const end = start + meta.cursor;
        // Text in quotes often holds a comma and a line end, so there it takes a third line to raise a doubt.
        const lineEnd =
          mayBeUnquoted || end <= buffer.lineEnd + 1
            ? buffer.lineEnd
            : text.indexOf('\n', buffer.lineEnd + 1);
        const isJoined =
          (end > lineEnd + 1 || (mayBeUnquoted && cells.length < width)) &&
          isRowPerLine(text.slice(buffer.at, end), delimiter, width || cells.length);
        isSound = errors.length === 0 && !(isJoined && mayBeUnquoted);
        if (!isSound) return parser.abort();
        if (isJoined)
          warnings.problem(
            'A pair of quotes makes one row of several lines that each look like a row.',
            buffer.line,
          );
        take(cells, end);
      },
    });
    parser.parse(text.slice(start), 0, !buffer.isComplete);
    // A lone quote would otherwise hold the rest of a large file in memory.
    const isEndless = mayBeUnquoted && text.lastIndexOf('\n') - buffer.at > 1 << 22;
    return isSound && !(isEndless && isRowPerLine(text.slice(buffer.at), delimiter, width));
  }

  try {
    for (; ; rows = []) {
      const { at, line } = buffer;
      const isSound = parse();
      if (!isSound && mayBeUnquoted) {
        warnings.note(
          `The quote on line ${buffer.line} encloses no cell, so quotes were read as ordinary characters.`,
        );
        [quoteChar, rows] = [NO_QUOTE, []];
        buffer.rewind(at, line);
      } else if (!isSound) {
        const remedy = 'Close it, and double any quote inside a cell.';
        warnings.malformed(
          buffer.line,
          'a quote is not closed properly',
          remedy,
          'this line was read as if it had none',
        );
        take(buffer.text.slice(buffer.at, buffer.lineEnd).split(delimiter), buffer.lineEnd + 1);
        if (++restarts === MAX_RESTARTS) quoteChar = NO_QUOTE;
      }
      yield* rows;
      if (isSound && !buffer.readMore()) return;
    }
  } finally {
    buffer.close();
  }
}

export function readCsv(source: TextSource, warnings: ReadWarnings, hints: CsvHints = {}): Csv {
  const buffer = new TextBuffer(source, warnings);
  // Excel's way to name the delimiter.
  const named = /^"?sep=(.)"?\n/.exec(buffer.text);
  buffer.advance(named?.[0].length ?? 0);
  const delimiter = named?.[1] ?? findDelimiter(buffer.text, hints);
  return { delimiter, rows: parseRows(buffer, delimiter, warnings) };
}
