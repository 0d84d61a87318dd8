/** From a file to its rows. Its content, and not its name, says what it is. */
import fs from 'node:fs';
import { readText } from '../../formats/encoding.ts';
import { looseCsv } from '../../formats/tables/loose-csv.ts';
import { holdsJson, looseJson } from '../../formats/tables/loose-json.ts';
import type { DecimalMark } from '../../formats/tables/numbers.ts';
import type { Remarks } from '../../formats/tables/remarks.ts';
import { refusal } from '../../system/errors.ts';
import { formatBytes, plural } from '../../system/units.ts';
import { LABEL_CELLS } from '../labels/labels.ts';
import type { Profile } from '../labels/profile.ts';
import { aiperf, genaiPerf, isTransposedRun, untransposed } from '../readers/genai-perf.ts';
import { toolReaders } from '../readers/index.ts';
import { plain, PLAIN_COLUMNS, recordsOf } from '../readers/plain.ts';
import type { Part, Reader } from '../readers/reader.ts';
import { Flattener, tooManyColumns, type Fields } from '../reading/cells.ts';
import { csvRecords } from '../reading/csv-records.ts';
import { plainNumbers } from '../reading/decimals.ts';
import { LIMITS, pastLimit } from '../reading/limits.ts';

export interface ReadOptions {
  encoding?: string;
  decimal?: DecimalMark;
}

export interface Reading {
  sourceFormat: 'json' | 'csv';
  /** That of its first record. */
  reader: Reader;
  /** It has the columns of Anneal's own exports. */
  isExport: boolean;
  /** Of its cells, as far as they are known before a table's rows are read. */
  names: Set<string>;
  parts: Iterable<Part & { reader: Reader }>;
}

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
      throw pastLimit(`It has ${formatBytes(size)}, and the limit is ${formatBytes(LIMITS.fileBytes)}.`);
    return fs.readFileSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

export class FileReader {
  private readonly profile: Profile;
  private readonly options: ReadOptions;
  private readonly known: Set<string>;

  constructor(profile: Profile, options: ReadOptions) {
    this.profile = profile;
    this.options = options;
    const metrics = Object.values(profile.metrics).flatMap((sources) => Object.keys(sources));
    this.known = new Set([...LABEL_CELLS, ...PLAIN_COLUMNS, ...profile.labColumns, ...metrics, 'batch_size']);
  }

  /** Null if nothing in it could be read, which the remarks then explain. */
  read(file: string, remarks: Remarks): Reading | null {
    const content = readText(file, this.options.encoding, bytesOf(file));
    if (!content) throw refusal('not-text', 'It is not text.', 'Save it as CSV or JSON.');
    const { text, encoding, invalidBytes } = content;
    if (!/\S/.test(text)) throw refusal('empty', 'It is empty.', 'Copy it again, or remove it.');
    if (encoding === 'windows-1252') remarks.note('It is not UTF-8, and was read as Latin-1.');
    if (invalidBytes > 0)
      remarks.problem(`It has ${plural(invalidBytes, 'byte')} that UTF-8 does not allow, shown as �.`);
    const namedJson = /\.(json|jsonl|ndjson)$/i.test(file);
    // A table may have JSON at the start of a line, inside quotes, but not on its first.
    const isJson = namedJson
      ? holdsJson(text) || !/^.*[,;\t].*\n.*[,;\t]/.test(text)
      : /\.(csv|tsv)$/i.test(file)
        ? /^\s*(\[\s*)?\{\s*"/.test(text)
        : holdsJson(text);
    return isJson
      ? this.records('json', looseJson(text, remarks).flatMap(recordsOf), remarks)
      : this.table(text, remarks);
  }

  /** Records that were read from JSON, or made. */
  records(
    sourceFormat: Reading['sourceFormat'],
    records: Fields[],
    remarks: Remarks,
    only?: Reader,
  ): Reading | null {
    if (records.length === 0) return null;
    const [flat, tools] = [new Flattener(remarks), toolReaders()];
    let fallback: Reader | undefined;
    const names = new Set<string>();
    const addName = (_: string, name: string) => names.add(name);
    const parts = records.map((record) => {
      const reader =
        only ??
        tools.find((tool) => tool.recognises(record)) ??
        (fallback ??= this.plainReader('json', record));
      const part = reader.read(record, flat);
      part.meta?.forEach(addName);
      for (const { cells } of part.entries) cells.forEach(addName);
      if (names.size > LIMITS.fileColumns) throw tooManyColumns();
      return { ...part, reader };
    });
    return { sourceFormat, reader: parts[0].reader, isExport: isExport(records[0]), names, parts };
  }

  private table(text: string, remarks: Remarks): Reading | null {
    const sheet = looseCsv(text, remarks);
    if (sheet.rows.length === 0) return null;
    if (isTransposedRun(sheet.rows)) {
      plainNumbers({ ...sheet, fields: [] }, this.options.decimal, remarks);
      const record = untransposed(sheet.rows);
      return this.records('csv', [record], remarks, aiperf.recognises(record) ? aiperf : genaiPerf);
    }
    const { fields, records } = csvRecords(sheet, this.known, this.options.decimal, remarks);
    const header = Object.fromEntries(fields.map((name) => [name, '']));
    const reader =
      (!isExport(header) && toolReaders().find((tool) => tool.recognises(header))) ||
      this.plainReader('csv', header);
    const flat = new Flattener(remarks);
    function* parts() {
      for (const record of records) yield { ...reader.read(record, flat), reader };
    }
    return {
      sourceFormat: 'csv',
      reader,
      isExport: isExport(header),
      names: new Set(fields),
      parts: parts(),
    };
  }

  private plainReader(format: string, record: Fields): Reader {
    const isLab = this.profile.labColumns.some((name) => name in record);
    return plain(isLab ? `lab-${format}` : format, isLab);
  }
}

const isExport = (record: Fields) =>
  'source_file' in record && 'source_format' in record && 'is_aggregate' in record;
