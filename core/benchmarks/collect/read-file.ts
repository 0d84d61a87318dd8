/** Reads one file of results into rows. Its content, and not its name, says what it is. */
import fs from 'node:fs';
import { readText } from '../../formats/encoding.ts';
import { isLfsPointer, lfsRefusal } from '../../formats/lfs-pointer.ts';
import type { DecimalMark } from '../../formats/numbers.ts';
import { readCsv, type Row } from '../../formats/tables/csv.ts';
import { isJsonLines, readJson } from '../../formats/tables/json.ts';
import { isFields, type Fields } from '../../formats/tables/json-layouts.ts';
import { convertQuantity, normalizeDecimals, normalizeNumbers } from '../../formats/tables/number-columns.ts';
import { isJsonFile, tableOfCsv, type Table } from '../../formats/tables/table.ts';
import { withoutTotalRecords } from '../../formats/tables/totals.ts';
import { parseUnit, unitsInName } from '../../formats/tables/units.ts';
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import { refusal } from '../../system/errors.ts';
import { formatBytes, plural } from '../../system/units.ts';
import { LABEL_CELLS } from '../labels/labels.ts';
import type { Profile } from '../labels/profile.ts';
import { aiperf, genaiPerf, isTransposedRun, untransposed } from '../readers/genai-perf.ts';
import { toolReaders } from '../readers/index.ts';
import { PLAIN_COLUMNS, plainReader } from '../readers/plain.ts';
import type { Part, Reader } from '../readers/reader.ts';
import { isNumber } from '../reading/cell-values.ts';
import { Flattener, tooManyColumns } from '../reading/cells.ts';
import { LIMITS, limitExceeded } from '../reading/limits.ts';

export interface ReadOptions {
  encoding?: string;
  decimal?: DecimalMark;
}

export interface FileRows {
  sourceFormat: 'json' | 'csv';
  /** That of its first record. */
  reader: Reader;
  /** It has the columns of Anneal's own exports. */
  isExport: boolean;
  /** Of its cells, as far as they are known before a table's rows are read. */
  names: Set<string>;
  parts: Iterable<Part & { reader: Reader }>;
}

/** The metric that a throughput of each dimension is. */
const RATES: Partial<Record<string, string>> = {
  'tokens/time': 'tokens_per_s',
  'req/time': 'requests_per_second',
};
/** In latency_min, "min" is a minimum. */
const NAME_WITH_UNIT = /^([a-z]+)[ _([]+(?:in )?(?!min$)([^ _([][^)\]]{0,30})[)\]]?$/i;

const small = Buffer.allocUnsafe(1 << 16);

