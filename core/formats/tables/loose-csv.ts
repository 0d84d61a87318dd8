/** Delimited text as people save it, to rows of text. A damaged line is reported, and takes no other with it. */
import Papa from 'papaparse';
import { lineFinder, type Remarks } from './remarks.ts';

/** In the order that settles a tie: commas are the likeliest to stand inside cells. */
const DELIMITERS = ['\t', ';', ',', '|'];
const HEAD_CHARACTERS = 1 << 16;
const HEAD_ROWS = 40;
/** After so many unclosed quotes, quotes are taken as ordinary characters. */
const MOST_RESTARTS = 20;
const NO_QUOTE = '\uffff';

export interface Sheet {
  delimiter: string;
  /** Those that are not blank, with their cells trimmed. */
  rows: string[][];
  lineOf: (row: number) => number;
}

function delimiterOf(text: string): string {
  const head = text.slice(0, HEAD_CHARACTERS);
  const present = DELIMITERS.filter((delimiter) => head.includes(delimiter));
  if (present.length < 2) return present[0] ?? ',';
  const scores = present.map((delimiter) => {
    const { data, errors } = Papa.parse<string[]>(head, { delimiter, newline: '\n', preview: HEAD_ROWS });
    const tally = new Map<number, number>();
    for (const { length } of data) if (length > 1) tally.set(length, (tally.get(length) ?? 0) + 1);
    return Math.max(0, ...tally.values()) - errors.length;
  });
  return present[scores.indexOf(Math.max(...scores))];
}

export function looseCsv(text: string, remarks: Remarks): Sheet {
  // Excel's way to name the delimiter.
  const named = /^"?sep=(.)"?\n/.exec(text);
  const delimiter = named?.[1] ?? delimiterOf(text);
  const lineAt = lineFinder(text);
  const [rows, offsets]: [string[][], number[]] = [[], []];
  let offset = named?.[0].length ?? 0;

  function take(cells: string[], end: number): void {
    let isBlank = true;
    for (let i = 0; i < cells.length; i++) if ((cells[i] = cells[i].trim())) isBlank = false;
    if (!isBlank) offsets[rows.push(cells) - 1] = offset;
    offset = end;
  }

  for (let restarts = 0; offset < text.length; restarts++) {
    const start = offset;
    const parser = new Papa.Parser({
      delimiter,
      newline: '\n',
      quoteChar: restarts < MOST_RESTARTS ? '"' : NO_QUOTE,
      step({ data, errors, meta }) {
        if (errors.length > 0) parser.abort();
        else take((data as string[][])[0], start + meta.cursor);
      },
    });
    parser.parse(text.slice(start), 0, false);
    if (offset >= text.length) break;
    const end = text.indexOf('\n', offset) + 1 || text.length;
    remarks.problem(
      'A quote is not closed properly, so this line was read as if it had none. Close it, and double any quote inside a cell.',
      lineAt(offset),
    );
    take(text.slice(offset, end).split(delimiter), end);
  }
  return { delimiter, rows, lineOf: (row) => lineAt(offsets[row]) };
}
