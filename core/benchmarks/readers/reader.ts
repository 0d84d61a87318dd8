/** What a reader of one tool's results is. To add one, write it beside these and list it in `index.ts`. */
import type { Fields } from '../../formats/tables/json-layouts.ts';
import { isNumber } from '../reading/cell-values.ts';
import { Cells, type Flattener } from '../reading/cells.ts';

/** One row. */
export interface Entry {
  cells: Cells;
  /** Its number among its point's repetitions; null for an aggregate. */
  repetition: number | null;
  failed?: boolean;
  family?: string;
  /** The column and the factor that give a common metric, where the profile's rules do not. Null for none. */
  metrics?: Record<string, [column: string, factor: number] | null>;
}

export interface Part {
  /** What holds for all of its entries. */
  meta?: Cells;
  entries: Entry[];
}

export interface Reader {
  format: string;
  /** The engine that all of this tool's results are of. */
  engine?: string;
  /** Whether it is the lab's own layout, of which the profile speaks. */
  isLab?: boolean;
  /** A record is a JSON object, or a row of a table. */
  recognises(record: Fields): boolean;
  read(record: Fields, flat: Flattener): Part;
}

export const hasAllFields = (record: unknown, ...keys: string[]): boolean =>
  typeof record === 'object' && record !== null && keys.every((key) => key in record);

/** A row for each measurement, with the cells of `common`; or, without any, `common` alone as an aggregate. */
export function repetitions(
  common: Cells,
  measurements: Cells[],
  more: Partial<Entry> = {},
  ifAggregate = more,
): Entry[] {
  if (measurements.length === 0) return [{ cells: common, repetition: null, ...ifAggregate }];
  common.put('n_reps', String(measurements.length), 'found');
  return measurements.map((cells, index) => ({
    cells: cells.putAll(common, 'point'),
    repetition: index + 1,
    ...more,
  }));
}

export const IN_MS: Partial<Record<string, number>> = { ns: 1e-6, us: 1e-3, ms: 1, s: 1000 };

/** For rows of this family whose latency is a column of seconds. */
export const latencyInSeconds =
  (family: string) =>
  (column: string): Partial<Entry> => ({ family, metrics: { common_latency_ms: [column, 1000] } });

/** The numbers of a list, each as the one cell of a row. */
export function samples(name: string, list: unknown[], flat: Flattener): Cells[] {
  const numbers = list.map(String).filter(isNumber);
  if (numbers.length < list.length)
    flat.warnings.note(`What is not a number among the values of ${name} was passed over.`);
  return numbers.map((value) => new Cells().set(name, value));
}

/** Copies a cell under a name that other tools' rows have too. */
export function alias(cells: Cells, name: string, ...sources: string[]): Cells {
  const value = sources.map((source) => cells.get(source)).find(Boolean);
  return value && !cells.has(name) ? cells.set(name, value) : cells;
}
