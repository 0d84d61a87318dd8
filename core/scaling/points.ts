/** Reads the points of a scaling law from a user's table. */
import { permute, sort } from 'd3-array';
import { multiply, parseAmount, parseLocalAmount } from '../formats/numbers.ts';
import { sameField } from '../formats/tables/columns.ts';
import type { Row } from '../formats/tables/csv.ts';
import { factorOfColumn, readAmounts } from '../formats/tables/number-columns.ts';
import { findColumn, matchesColumnName, readTable, type Table } from '../formats/tables/table.ts';
import { MAX_NAME, splitScaledName } from '../formats/tables/units.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { formatList, formatInteger, plural } from '../system/units.ts';
import { MAX_POINTS } from './fit.ts';
import { formatCount } from './format.ts';
import { flopsOf, type Point } from './law.ts';
import { mixedRowsNotes } from './mixed-rows.ts';

type Key = keyof Point;
const KEYS: Key[] = ['params', 'tokens', 'loss'];
const MAX_ROWS = 100_000;

/** What a column may be called, the likeliest first, in lower case and without punctuation. */
const NAMES = {
  params: `params parameters nparams numparams nparameters numparameters paramcount totalparams modelsize n
    parametercount totalparameters modelparams modelparameters`.split(/\s+/),
  tokens: `tokens ntokens numtokens trainingtokens traintokens totaltokens tokensseen d
    tokencount tokenstrained seentokens numinputtokensseen`.split(/\s+/),
  loss: 'loss valloss finalvalloss finalloss validationloss evalloss testloss l'.split(' '),
  flops: `flops compute trainingflops trainflops totalflops computeflops trainingcompute totalcompute
    traincompute totaltrainingflops computebudget flopsbudget totalflos c`.split(/\s+/),
};
type Quantity = keyof typeof NAMES;
/** No model is this small and no run this short, so such counts are in thousands or more. */
const LEAST_PLAUSIBLE = 2000;

export interface TableChoice {
  /** By name, where the table's own are unusual. */
  columns?: Partial<Record<Key, string>>;
  /** Only the rows that have all of these values. */
  where?: { column: string; value: string }[];
  /** The column that says which recipe a row is of, and the value in it that the others are compared with. */
  by?: { column: string; control?: string };
}

export interface TablePoints {
  points: Point[];
  /** With `by`, the recipe of each point. The control's points come first. */
  groups?: string[];
  notes: string[];
}

