/** The shapes that a table takes in JSON, and dotted paths into a record. */

export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});
export const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

const isScalar = (value: unknown) => typeof value !== 'object' || value === null;
const isNumbered = (value: Fields) => Object.keys(value).every((key) => /^\d+$/.test(key));
const STATISTIC = /^(?:mean|avg|median|std|stddev|min|max|p\d+|unit|value)$/i;

/** Rows from `{columns, data}`, which is pandas' "split" and the table of Weights & Biases. */
function splitRows({ columns, data, index }: Fields): Fields[] | null {
  const names = listOf(columns).map((name) =>
    [name]
      .flat()
      .filter((part) => isScalar(part) && part !== '')
      .join('_'),
  );
  if (names.length === 0 || !Array.isArray(data) || data.some((row) => listOf(row).length !== names.length))
    return null;
  return data.map((row, at) => {
    const label = listOf(index)[at];
    const cells = names.map((name, column) => [name, listOf(row)[column]]);
    return Object.fromEntries(
      typeof label === 'number' || !label ? cells : [['index', label], ...cells],
    ) as Fields;
  });
}

/**
 * The records of an object that is a whole table, in any orient of pandas' `to_json`; else the object itself. Where rows
 * have names and not numbers, `isColumn` helps to tell them from the columns. Without it, such an object stays one record.
 */
export function recordsOf(value: Fields, isColumn?: (name: string) => boolean): Fields[] {
  if (Array.isArray(value.data)) {
    const hasOnly = (keys: RegExp) => Object.keys(value).every((key) => keys.test(key));
    if (hasOnly(/^(schema|data)$/) && 'fields' in fieldsOf(value.schema) && value.data.every(isFields))
      return value.data;
    return (hasOnly(/^(columns|index|data)$/) && splitRows(value)) || [value];
  }
  for (const key in value) if (!isFields(value[key])) return [value];
  const [outer, parts] = [Object.keys(value), Object.values(value) as Fields[]];
  const inner = [...new Set(parts.flatMap((part) => Object.keys(part)))];
  if (inner.length === 0) return [value];
  if (isNumbered(value)) return parts;
  const transposed = (label: (row: string) => Fields) =>
    inner.map((row) => ({
      ...label(row),
      ...Object.fromEntries(outer.map((name, at) => [name, parts[at][row]])),
    }));
  if (parts.every((part) => isNumbered(part) && Object.keys(part).length > 0)) return transposed(() => ({}));

  const isGrid = outer.length > 1 && parts.every((part) => Object.keys(part).length > inner.length / 2);
  if (!isGrid || !isColumn) return [value];
  const [asRows, asColumns] = [
    parts.map((part, at) => ({ index: outer[at], ...part })),
    () => transposed((index) => ({ index })),
  ];
  if (inner.some(isColumn) || (outer.length > 2 && [...flatten(parts[0]).keys()].some(isColumn)))
    return asRows;
  if (inner.some((name) => STATISTIC.test(name))) return [value];
  if (outer.some(isColumn)) return inner.length > 1 ? asColumns() : [value];
  // Otherwise the types tell, since a column has one. With numbers alone, it may as well be one record.
  const typesOf = (part: Fields) =>
    new Set(
      Object.values(part).flatMap((cell) => (cell === null ? [] : isNumeric(cell) ? 'number' : typeof cell)),
    );
  const types = parts.map((part) => [...typesOf(part)].sort().join());
  if (
    outer.length < 3 ||
    types.every((type) => type === 'number') ||
    types.some((type) => type.includes('object'))
  )
    return [value];
  return new Set(types).size > 1 && types.every((type) => !type.includes(',')) ? asColumns() : asRows;
}

export interface NestedTable {
  /** The dotted path to it; empty if its columns are the object's own keys. */
  path: string;
  rows: Fields[];
}

/** Keys under which lists describe the set-up, and are no results. */
const SETTINGS =
  /(?:^|[._])(?:config|args|env|environment|meta|metadata|settings|hardware|system|gpus|devices|cpus)(?:\.|$)/i;
/** A longer list would be of no use in one row. */
const LONG_LIST = 16;
/** Tables are looked for inside so many objects. */
const TABLE_DEPTH = 3;

function holdsList(value: Fields, depth = TABLE_DEPTH): boolean {
  for (const key in value) {
    const inner = value[key];
    if (Array.isArray(inner) || (depth > 0 && isFields(inner) && holdsList(inner, depth - 1))) return true;
  }
  return false;
}

/** Takes the tables that `accept` chooses out of an object, and returns the rest of it. */
function extractTables(
  value: Fields,
  accept: (table: NestedTable) => boolean,
  path = '',
  depth = TABLE_DEPTH,
): Fields {
  const rest = { ...value };
  const offer = (rows: Fields[] | null, at: string, keys: string[]) => {
    if (rows?.length && accept({ path: at, rows })) for (const key of keys) delete rest[key];
  };
  offer(splitRows(value), path, ['columns', 'data', 'index']);
  const columnsByLength = new Map<number, string[]>();
  for (const [key, inner] of Object.entries(rest)) {
    const at = path ? `${path}.${key}` : key;
    if (isFields(inner) && depth > 0) rest[key] = extractTables(inner, accept, at, depth - 1);
    else if (!Array.isArray(inner)) continue;
    else if (inner.every(isFields)) offer(inner, at, [key]);
    else if (inner.every(isScalar))
      columnsByLength.set(inner.length, [...(columnsByLength.get(inner.length) ?? []), key]);
  }
  for (const [length, keys] of columnsByLength) {
    const rowAt = (_: unknown, row: number) =>
      Object.fromEntries(keys.map((key) => [key, listOf(value[key])[row]]));
    if (length > 1 && keys.length > 1) offer(Array.from({ length }, rowAt), path, keys);
  }
  return rest;
}

