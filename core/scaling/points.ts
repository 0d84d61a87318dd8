/** Reads the points of a scaling law from a user's table. */
import { decimalMarkOf, parseLocalAmount } from '../formats/tables/numbers.ts';
import { openTable, type Table } from '../formats/tables/table.ts';
import { fieldIndex, sameField } from '../formats/tables/table-records.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { abridge, formatInteger, plural } from '../system/units.ts';
import { MAX_POINTS } from './fit.ts';
import type { Point } from './law.ts';

type Key = keyof Point;
const KEYS: Key[] = ['params', 'tokens', 'loss'];
const MAX_ROWS = 100_000;

/** What a column may be called, the likeliest first, in lower case and without punctuation. */
const NAMES: Record<Key, string[]> = {
  params:
    'params parameters nparams numparams nparameters numparameters paramcount totalparams modelsize n'.split(
      ' ',
    ),
  tokens: 'tokens ntokens numtokens trainingtokens traintokens totaltokens tokensseen d'.split(' '),
  loss: 'loss valloss finalvalloss finalloss validationloss evalloss testloss l'.split(' '),
};
const ABSENT = /^(|nan|n\/a|na|null|none|-|–|—|[+-]?inf(inity)?|#n\/a)$/i;
/** A header such as "params (M)" gives the unit of its column. */
const UNIT = /[([]\s*(?:in )?(k|m|b|g|t|thousands?|millions?|billions?|trillions?)\s*[)\]]$/i;

export interface TableChoice {
  /** By name, where the table's own are unusual. */
  columns?: Partial<Record<Key, string>>;
  /** Only the rows that have all of these values. */
  where?: { column: string; value: string }[];
}

function guessColumn(fields: string[], key: Key): string | undefined {
  const plain = fields.map((field) =>
    field
      .replace(UNIT, '')
      .toLowerCase()
      .replace(/[^\p{L}\d]/gu, ''),
  );
  return NAMES[key].map((name) => fields[plain.indexOf(name)]).find(Boolean);
}

export interface TableSurvey {
  fields: string[];
  columns: Partial<Record<Key, string>>;
}

export function surveyTable(file: string): TableSurvey {
  const { fields } = openTable(file, 'loss');
  return { fields, columns: Object.fromEntries(KEYS.map((key) => [key, guessColumn(fields, key)])) };
}

export function isScalingTable(file: string): boolean {
  try {
    return Object.values(surveyTable(file).columns).every(Boolean);
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}

function requireColumn(
  file: string,
  { fields }: Table,
  name: string | undefined,
  wanted: string,
  hint: string,
): number {
  const index = name === undefined ? -1 : fieldIndex(fields, name);
  if (index >= 0) return index;
  const message = `${file} has no column "${name ?? wanted}". It has ${abridge(fields.filter(Boolean), 20) || 'no header'}.`;
  throw refusal('no-such-column', message, hint);
}

function selectRows(
  file: string,
  table: Table,
  where: NonNullable<TableChoice['where']>,
): [string[], number][] {
  const tests = where.map(({ column, value }) => ({
    index: requireColumn(file, table, column, column, 'Check {setting:where}.'),
    value,
  }));
  const matches = (cell = '', value: string) =>
    sameField(cell, value) || (cell.trim() !== '' && value.trim() !== '' && Number(cell) === Number(value));
  const rows: [string[], number][] = [];
  for (const [cells, row] of table.rows) {
    if (row > MAX_ROWS || rows.length > 2 * MAX_POINTS) {
      const limits = `A fit takes ${formatInteger(MAX_POINTS)} points, from a table of up to ${formatInteger(MAX_ROWS)} rows.`;
      throw refusal(
        'too-many-points',
        `${file} is too long. ${limits}`,
        'Give only the final loss of each run.',
      );
    }
    // Tables that were joined with `cat` repeat their header.
    const isHeader = table.fields.every((field, i) => sameField(field, cells[i] ?? ''));
    const isComment = cells[0]?.startsWith('#') && cells.slice(1).every((cell) => cell.trim() === '');
    if (!isHeader && !isComment && tests.every(({ index, value }) => matches(cells[index], value)))
      rows.push([cells, row]);
  }
  if (rows.length > 0 || where.length === 0) return rows;
  const wanted = where.map(({ column, value }) => `${column} "${value}"`).join(' and ');
  throw refusal('no-such-rows', `No row of ${file} has ${wanted}.`, 'Check {setting:where}.');
}

export function readPoints(
  file: string,
  { columns = {}, where = [] }: TableChoice,
): { points: Point[]; notes: string[] } {
  const table = openTable(file, columns.loss ?? 'loss');
  const indices = KEYS.map((key) =>
    requireColumn(
      file,
      table,
      columns[key] ?? guessColumn(table.fields, key),
      key,
      `Name the right one with --${key}-column.`,
    ),
  );
  if (new Set(indices).size < KEYS.length)
    throw refusal(
      'no-such-column',
      'The size, the tokens and the loss take a column each.',
      'Choose three different ones.',
    );
  const rows = selectRows(file, table, where);
  const cellsOf = (index: number) => rows.map(([cells]) => (cells[index] ?? '').trim());
  // In "3,412" the comma may be a decimal mark or not. Then the other columns decide, or else the separator.
  const usual = decimalMarkOf(indices.flatMap(cellsOf)) ?? (table.delimiter === ';' ? ',' : '.');

  const values = indices.map((index, place) => {
    const cells = cellsOf(index);
    const commaLoss = KEYS[place] === 'loss' && cells.some((cell) => cell.includes(','));
    const mark = decimalMarkOf(cells) ?? (KEYS[place] === 'loss' ? (commaLoss ? ',' : '.') : usual);
    const unit = UNIT.exec(table.fields[index])?.[1].replace(/^th.*/i, 'k')[0];
    return cells.map((cell, i) => {
      if (ABSENT.test(cell)) return null;
      const value = (unit && parseLocalAmount(cell + unit, mark)) || parseLocalAmount(cell, mark);
      if (value !== null && value > 0) return value;
      throw refusal(
        'bad-number',
        `${file}, row ${rows[i][1]}: "${cell.slice(0, 40)}" in the column "${table.fields[index]}" is not a number above 0.`,
        'Mend the cell, or leave it empty to skip the row.',
      );
    });
  });

  const points: Point[] = [];
  const skipped: string[] = [];
  rows.forEach(([, row], i) => {
    const [params, tokens, loss] = values.map((column) => column[i]);
    if (params && tokens && loss) points.push({ params, tokens, loss });
    else skipped.push(String(row));
  });
  const renamed = indices.flatMap((index, place) =>
    sameField(table.fields[index], KEYS[place]) || columns[KEYS[place]]
      ? []
      : `"${table.fields[index]}" as the ${KEYS[place]}`,
  );
  const notes = [
    ...(renamed.length > 0 ? [`Took the column ${renamed.join(', ')}.`] : []),
    ...(skipped.length > 0
      ? [`Skipped ${plural(skipped.length, 'row')} with a missing or infinite value: ${abridge(skipped)}.`]
      : []),
  ];
  return { points, notes };
}