/** How likely a field is to hold a quantity, from 0 for the likeliest; Infinity if it has none of its names. */
function rankOf(field: string, quantity: Quantity): number {
  if (field.length > MAX_NAME) return Infinity;
  const { bare, factor } =
    quantity === 'loss' ? { bare: field.replace(/\s*[([].*/, ''), factor: 1 } : splitScaledName(field);
  // "PFLOPs" alone is compute, but "TFLOPs" is mostly a speed.
  if (bare === '' || /[./]$/.test(bare))
    return quantity === 'flops' && factor > 1e12 ? NAMES.flops.length : Infinity;
  const parts = bare
    .replace(/[._ ]mean$/i, '')
    .toLowerCase()
    .split(/[./]/);
  const ranks = parts.map((_, start) => {
    const name = parts
      .slice(start)
      .join('')
      .replace(/[^\p{L}\d]/gu, '')
      .replace(/flops?/, 'flops');
    const place = NAMES[quantity].indexOf(name);
    // A nested "d" is a width. A name that is nested gives way to any that is not, and "loss" to "val.loss".
    if (place < 0 || (start > 0 && name.length === 1)) return Infinity;
    return place + (start === 0 ? 0 : 100) + (start > 0 && start === parts.length - 1 ? 100 : 0);
  });
  // "loss" goes before "loss (std)".
  return Math.min(...ranks) + (bare === field ? 0 : 0.5);
}

/** Undefined if no field has a usual name, or if nested or qualified ones are equally likely. */
function guessColumn(fields: string[], quantity: Quantity): string | undefined {
  const ranks = fields.map((field) => rankOf(field, quantity));
  const best = Math.min(...ranks);
  const likeliest = fields.filter((_, at) => ranks[at] === best);
  return best === Infinity || (likeliest.length > 1 && (best >= 100 || (quantity === 'loss' && best % 1 > 0)))
    ? undefined
    : likeliest[0];
}

/** A missing count follows from the FLOPs, so their column stands in for it. */
function guessColumns(fields: string[]): Partial<Record<Key, string>> {
  const [params, tokens, loss, flops] = ([...KEYS, 'flops'] as const).map((key) => guessColumn(fields, key));
  return { params: params ?? (tokens && flops), tokens: tokens ?? flops, loss };
}

function openTable(file: string, maxRows: number, lossColumn?: string) {
  const isWanted = (name: string) =>
    lossColumn === undefined
      ? name.length > 1 && rankOf(name, 'loss') < Infinity
      : matchesColumnName(name, lossColumn);
  return readTable(file, { isWanted, maxRows });
}

export interface TableDescription {
  fields: string[];
  columns: Partial<Record<Key, string>>;
}

export function describeTable(file: string): TableDescription {
  const { fields } = openTable(file, 100);
  return { fields, columns: guessColumns(fields) };
}

export function isScalingTable(file: string): boolean {
  try {
    const { fields, columns } = describeTable(file);
    // A trainer's log has FLOPs and tokens too, but no parameters.
    return !!(columns.tokens && columns.loss && guessColumn(fields, 'params'));
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}

function noSuchColumn(file: string, { fields, hasHeader }: Table, name: string, hint: string): Error {
  const others = `${hasHeader ? 'It has' : 'It has no header, so its columns are called'} ${formatList(fields, 20) || 'none'}`;
  return refusal('no-such-column', `${file} has no column "${name}". ${others}.`, hint);
}

/** 1e-3 is 0.001, and "Web " is "web". */
function hasValue(cell: string, value: string): boolean {
  const amount = parseAmount(value);
  return (
    sameField(cell, value) ||
    (amount !== null && amount === (parseAmount(cell) ?? parseLocalAmount(cell, ',')))
  );
}

/** Each point's recipe, as its first row spells it. A number has the column's name before it. */
function groupPoints(
  file: string,
  table: Table,
  rows: Row[],
  points: Point[],
  by: NonNullable<TableChoice['by']>,
) {
  const at = findColumn(table.fields, by.column);
  if (at < 0) throw noSuchColumn(file, table, by.column, 'Check {setting:by}.');
  const names: string[] = [];
  const known = new Map<string, string>();
  const groups = rows.map(({ cells }) => {
    const cell = cells[at]?.trim() || '(empty)';
    // A column with more values than this is refused, so it need not be searched.
    const same = known.get(cell) ?? names.slice(0, 100).find((name) => hasValue(cell, name));
    if (same === undefined) names.push(cell);
    known.set(cell, same ?? cell);
    return same ?? cell;
  });
  const labelOf = (name: string) => (parseAmount(name) === null ? name : `${table.fields[at]} ${name}`);
  const { control: wanted } = by;
  const control =
    wanted === undefined
      ? names[0]
      : names.find((name) => hasValue(name, wanted) || labelOf(name) === wanted);
  if (control === undefined && wanted !== undefined) {
    const message = `No run has "${wanted}" in the column "${table.fields[at]}". It has ${formatList(names) || 'no values'}.`;
    throw refusal('no-such-rows', message, 'Check {setting:control}.');
  }
  const order = sort(groups.keys(), (i) => Number(groups[i] !== control));
  return { points: permute(points, order), groups: permute(groups, order).map(labelOf) };
}

function selectRows(file: string, table: Table, where: NonNullable<TableChoice['where']>): Row[] {
  const tests = where.map(({ column, value }) => {
    const at = findColumn(table.fields, column);
    if (at < 0) throw noSuchColumn(file, table, column, 'Check {setting:where}.');
    return ({ cells }: Row) => hasValue(cells[at] ?? '', value);
  });
  const rows = table.rows.filter((row) => tests.every((test) => test(row)));
  if (table.rows.length > MAX_ROWS || rows.length > 2 * MAX_POINTS) {
    const limits = `A fit takes ${formatInteger(MAX_POINTS)} points, from a table of up to ${formatInteger(MAX_ROWS)} rows.`;
    throw refusal(
      'too-many-points',
      `${file} is too long. ${limits}`,
      'Give only the final loss of each run.',
    );
  }
  if (rows.length > 0 || where.length === 0) return rows;
  const wanted = where.map(({ column, value }) => `${column} "${value}"`).join(' and ');
  throw refusal('no-such-rows', `No row of ${file} has ${wanted}.`, 'Check {setting:where}.');
}

export function readPoints(file: string, { columns: named = {}, where = [], by }: TableChoice): TablePoints {
  const table = openTable(file, MAX_ROWS + 1, named.loss);
  const { fields, notes } = table;
  const guessed = guessColumns(fields);
  const columns = KEYS.map((key) => {
    const name = named[key] ?? guessed[key];
    const at = name === undefined ? -1 : findColumn(fields, name);
    if (at < 0)
      throw noSuchColumn(file, table, name ?? key, `Name the right one with {setting:${key}Column}.`);
    const isCount = key !== 'loss';
    const isFlops =
      isCount &&
      (/flop|compute/i.test(fields[at]) || rankOf(fields[at], 'flops') < Infinity) &&
      rankOf(fields[at], key) === Infinity &&
      !/token|param/i.test(fields[at]);
    return { key, at, isCount, isFlops, factor: isCount ? factorOfColumn(table, at) : 1 };
  });
  if (new Set(columns.map(({ at }) => at)).size < KEYS.length || (columns[0].isFlops && columns[1].isFlops))
    throw refusal(
      'no-such-column',
      'The size, the tokens and the loss take a column each.',
      'Choose three different ones.',
    );

  const rows = selectRows(file, table, where);
  const points: Point[] = [];
  const kept: Row[] = [];
  const skipped: string[] = [];
  readAmounts({ ...table, rows }, columns).forEach((values, index) => {
    const { cells, line } = rows[index];
    const bad = columns.find((_, place) => !((values[place] ?? 1) > 0));
    if (bad)
      throw refusal(
        'bad-number',
        `${file}, line ${line}: "${cells[bad.at].slice(0, 40)}" in the column "${fields[bad.at]}" is not a number above 0.`,
        'Correct the cell, or leave it empty to skip the row.',
      );
    const [first, second, loss] = values;
    if (!first || !second || !loss) return void skipped.push(String(line));
    const divided = (flops: number, other: number) =>
      multiply(flops, 1 / flopsOf({ params: other, tokens: 1 }));
    kept.push(rows[index]);
    points.push({
      params: columns[0].isFlops ? divided(first, second) : first,
      tokens: columns[1].isFlops ? divided(second, first) : second,
      loss,
    });
  });

  const renamed = columns.filter(
    ({ key, at, isFlops }) => !sameField(fields[at], key) && !named[key] && !isFlops,
  );
  if (renamed.length > 0)
    notes.push(
      `Took the column ${renamed.map(({ key, at }) => `"${fields[at]}" as the ${key}`).join(', ')}.`,
    );
  for (const { key, at, isCount, isFlops, factor } of columns) {
    if (factor !== 1) notes.push(`The column "${fields[at]}" was read in units of ${formatCount(factor)}.`);
    if (isFlops) notes.push(`The ${key} were derived from the FLOPs in "${fields[at]}", by C = 6ND.`);
    if (isCount && points.length > 3 && points.every((point) => point[key] < LEAST_PLAUSIBLE))
      notes.push(
        `The ${key} are all under ${formatInteger(LEAST_PLAUSIBLE)}, so they may be in scaled units. If so, put the unit into the column's name, as in "${fields[at]} (M)".`,
      );
  }
  if (skipped.length > 0)
    notes.push(
      `Skipped ${plural(skipped.length, 'row')} with a missing or infinite value, on line ${formatList(skipped)}.`,
    );
  notes.push(...mixedRowsNotes(fields, kept, points, by && findColumn(fields, by.column)));
  return { points, ...(by && groupPoints(file, table, kept, points, by)), notes };
}