const isNumeric = (value: unknown) =>
  value !== '' &&
  (typeof value === 'number' || (typeof value === 'string' && Number.isFinite(Number(value))));

/** The values that are no objects, by their dotted paths. A short list gives its items by number. */
export function flatten(
  value: unknown,
  path = '',
  into = new Map<string, unknown>(),
  depth = 8,
): Map<string, unknown> {
  if (isScalar(value) || depth === 0 || listOf(value).length > LONG_LIST) return into.set(path, value);
  for (const [key, inner] of Object.entries(value as object))
    flatten(inner, path ? `${path}.${key}` : key, into, depth - 1);
  return into;
}

/** Whether some column other than an id holds numbers that differ, as measurements do. */
function hasMeasurements(rows: Fields[]): boolean {
  const flat = rows.map((row) => flatten(row));
  return [...new Set(flat.flatMap((row) => [...row.keys()]))].some((name) => {
    const values = new Set(
      flat
        .map((row) => row.get(name))
        .filter(isNumeric)
        .map(Number),
    );
    const isCounted = rows.length === 2 && [...values].every(Number.isInteger);
    return values.size > 1 && !isCounted && !/(?:^|[._])(?:id|index|rank)$/i.test(name);
  });
}

/**
 * The tables of results inside a record: lists of records, or lists of one length as columns. A list with a column that
 * `isResult` knows is one. In a record that `isAlone` in its file and has no result of its own, so is any list of measurements.
 */
export function findTables(
  record: Fields,
  isResult: (path: string) => boolean,
  isAlone: boolean,
): { tables: NestedTable[]; rest: Fields } {
  const none = { tables: [], rest: record };
  if (!holdsList(record)) return none;
  const pick = (isTable: (table: NestedTable) => boolean) => {
    const tables: NestedTable[] = [];
    return { tables, rest: extractTables(record, (table) => isTable(table) && tables.push(table) > 0) };
  };
  const all = pick(() => true);
  if (all.tables.length === 0) return none;
  const own = flatten(all.rest);
  const hasOwnResult = [...own.keys()].some(isResult);
  if (hasOwnResult && !isAlone) return none;
  const known = pick(({ path, rows }) =>
    rows.slice(0, 100).some((row) => [...flatten(row, path).keys()].some(isResult)),
  );
  if (known.tables.length > 0 || hasOwnResult || !isAlone) return known;
  const isWrapper = ![...own.values()].some(isNumeric);
  // Lists of two are settings, such as betas and a range. So are whole numbers, such as each stage's depth and heads.
  const isWhole = (row: Fields) => Object.values(row).every((value) => Number.isInteger(Number(value)));
  const areSettings = ({ path, rows }: NestedTable) =>
    path === '' && (rows.length === 2 || rows.every(isWhole));
  return pick(
    (table) =>
      !SETTINGS.test(table.path) &&
      (table.rows.length > LONG_LIST ||
        (isWrapper && all.tables.length === 1) ||
        (hasMeasurements(table.rows) && !areSettings(table))),
  );
}

/** The items of a list, and of the lists in it, to a depth that no real file passes. */
const itemsOf = (value: unknown) =>
  listOf(value)
    .flat(8)
    .filter((item) => !Array.isArray(item));

/** What a dotted path such as `messages.content` leads to. A list on the way gives each of its items, or one by its number. */
export function valuesAt(value: unknown, path: string, onIndex?: (length: number) => void): unknown[] {
  if (path === '') return Array.isArray(value) ? itemsOf(value) : [value];
  if (isScalar(value)) return [];
  // A key may hold dots itself.
  for (let end = path.length; end > 0; end = path.lastIndexOf('.', end - 1)) {
    const key = path.slice(0, end);
    if (!Object.hasOwn(value as object, key) || (key === 'length' && Array.isArray(value))) continue;
    if (Array.isArray(value)) onIndex?.(value.length);
    return valuesAt((value as Fields)[key], path.slice(end + 1), onIndex);
  }
  return itemsOf(value).flatMap((item) => valuesAt(item, path, onIndex));
}

/** The paths to the strings in a value, three keys deep. */
export function textPaths(value: unknown, path = '', into = new Set<string>(), depth = 3): Set<string> {
  if (typeof value === 'string') return into.add(path);
  for (const item of itemsOf(listOf(value).slice(0, 100))) textPaths(item, path, into, depth);
  for (const [key, inner] of depth > 0 ? Object.entries(fieldsOf(value)).slice(0, 200) : [])
    textPaths(inner, path ? `${path}.${key}` : key, into, depth - 1);
  return into;
}
