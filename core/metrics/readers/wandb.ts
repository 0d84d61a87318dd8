/** The CSV files that W&B exports: a chart's, the table of runs, and a run's history. */
import fs from 'node:fs';
import path from 'node:path';
import { decodeFile, detectEncoding, isBinary } from '../../formats/encoding.ts';
import { numberOfCell, openCsvLog, type CsvLog } from './csv-rows.ts';
import type { LogSink, Source } from './reader.ts';
import { noNumber } from './values.ts';

type Replay = (sink: LogSink) => void;

function readChart({ fields, rows }: CsvLog): Map<string, Replay> | null {
  const columns = fields.flatMap((field, at) => {
    const [, run, name] = /^(.+) - (.+)$/.exec(field) ?? [];
    return run && !/__M(IN|AX)$/.test(name) && name !== '_step'
      ? [{ at, run, name, cells: [] as [number, string][] }]
      : [];
  });
  if (columns.length === 0) return null;
  for (const { cells } of rows)
    for (const column of columns)
      if (cells[column.at]) column.cells.push([Number(cells[0]), cells[column.at]]);
  return new Map(
    columns.map(({ run }) => [
      run,
      (sink) => {
        for (const { name, cells } of columns.filter((column) => column.run === run))
          for (const [step, cell] of cells) {
            const value = numberOfCell(cell);
            if (value === undefined) sink.fault(noNumber(name), `step ${step}`);
            else if (value !== null) sink.add(name, step, value, NaN);
          }
      },
    ]),
  );
}

/** The runs in a file; null if it is no export of W&B's. The file is parsed once, here. */
export function wandbSources(file: string): { name: string; source: Source }[] | null {
  if (isBinary(file)) return null;
  const pieces = decodeFile(file, detectEncoding(file, 'windows-1252').encoding);
  try {
    const offset = fs.statSync(file).size;
    const runs = readChart(
      openCsvLog(
        pieces,
        (name) => name.includes(' - '),
        () => {},
      ),
    );
    return (
      runs &&
      Array.from(runs, ([name, replay]) => ({
        name,
        source: {
          key: path.basename(file),
          file,
          option: name,
          group: '',
          reader: { format: 'wandb', isRewritten: true, read: (_, sink) => (replay(sink), { offset }) },
        },
      }))
    );
  } finally {
    pieces.return(undefined);
  }
}
