/** Records of no known tool. Each is a row, unless it holds a table. */
import { findTables, isFields, listOf, type Fields } from '../../formats/tables/json-layouts.ts';
import { convertQuantity } from '../../formats/tables/number-columns.ts';
import { withoutTotalRecords } from '../../formats/tables/totals.ts';
import { isFalse } from '../reading/cell-values.ts';
import { Cells, type Flattener } from '../reading/cells.ts';
import type { Entry, Part, Reader } from './reader.ts';

const REPETITION_COLUMNS = [
  'rep_index',
  'rep',
  'repetition',
  'repetition_index',
  'repeat',
  'replicate',
  'trial',
  'run',
  'run_index',
  'iteration',
];
const ROW_LISTS = ['results', 'rows', 'records', 'runs', 'data', 'benchmarks', 'measurements'];

export const PLAIN_COLUMNS = [...REPETITION_COLUMNS, 'is_aggregate'];

/** It is a repetition if it says which. */
function entryOf(cells: Cells): Entry {
  const said = cells.get('is_aggregate');
  const number = REPETITION_COLUMNS.map((name) => cells.get(name) ?? '').find((text) =>
    /^\d+(\.0)?$/.test(text),
  );
  const isRepetition = said === undefined ? number !== undefined : isFalse(said);
  return { cells, repetition: isRepetition ? Number(number ?? 1) : null };
}

export interface PlainOptions {
  isLab: boolean;
  /** Tells the profile's metrics, by a name or by a dotted path that ends in one. */
  isMetric: (path: string) => boolean;
  /** Whether the file has one record only. */
  isAlone: boolean;
}

function readJsonRecord(record: Fields, flat: Flattener, { isMetric, isAlone }: PlainOptions): Part {
  const rowOf = (row: Fields) => {
    const cells = flat.cells(row);
    for (const [name, cell] of cells) if (isMetric(name)) cells.set(name, convertQuantity(name, cell));
    return entryOf(cells);
  };
  const key = ROW_LISTS.find(
    (name) => name in record && listOf(record[name]).length > 0 && listOf(record[name]).every(isFields),
  );
  const { tables, rest } = key
    ? { tables: [{ path: key, rows: record[key] as Fields[] }], rest: { ...record, [key]: null } }
    : findTables(record, isMetric, isAlone);
  if (tables.length === 0) return { entries: [rowOf(record)] };
  for (const { path } of key ? [] : tables)
    flat.warnings.note(
      path ? `The rows are those of ${path}.` : 'Its lists were read as the columns of a table.',
    );
  const { env, meta, ...top } = rest;
  const shared = new Cells();
  for (const [origin, part] of Object.entries({ env, meta, top }))
    flat.cells(part, isFields(part) ? '' : origin, shared, origin);
  const entries = tables.flatMap(({ path, rows }) =>
    withoutTotalRecords(rows, flat.warnings).map((row) => {
      const entry = rowOf(row);
      if (tables.length > 1) entry.cells.put('source_list', path, 'found');
      return entry;
    }),
  );
  return { meta: shared, entries };
}

export function plainReader(sourceFormat: 'json' | 'csv', options: PlainOptions): Reader {
  return {
    format: options.isLab ? `lab-${sourceFormat}` : sourceFormat,
    isLab: options.isLab,
    recognises: () => true,
    read: (record, flat) =>
      sourceFormat === 'json'
        ? readJsonRecord(record, flat, options)
        : { entries: [entryOf(flat.cells(record))] },
  };
}
