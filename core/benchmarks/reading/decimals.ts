/** Rewrites decimal commas and groups of thousands as plain numbers, digit for digit. */
import type { DecimalMark } from '../../formats/tables/numbers.ts';
import type { Remarks } from '../../formats/tables/remarks.ts';
import { namesText } from './values.ts';

const form = (mark: string, groups: string) =>
  new RegExp(
    String.raw`^[+-]?(?:[1-9]\d{0,2}(?:[${groups}\s'’]\d{3})+|\d+)(?:[${mark}]\d+)?(?:e[+-]?\d+)?$`,
    'i',
  );
const FORMS = { '.': form('.', ','), ',': form(',', '.') };
const MARKED = /^[+-]?\d+(?:[.,\s'’]\d+)+(?:e[+-]?\d+)?$/i;

/** A typeset minus, or full-width digits. */
function inAscii(cell: string): string {
  if (!/^[+-]?[−－０-９]/.test(cell)) return cell;
  const plain = cell.normalize('NFKC').replace('−', '-');
  return /^[+-]?\d[\d.,\s]*$/.test(plain) ? plain : cell;
}

interface Numbers {
  /** The names of the columns, where they have any. */
  fields: string[];
  rows: string[][];
  delimiter: string;
  lineOf: (row: number) => number;
}

/** In place. A column's own cells say which mark it has; else the rest of the file; else a semicolon between cells. */
export function plainNumbers(
  { fields, rows, delimiter, lineOf }: Numbers,
  given: DecimalMark | undefined,
  remarks: Remarks,
): void {
  // For each column: how many more cells read only with a point than only with a comma, and the first that a comma would change.
  const columns = new Map<number, { lead: number; changed: number }>();
  rows.forEach((row, index) =>
    row.forEach((written, at) => {
      const cell = (row[at] = inAscii(written));
      if (!MARKED.test(cell) || namesText(fields[at] ?? '')) return;
      const column = columns.get(at) ?? { lead: 0, changed: -1 };
      const [point, comma] = [FORMS['.'].test(cell), FORMS[','].test(cell)];
      column.lead += Number(point) - Number(comma);
      if (column.changed < 0 && (point || comma) && /[^\d.e+-]/i.test(cell)) column.changed = index;
      columns.set(at, column);
    }),
  );
  const markFor = (lead: number) => (lead > 0 ? '.' : lead < 0 ? ',' : undefined);
  const all = [...columns.values()];
  const hasCommas = all.some(({ changed }) => changed >= 0);
  const ofFile =
    given ??
    markFor(all.reduce((sum, { lead }) => sum + lead, 0)) ??
    (hasCommas && delimiter === ';' ? ',' : undefined);

  for (const [at, { lead, changed }] of columns) {
    const mark = given ?? markFor(lead) ?? (changed < 0 && delimiter === ',' ? '.' : ofFile);
    if (changed < 0 && mark !== ',') continue;
    if (!mark && rows[changed][at].includes(',')) {
      const cell = `"${rows[changed][at]}" in ${fields[at] ?? `column ${at + 1}`}`;
      remarks.problem(
        `${cell} is ambiguous: its comma may mark decimals or thousands, so the column stays text. Say which with {setting:decimal}.`,
        lineOf(changed),
      );
      continue;
    }
    remarks.note(
      mark === ','
        ? 'Its numbers were read with a decimal comma.'
        : 'Its numbers have separators of thousands.',
    );
    for (const row of rows) {
      const cell = row[at] ?? '';
      // A cell with both marks needs no help.
      const own = /\..*,/.test(cell) ? ',' : /,.*\./.test(cell) ? '.' : (mark ?? '.');
      if (FORMS[own].test(cell))
        row[at] = cell.replace(own === ',' ? /[.\s'’]/g : /[,\s'’]/g, '').replace(',', '.');
    }
  }
}