/** They last until the next call. Most files are small, and then their size need not be asked for. */
function bytesOf(file: string): Buffer {
  const descriptor = fs.openSync(file, 'r');
  try {
    let filled = 0;
    for (let more = 1; more > 0 && filled < small.length; filled += more)
      more = fs.readSync(descriptor, small, filled, small.length - filled, filled);
    if (filled < small.length) return small.subarray(0, filled);
    const { size } = fs.fstatSync(descriptor);
    if (size > LIMITS.fileBytes)
      throw limitExceeded(`It has ${formatBytes(size)}, and the limit is ${formatBytes(LIMITS.fileBytes)}.`);
    return fs.readFileSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

export class FileReader {
  private readonly profile: Profile;
  private readonly options: ReadOptions;
  /** Names that are recognised in any case of letters, and as words: "Latency (ms)". */
  private readonly known: Set<string>;
  private readonly metrics: Set<string>;

  constructor(profile: Profile, options: ReadOptions) {
    this.profile = profile;
    this.options = options;
    const metrics = Object.values(profile.metrics).flatMap((sources) => Object.keys(sources));
    this.known = new Set([...LABEL_CELLS, ...PLAIN_COLUMNS, ...profile.labColumns, ...metrics, 'batch_size']);
    this.metrics = new Set(metrics.filter((name) => !(name in (profile.metrics.common_concurrency ?? {}))));
  }

  /** Null if nothing in it could be read, which the warnings then explain. */
  read(file: string, warnings: ReadWarnings): FileRows | null {
    const content = readText(file, this.options.encoding, bytesOf(file));
    if (!content) throw refusal('not-text', 'It is not text.', 'Save it as CSV or JSON.');
    const { text, encoding, invalidBytes } = content;
    if (!/\S/.test(text)) throw refusal('empty', 'It is empty.', 'Copy it again, or remove it.');
    if (isLfsPointer(text)) throw lfsRefusal('It', 'results');
    if (encoding === 'windows-1252') warnings.note('It is not UTF-8, and was read as Latin-1.');
    if (invalidBytes > 0)
      warnings.problem(`It has ${plural(invalidBytes, 'byte')} that UTF-8 does not allow, shown as �.`);
    if (!isJsonFile(file, text)) return this.readTable(file, text, warnings);
    // A file that is one object may wrap any number of results, so only its size limits it.
    const isLimited =
      text.length > LIMITS.recordCharacters && (/\.(jsonl|ndjson)$/i.test(file) || isJsonLines(text));
    const longestRecord = isLimited ? LIMITS.recordCharacters : undefined;
    const values = readJson(text, warnings, { exactNumbers: true, isColumn: this.isMetric, longestRecord });
    const records = Array.from(values, ({ value }) => (isFields(value) ? value : { value }));
    const isPlain = records.length > 1 && !toolReaders().some((tool) => tool.recognises(records[0]));
    return this.records('json', isPlain ? withoutTotalRecords(records, warnings) : records, warnings);
  }

  /** Records that were read from JSON, or made. */
  records(
    sourceFormat: FileRows['sourceFormat'],
    records: Fields[],
    warnings: ReadWarnings,
    only?: Reader,
  ): FileRows | null {
    if (records.length === 0) return null;
    const [flat, tools] = [new Flattener(warnings), toolReaders()];
    let fallback: Reader | undefined;
    const names = new Set<string>();
    const addName = (_: string, name: string) => names.add(name);
    const parts = records.map((record) => {
      const reader =
        only ??
        tools.find((tool) => tool.recognises(record)) ??
        (fallback ??= this.plainReader(sourceFormat, record, records.length === 1));
      const part = reader.read(record, flat);
      part.meta?.forEach(addName);
      for (const { cells } of part.entries) cells.forEach(addName);
      if (names.size > LIMITS.fileColumns) throw tooManyColumns();
      return { ...part, reader };
    });
    return { sourceFormat, reader: parts[0].reader, isExport: isExport(records[0]), names, parts };
  }

  private readTable(file: string, text: string, warnings: ReadWarnings): FileRows | null {
    // What is wrong with single lines is worth telling only if the file is a table.
    const own = new ReadWarnings();
    const { delimiter, rows: parsed } = readCsv(text, own, { file });
    const rows = [...parsed];
    if (rows.length === 0) return null;
    if (isTransposedRun(rows)) return this.readTransposed(rows, delimiter, warnings.add(own));
    const isKnown = (written: string) => this.known.has(written) || this.known.has(plainName(written));
    const rename = (written: string) => {
      const name = /[^a-z\d_]|_$/.test(written) && isKnown(written) ? plainName(written) : written;
      if (name !== written && name !== written.toLowerCase())
        own.note(`The column "${written}" was taken as ${name}.`);
      return name;
    };
    const table = tableOfCsv({ delimiter, rows: rows.values() }, { file, isKnown, rename }, own);
    if (!table)
      throw refusal(
        'not-a-table',
        'It is text, but not a format that Anneal reads.',
        'Save the results as CSV or JSON.',
      );
    warnings.add(own);
    const { fields } = table;
    if (fields.length > LIMITS.fileColumns) throw tooManyColumns();
    const isLabel = (name: string) => LABEL_CELLS.includes(name) && unitsInName(name).length === 0;
    const header = Object.fromEntries(fields.map((name) => [name, '']));
    normalizeNumbers(table, { decimal: this.options.decimal, isMetric: this.isMetric, isLabel }, warnings);
    const reader =
      (!isExport(header) && toolReaders().find((tool) => tool.recognises(header))) ||
      this.plainReader('csv', header, false);
    return {
      sourceFormat: 'csv',
      reader,
      isExport: isExport(header),
      names: new Set(fields),
      parts: this.partsOf(table, header, reader, new Flattener(warnings)),
    };
  }

  /** "ttft" in seconds and "TTFT (us)" also give the metric ttft_ms, and "Throughput [tok/s]" gives tokens_per_s. */
  private derivedMetrics({ fields, units }: Table) {
    return fields.flatMap((name) => {
      if (this.known.has(name)) return [];
      const [, bare = name, written = ''] = units.has(name) ? [] : (NAME_WITH_UNIT.exec(name) ?? []);
      const unit = units.get(name) ?? written.replace(/_(?:per_)?/, '/');
      const dimension = unit && parseUnit(unit)?.dimension;
      if (!dimension) return [];
      const metric =
        dimension === 'time'
          ? `${plainName(bare)}_ms`
          : /^(?:throughput|speed)$/i.test(bare) && RATES[dimension];
      return metric && this.metrics.has(metric) && !fields.includes(metric) ? { name, metric, unit } : [];
    });
  }

  /** A unit that is not in its column's name gets a column. */
  private *partsOf(table: Table, header: Fields, reader: Reader, flat: Flattener) {
    const { fields, rows, units } = table;
    const unitColumns = [...units].filter(([name]) => !fields.includes(`${name}_unit`));
    const derived = this.derivedMetrics(table);
    for (const { cells } of rows) {
      const record = { ...header };
      for (let at = 0; at < fields.length; at++) record[fields[at]] = cells[at];
      for (const [name, unit] of unitColumns) record[`${name}_unit`] = unit;
      for (const { name, unit, metric } of derived) {
        const value = convertQuantity(metric, `${record[name] as string} ${unit}`);
        if (isNumber(value)) record[metric] = value;
      }
      const { meta, entries } = reader.read(record, flat);
      yield { meta, entries, reader };
    }
  }

  private readTransposed(rows: Row[], delimiter: string, warnings: ReadWarnings): FileRows | null {
    for (const row of rows) row.cells = row.cells.map((cell) => cell.trim());
    normalizeDecimals({ fields: [], rows, delimiter }, this.options.decimal, warnings);
    const record = untransposed(rows);
    return this.records('csv', [record], warnings, aiperf.recognises(record) ? aiperf : genaiPerf);
  }

  private readonly isMetric = (path: string): boolean => {
    const dot = path.indexOf('.');
    if (dot < 0) return this.metrics.has(path);
    return this.metrics.has(path.replaceAll('.', '_')) || this.isMetric(path.slice(dot + 1));
  };

  private plainReader(format: FileRows['sourceFormat'], record: Fields, isAlone: boolean): Reader {
    const isLab = this.profile.labColumns.some((name) => name in record);
    return plainReader(format, { isLab, isAlone, isMetric: this.isMetric });
  }
}

const plainName = (written: string) =>
  written
    .toLowerCase()
    .replace(/[ ()[\]/]+/g, '_')
    .replace(/_$/, '');

const isExport = (record: Fields) =>
  'source_file' in record && 'source_format' in record && 'is_aggregate' in record;
