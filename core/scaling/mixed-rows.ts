/** Notices a table whose rows are of several recipes, through which one law would be fitted. */
import { group, sum } from 'd3-array';
import type { Row } from '../formats/tables/csv.ts';
import { formatList } from '../system/units.ts';
import type { Point } from './law.ts';

/** Runs that differ in these alone are repetitions of one recipe. */
const OF_REPETITIONS = /seed|repe[at]|replica|trial|loss|^acc|\/acc/i;

/**
 * A column names a recipe if runs of one size and length differ in it, and each of its values comes back at another
 * size or length, as a run's name or result does not. `rows` has the row of each point.
 */
export function mixedRowsNotes(fields: string[], rows: Row[], points: Point[], by?: number): string[] {
  const places = points.map(
    ({ params, tokens }, at) => `${params} ${tokens} ${by === undefined ? '' : rows[at].cells[by]}`,
  );
  const placeCount = new Set(places).size;
  if (placeCount === places.length) return [];
  const mixed = fields.filter((field, column) => {
    if (OF_REPETITIONS.test(field)) return false;
    const placesOfValues = group(places, (_, at) => rows[at].cells[column]?.trim() ?? '');
    const counts = [...placesOfValues.values()].map((own) => new Set(own).size);
    return counts.every((count) => count > 1) && sum(counts) > placeCount;
  });
  if (mixed.length === 0) return [];
  const remedy = by === undefined ? ', or compare them with {setting:by}' : '';
  return [
    `Runs of one size and length differ in ${formatList(mixed.map((field) => `"${field}"`))}, and one law is fitted through them all. Choose one value with {setting:where}${remedy}.`,
  ];
}
