/** Reads the numbers in a table's columns: decimal commas, groups of thousands, and units. */
import { least } from 'd3-array';
import { formatList } from '../../system/units.ts';
import { toAsciiDigits, multiply, isIdentifierColumn, parseAmount, type DecimalMark } from '../numbers.ts';
import type { Row } from './csv.ts';
import {
  factorOfSuffix,
  kindOfCell,
  magnitudeOf,
  parseUnit,
  splitQuantity,
  splitScaledName,
  unitsInName,
  type Unit,
} from './units.ts';
import { ReadWarnings } from './warnings.ts';

export interface Columns {
  fields: string[];
  rows: Row[];
  /** Null for JSON. */
  delimiter: string | null;
  /** The units that are not in the names, by field. */
  units: Map<string, string>;
}

const form = (mark: string, groups: string) =>
  new RegExp(
    String.raw`^[+-]?(?:[1-9]\d{0,2}(?:[${groups}\s'\u2019]\d{3})+|\d+)(?:[${mark}]\d+)?(?:e[+-]?\d+)?$`,
    'i',
  );
const FORMS = { '.': form('.', ','), ',': form(',', '.') };
const MARKED = /^[+-]?\d+(?:[.,\s'’]\d+)+(?:e[+-]?\d+)?$/i;
/** Most tables have no such cell, and nothing to rewrite. */
const NOT_PLAIN = /^[+-]?(?:\d+(?:\.\d+[.,\s'’]|[,\s'’])\d|[−－０-９])/;

/** Gives the decimal mark of a column whose own cells, such as "1,234", do not tell it. `ofFile` is the others'. */
type MarkChooser = (column: number, hasCommas: boolean, ofFile?: DecimalMark) => DecimalMark | undefined;

/**
 * Rewrites numbers in place, digit for digit, with a decimal point and no groups. A column's own cells say which mark
 * it has; else the rest of the file; else a semicolon between cells.
 */
export function normalizeDecimals(
  { fields, rows, delimiter }: Omit<Columns, 'units'>,
  given: DecimalMark | MarkChooser | undefined,
  warnings: ReadWarnings,
): void {
  if (!given && !rows.some(({ cells }) => cells.some((cell) => NOT_PLAIN.test(cell)))) return;
  // For each column: how many more cells read only with a point than only with a comma, and the first that a comma would change.
  const columns = new Map<number, { lead: number; changed?: Row }>();
  const holdsText = fields.map(isIdentifierColumn);
  for (const row of rows)
    row.cells.forEach((written, at, cells) => {
      const cell = (cells[at] = toAsciiDigits(written));
      if (holdsText[at] || !MARKED.test(cell)) return;
      const column = columns.get(at) ?? { lead: 0 };
      const [point, comma] = [FORMS['.'].test(cell), FORMS[','].test(cell)];
      column.lead += Number(point) - Number(comma);
      if (!column.changed && (point || comma) && /[^\d.e+-]/i.test(cell)) column.changed = row;
      columns.set(at, column);
    });
  const markFor = (lead: number) => (lead > 0 ? '.' : lead < 0 ? ',' : undefined);
  const all = [...columns.values()];
  const ofFile =
    markFor(all.reduce((sum, { lead }) => sum + lead, 0)) ??
    (delimiter === ';' && all.some(({ changed }) => changed) ? ',' : undefined);

  for (const [at, { lead, changed }] of columns) {
    const hasCommas = !!changed?.cells[at].includes(',');
    const usual = !changed && delimiter === ',' ? '.' : ofFile;
    const mark =
      typeof given === 'string' ? given : (markFor(lead) ?? (given ? given(at, hasCommas, usual) : usual));
    if (!changed && mark !== ',') continue;
    if (!mark && changed && hasCommas) {
      const cell = `"${changed.cells[at]}" in ${fields[at] ?? `column ${at + 1}`}`;
      warnings.problem(
        `${cell} is ambiguous: its comma may mark decimals or thousands, so the column stays text. Say which with {setting:decimal}.`,
        changed.line,
      );
      continue;
    }
    warnings.note(
      mark === ','
        ? 'Its numbers were read with a decimal comma.'
        : 'Its numbers have separators of thousands.',
    );
    for (const { cells } of rows) {
      const cell = cells[at] ?? '';
      // A cell with both marks needs no help.
      const own = /\..*,/.test(cell) ? ',' : /,.*\./.test(cell) ? '.' : (mark ?? '.');
      if (FORMS[own].test(cell))
        cells[at] = cell.replace(own === ',' ? /[.\s'’]/g : /[,\s'’]/g, '').replace(',', '.');
    }
  }
}

const NO_UNIT: Unit = { text: '', dimension: '', factor: 1 };

/** A unit, perhaps after a magnitude, as in "1.2k tok/s". */
function unitOfSuffix(suffix: string): Unit | null {
  const [, magnitude, rest = ''] = /^([kKM])(?:$| ?(tok.*|(?<= ).+))/.exec(suffix) ?? [];
  if (!magnitude) return parseUnit(suffix);
  const unit = rest ? parseUnit(rest) : NO_UNIT;
  return unit && { ...unit, factor: unit.factor * (magnitudeOf(magnitude) as number) };
}

/** A name does not always spell what is counted as its cells do: "items_s" may hold "img/s". */
const looseDimension = ({ dimension }: Unit) =>
  dimension.replace(/\b(?!(?:time|bytes)\b)\w+(?=\/)|(?<=\/)(?!(?:time|bytes)\b)\w+/g, '');

/**
 * How to turn a column of quantities into numbers: the unit that they get, and each suffix's factor. Null for a column
 * that holds none, or other text too. `conflict` if they cannot be brought to one unit.
 */
function planConversion(
  name: string,
  cells: string[],
  isMetric: boolean,
): { unit: string; isInName: boolean; factors: Map<string, number> } | 'conflict' | null {
  const units = new Map<string, Unit>();
  let hasBare = false;
  for (const cell of cells) {
    const suffix = splitQuantity(cell)?.[1];
    const unit = suffix ? (units.get(suffix) ?? unitOfSuffix(suffix)) : null;
    if (unit) units.set(suffix as string, unit);
    else if (suffix === '') hasBare = true;
    else if (kindOfCell(cell) !== 'missing') return isMetric && suffix ? 'conflict' : null;
  }
  const measured = [...units.values()].filter(({ dimension }) => dimension);
  // "7B" is the name of a size, and so is "8k" outside a metric.
  if (measured.every(({ text }) => /^b$/i.test(text)) && !(isMetric && measured.length < units.size))
    return null;
  const smallest = least(measured, ({ factor }) => factor) ?? NO_UNIT;
  const named = smallest === NO_UNIT ? [NO_UNIT] : unitsInName(name);
  const inName = named.find((unit) => looseDimension(unit) === looseDimension(smallest));
  if (measured.some(({ dimension }) => dimension !== smallest.dimension)) return 'conflict';
  if (!inName && ((isMetric && named.length > 0) || (hasBare && units.size > 1))) return 'conflict';
  const target = inName ?? parseUnit(smallest.text) ?? NO_UNIT;
  const factorOf = ({ dimension, factor }: Unit) => (dimension ? factor / target.factor : factor);
  const factors = new Map(Array.from(units, ([suffix, unit]) => [suffix, factorOf(unit)]));
  return { unit: target.text, isInName: !!inName, factors };
}

/** One cell such as "1.2 s" as a number in the unit of its name. Any other cell is returned as it is. */
export function convertQuantity(name: string, cell: string): string {
  if (/\d$/.test(cell)) return cell;
  const [number, suffix] = splitQuantity(cell) ?? [];
  const plan = suffix ? planConversion(name, [cell], true) : null;
  if (!suffix || !plan || plan === 'conflict' || !plan.isInName || Number.isNaN(Number(number))) return cell;
  return String(multiply(Number(number), plan.factors.get(suffix) as number));
}

/** Rewrites the table's numbers in place as plain ones. Quantities get the unit of their column's name, or the smallest. */
export function normalizeNumbers(
  table: Columns,
  options: { decimal?: DecimalMark; isMetric: (name: string) => boolean; isLabel: (name: string) => boolean },
  warnings: ReadWarnings,
): void {
  const { fields, rows, units } = table;
  const toScale: [cells: string[], at: number, factor: number][] = [];
  const converted: string[] = [];
  fields.forEach((name, at) => {
    // Most columns hold plain numbers or plain words, which this finds out quickly.
    const first = rows.find(
      ({ cells }) =>
        /[^\d.,-]/.test(cells[at] ?? '') &&
        kindOfCell(cells[at]) !== 'missing' &&
        Number.isNaN(Number(cells[at])),
    );
    if (!first || !splitQuantity(first.cells[at]) || isIdentifierColumn(name) || options.isLabel(name))
      return;
    const plan = planConversion(
      name,
      rows.map(({ cells }) => cells[at] ?? ''),
      options.isMetric(name),
    );
    if (plan === 'conflict')
      warnings.note(`The units in ${name} are unknown or do not agree, so the column stays text.`);
    if (plan === 'conflict' || !plan) return;
    const stated = parseUnit(units.get(name) ?? '')?.factor;
    const toStated = stated && !plan.isInName ? (parseUnit(plan.unit)?.factor ?? stated) / stated : 1;
    for (const { cells } of rows) {
      const [number, suffix] = splitQuantity(cells[at] ?? '') ?? [];
      if (!number || !suffix) continue;
      cells[at] = number;
      const factor = (plan.factors.get(suffix) as number) * toStated;
      if (factor !== 1) toScale.push([cells, at, factor]);
    }
    if (!plan.isInName && !stated) units.set(name, plan.unit);
    // A unit in brackets that each cell repeats, as nvidia-smi writes it, needs no word.
    if (!name.endsWith(']') || plan.factors.size > 1)
      converted.push(plan.unit ? `${name} (${plan.unit})` : name);
  });
  normalizeDecimals(table, options.decimal, warnings);
  for (const [cells, at, factor] of toScale) {
    const value = Number(cells[at]);
    // A number that stayed ambiguous must not pass for one in the column's unit.
    cells[at] = Number.isNaN(value) ? `${cells[at]} × ${factor}` : String(multiply(value, factor));
  }
  if (converted.length > 0)
    warnings.note(`Cells with units were read as numbers: ${formatList(converted, 10)}.`);
}

/**
 * The values of some columns, row by row: null where one is missing, and NaN where it is no number. A count is scaled by
 * its cell ("124M") or else by its column ("params_M"). Any other column, such as a loss, is taken to stay under 1,000,
 * so that "3,412" has a decimal comma.
 */
export function readAmounts(
  table: Columns,
  columns: { at: number; isCount: boolean }[],
): (number | null)[][] {
  const split = table.rows.map(({ cells }) => columns.map(({ at }) => splitQuantity(cells[at] ?? '')));
  const rows = split.map((row) => ({ cells: row.map((parts) => parts?.[0] ?? ''), line: 0 }));
  const chooseMark: MarkChooser = (column, hasCommas, ofFile) =>
    columns[column].isCount ? (ofFile ?? (table.delimiter === ';' ? ',' : '.')) : hasCommas ? ',' : '.';
  normalizeDecimals({ fields: [], rows, delimiter: table.delimiter }, chooseMark, new ReadWarnings());
  const factors = columns.map(({ at, isCount }) => (isCount ? factorOfColumn(table, at) : 1));
  return rows.map(({ cells }, index) =>
    columns.map(({ at }, column) => {
      const suffix = split[index][column]?.[1];
      if (suffix === undefined) return kindOfCell(table.rows[index].cells[at]) === 'missing' ? null : NaN;
      const own = factorOfSuffix(suffix) ?? NaN;
      return multiply(parseAmount(cells[column]) ?? NaN, suffix ? own : factors[column]);
    }),
  );
}

/** What a column's name, or its cell in a row of units, multiplies its counts by. */
export function factorOfColumn({ fields, units }: Columns, at: number): number {
  const unit = units.get(fields[at])?.replace(/^[[(](.*)[\])]$/, '$1');
  const { factor } = splitScaledName(fields[at]);
  return factor === 1 && unit ? (factorOfSuffix(unit) ?? 1) : factor;
}
