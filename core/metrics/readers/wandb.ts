/** Finds the runs in a CSV file from W&B: a chart's export, the table of runs, or a run's history. */
import fs from 'node:fs';
import path from 'node:path';
import { decodeFile, detectEncoding, HEAD_BYTES, isBinary } from '../../formats/encoding.ts';
import { errorCode, refusal } from '../../system/errors.ts';
import { CHUNK_BYTES } from '../../system/files.ts';
import { formatBytes, formatInteger } from '../../system/units.ts';
import { openCsvLog, type CsvLog } from './csv-rows.ts';
import { boundedLines } from './growing-lines.ts';
import { readerOf } from './names.ts';
import { MAX_LINE_BYTES, type LogReader, type LogSink, type Source } from './reader.ts';
import { isStepColumn, stepTableReader } from './step-table.ts';
import { chartLayout, type Replay } from './wandb-chart.ts';
import { isRunsColumn, isRunsTable, readRunsTable, type TableRow, type WandbMarks } from './wandb-runs.ts';

/** Of a file with several runs, whose points are in memory together. */
const MAX_EXPORT_BYTES = 500e6;

/** A sink that only looks at a run's points, which will be read once more. The file need not be parsed anew for that. */
export interface LookingSink extends LogSink {
  readsAgain: true;
}

const historyReader: LogReader = { ...stepTableReader, format: 'wandb' };

const isWanted = (name: string) => isStepColumn(name) || isRunsColumn(name) || name.endsWith('__MIN');

function withCsv<T>(
  file: string,
  report: LogSink['fault'],
  use: (log: CsvLog) => T,
  mostPieces = Infinity,
): T {
  const pieces = decodeFile(file, detectEncoding(file, 'windows-1252', HEAD_BYTES).encoding);
  function* first() {
    for (const piece of pieces) {
      yield piece;
      if (--mostPieces === 0) return;
    }
  }
  try {
    return use(openCsvLog(boundedLines(first(), { line: 0 }, report), isWanted, report));
  } finally {
    pieces.return(undefined);
  }
}

/** The file is parsed when its first run is read, and each run's part is let go once it has been imported. */
class Export {
  private readonly file: string;
  private readonly parse: (log: CsvLog) => Map<string, Replay>;
  private replays = new Map<string, Replay>();
  /** Those of whole rows, which each run is told of. */
  private readonly faults = new Map<string, { where: string; count: number }>();
  private size = 0;

  constructor(file: string, parse: Export['parse']) {
    [this.file, this.parse] = [file, parse];
  }

  load(): void {
    this.size = fs.statSync(this.file).size;
    this.faults.clear();
    if (this.size > MAX_EXPORT_BYTES) {
      const message = `${this.file} is larger than ${formatBytes(MAX_EXPORT_BYTES)}.`;
      throw refusal('past-limit', message, 'Export fewer runs at a time.');
    }
    const report = (what: string, where: string) => {
      const known = this.faults.get(what) ?? { where, count: 0 };
      this.faults.set(what, { ...known, count: known.count + 1 });
    };
    this.replays = withCsv(this.file, report, this.parse);
  }

  readerFor(format: LogReader['format']): LogReader {
    const read: LogReader['read'] = ({ option: run = '' }, sink) => {
      if (!this.replays.has(run)) this.load();
      this.replays.get(run)?.(sink);
      if (!('readsAgain' in sink)) this.replays.delete(run);
      for (const [what, { where, count }] of this.faults)
        sink.fault(what, count > 1 ? `${formatInteger(count)} times, first at ${where}` : where);
      return { offset: this.size };
    };
    return { format, isRewritten: true, read };
  }
}

/** Null if it is no table that Anneal can read. */
function headerOf(file: string): CsvLog | null {
  try {
    return isBinary(file)
      ? null
      : withCsv(
          file,
          () => {},
          (log) => log,
          MAX_LINE_BYTES / CHUNK_BYTES + 1,
        );
  } catch (error) {
    if (errorCode(error) !== 'past-limit' || path.basename(file).startsWith('wandb_export')) throw error;
    return null;
  }
}

/** What one file has of one run. */
export interface WandbPart {
  /** No other run of the file has it. */
  name: string;
  /** Its name in W&B. */
  wandbRun: string;
  /** Only a table of runs has them. */
  marks?: WandbMarks;
  source: Source;
}

/** Null if the file is no export of W&B's, which its header tells. */
export function wandbSources(file: string): WandbPart[] | null {
  const [header, key] = [headerOf(file), path.basename(file)];
  if (!header) return null;
  const partOf = (reader: LogReader, name: string, wandbRun = name, marks?: WandbMarks): WandbPart => ({
    name,
    wandbRun,
    marks,
    source: { key, file, reader, option: name, group: '' },
  });
  const stem = path.parse(file).name;
  const loneRun = /^(?:run_)?(?:history|metrics)$/.test(stem) ? path.basename(path.dirname(file)) : stem;

  const chart = chartLayout(header, loneRun);
  if (chart) {
    const reader = new Export(file, chart.read).readerFor('wandb');
    return Array.from(chart.runs, ([name, wandbRun]) => partOf(reader, name, wandbRun));
  }
  if (isRunsTable(header.fields, key)) {
    let rows = new Map<string, TableRow>();
    const table = new Export(file, (log) => {
      rows = readRunsTable(log);
      return new Map(Array.from(rows, ([name, { replay }]) => [name, replay]));
    });
    table.load();
    // As settings, its last values give way to the curves of a chart's export, and do not supersede them.
    const reader = table.readerFor('settings');
    return Array.from(rows, ([name, { wandbRun, marks }]) => partOf(reader, name, wandbRun, marks));
  }
  // A history that is called metrics.csv is read with the other logs of its folder.
  return header.fields.includes('_step') && !readerOf(key) ? [partOf(historyReader, loneRun)] : null;
}
