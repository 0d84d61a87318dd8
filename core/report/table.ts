/** A titled table of results, and its text for a paper (LaTeX), a post (Markdown) and a spreadsheet (CSV). */
import { range, sum } from 'd3-array';
import { toCsv, type CsvValue } from '../formats/tables/csv-export.ts';
import { formatInteger, formatValue, MISSING } from '../system/units.ts';
import { latexText, markdownText } from './escape.ts';

export interface Measurement {
  /** All that a reader sees, the spread included. */
  text: string;
  /** At full precision. Without one, a CSV has the text. */
  value: number | null;
  spread?: number | null;
  /** Shown in bold. */
  isBest?: boolean;
}

export type Cell = string | number | null | Measurement;

export interface Table {
  title: string;
  /** A column that does not say otherwise is aligned right if it holds numbers. */
  columns: { label: string; align?: 'left' | 'right' }[];
  rows: Cell[][];
  notes?: string[];
}

/** A float cannot break across pages, so a longer table becomes several. */
const LATEX_ROWS = 36;
/** The characters that a column of a two-column paper holds. */
const LATEX_WIDTH = 50;
/** Opens a box that shrinks to the line's width where graphicx is loaded, and that changes nothing elsewhere. */
const SHRINK = [
  String.raw`  \providecommand{\resizebox}[3]{#3}% With graphicx, a table that is too wide shrinks.`,
  String.raw`  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%`,
];

const measurementOf = (cell: Cell) => (typeof cell === 'object' ? cell : null);

export const isBest = (cell: Cell): boolean => measurementOf(cell)?.isBest ?? false;

export function cellText(cell: Cell): string {
  if (typeof cell === 'number') {
    if (Number.isNaN(cell)) return MISSING;
    return Number.isSafeInteger(cell) ? formatInteger(cell) : formatValue(cell);
  }
  return typeof cell === 'string' ? cell : (cell?.text ?? MISSING);
}

export function alignments({ columns, rows }: Table): ('left' | 'right')[] {
  const isNumber = (cell: Cell) => typeof cell === 'number' || measurementOf(cell)?.value != null;
  return columns.map(({ align }, at) => align ?? (rows.some((row) => isNumber(row[at])) ? 'right' : 'left'));
}

/** The header and the rows in some markup, padded so that the source reads as a table too. */
function markedUp(table: Table, escape: (text: string) => string, bold: (text: string) => string) {
  const { columns, rows } = table;
  const write = (cell: Cell, text = escape(cellText(cell))) => (isBest(cell) && text ? bold(text) : text);
  const texts = [
    columns.map(({ label }) => escape(label)),
    ...rows.map((row) => columns.map((_, at) => write(row[at]))),
  ];
  const widths = columns.map((_, at) => texts.reduce((most, row) => Math.max(most, row[at].length), 3));
  const sides = alignments(table);
  const [header, ...body] = texts.map((row) =>
    row.map((text, at) => (sides[at] === 'right' ? text.padStart(widths[at]) : text.padEnd(widths[at]))),
  );
  return { header, body, widths, sides };
}

/** It needs the package booktabs, and no other. */
export function tableLatex(table: Table): string {
  const { header, body, sides } = markedUp(table, latexText, (text) => `{\\bfseries\\boldmath ${text}}`);
  const line = (row: string[]) => `    ${row.join(' & ')} \\\\`;
  const notes = (table.notes ?? []).map(latexText).join(' ');
  const isWide = sum(markedUp(table, String, String).widths, (width) => width + 2) > LATEX_WIDTH;
  const floats = range(0, body.length || 1, LATEX_ROWS).flatMap((from) => [
    '\\begin{table}[htbp]',
    '  \\centering\\small',
    `  \\caption{${latexText(table.title)}${from > 0 ? ' (continued)' : ''}}\\smallskip`,
    ...(isWide ? SHRINK : []),
    `  \\begin{tabular}{${sides.map((side) => side[0]).join('')}}`,
    '    \\toprule',
    line(header),
    '    \\midrule',
    ...body.slice(from, from + LATEX_ROWS).map(line),
    '    \\bottomrule',
    `  \\end{tabular}${isWide ? '}' : ''}`,
    ...(notes && from + LATEX_ROWS >= body.length
      ? [`  \\par\\smallskip{\\footnotesize ${notes}\\par}`]
      : []),
    '\\end{table}',
  ]);
  return ['% Needs \\usepackage{booktabs}.', ...floats, ''].join('\n');
}

/** In GitHub's dialect. */
export function tableMarkdown(table: Table): string {
  const { header, body, widths, sides } = markedUp(table, markdownText, (text) => `**${text}**`);
  const rule = widths.map((width, at) => (sides[at] === 'right' ? ':' : '').padStart(width, '-'));
  const grid = [header, rule, ...body].map((row) => `| ${row.join(' | ')} |`).join('\n');
  // At the start of a line these would begin a list, a heading or a rule.
  const notes = (table.notes ?? []).map((note) =>
    markdownText(note).replace(/^[-+#]|(?<=^\d+)[.)](?= |$)/, '\\$&'),
  );
  const title = markdownText(table.title);
  return [title && `**${title}**`, grid, ...notes].filter(Boolean).join('\n\n') + '\n';
}

/** Values are at full precision, and a column that has spreads is followed by one that holds them. */
export function tableCsv({ columns, rows }: Table): string {
  const hasSpread = columns.map((_, at) => rows.some((row) => measurementOf(row[at])?.spread != null));
  function valueOf(cell: Cell): CsvValue {
    const value = typeof cell === 'object' ? (cell?.value ?? cell?.text) : cell;
    return value === MISSING || Number.isNaN(value) ? null : value;
  }
  return toCsv(
    columns.flatMap(({ label }, at) => (hasSpread[at] ? [label, `${label} (spread)`] : [label])),
    rows.map((row) =>
      columns.flatMap((_, at) => [
        valueOf(row[at]),
        ...(hasSpread[at] ? [valueOf(measurementOf(row[at])?.spread ?? null)] : []),
      ]),
    ),
  );
}
