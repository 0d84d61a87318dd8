/** Records that no tool's reader knows: each is a row. */
import { Cells, fieldsOf, isFields, listOf, type Fields, type Flattener } from '../reading/cells.ts';
import { isFalse } from '../reading/values.ts';
import type { Entry, Reader } from './reader.ts';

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

function read(record: Fields, flat: Flattener) {
  const key = ROW_LISTS.find(
    (name) => listOf(record[name]).length > 0 && listOf(record[name]).every(isFields),
  );
  if (!key) return { entries: [entryOf(flat.cells(record))] };
  const { [key]: rows, env, meta, ...rest } = record;
  const shared = new Cells();
  for (const [origin, part] of Object.entries({ env, meta, top: rest }))
    flat.cells(part, isFields(part) ? '' : origin, shared, origin);
  return { meta: shared, entries: listOf(rows).map((row) => entryOf(flat.cells(row))) };
}

export const plain = (format: string, isLab: boolean): Reader => ({
  format,
  isLab,
  recognises: () => true,
  read,
});

const isNumbered = (value: unknown): value is Fields =>
  isFields(value) && Object.keys(value).length > 0 && Object.keys(value).every((key) => /^\d+$/.test(key));

/** The records of a JSON value: those of a list, or of a table as pandas writes it in any of its layouts. */
export function recordsOf(value: unknown): Fields[] {
  if (!isFields(value))
    return (Array.isArray(value) ? (value as unknown[]) : [value]).map((item) =>
      isFields(item) ? item : { value: item },
    );
  const inner = Object.values(value);
  if (isNumbered(value) && inner.every(isFields)) return inner;
  if (inner.length > 0 && inner.every(isNumbered)) {
    const rows = [...new Set(inner.flatMap((column) => Object.keys(column)))];
    return rows.map((row) =>
      Object.fromEntries(Object.entries(value).map(([name, column]) => [name, fieldsOf(column)[row]])),
    );
  }
  const [columns, data] = [listOf(value.columns), listOf(value.data)];
  if (
    columns.length > 0 &&
    data.every((row) => listOf(row).length === columns.length) &&
    Object.keys(value).every((key) => /^(columns|index|data)$/.test(key))
  )
    return data.map((row) => Object.fromEntries(columns.map((name, at) => [String(name), listOf(row)[at]])));
  return [value];
}
