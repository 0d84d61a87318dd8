/** Collects what a reader of logs finds, and compares it with what `record_logs.py` has recorded. */
import fs from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readerOf } from '../../core/metrics/readers/names.ts';
import type { Cursor, LogReader, LogSink, Setting } from '../../core/metrics/readers/reader.ts';

type Point = [step: number, value: number, time: number];

export class Collected implements LogSink {
  readonly series = new Map<string, Point[]>();
  readonly settings = new Map<string, Setting>();
  readonly restarts: number[] = [];
  readonly faults: string[] = [];
  cursor: Cursor = { offset: 0 };

  add(name: string, step: number, value: number, time: number): void {
    (this.series.get(name) ?? this.series.set(name, []).get(name))?.push([step, value, time]);
  }

  restart(step: number): void {
    this.restarts.push(step);
  }

  setting(name: string, value: Setting): void {
    this.settings.set(name, value);
  }

  fault(what: string, where: string): void {
    this.faults.push(`${where}: ${what}`);
  }

  /** Each series as [step, value] pairs. */
  get points(): Record<string, number[][]> {
    return Object.fromEntries(
      Array.from(this.series, ([name, points]) => [name, points.map((point) => point.slice(0, 2))]),
    );
  }

  /** The cursor goes through JSON, as it does in a store. */
  readOn(reader: LogReader, file: string, isFinished = true, option?: string): this {
    const cursor = reader.read({ ...this.cursor, file, isFinished, option }, this);
    if (cursor) this.cursor = JSON.parse(JSON.stringify(cursor)) as Cursor;
    return this;
  }
}

export const collect = (
  file: string,
  reader = readerOf(path.basename(file)) as LogReader,
  option?: string,
): Collected => new Collected().readOn(reader, file, true, option);

/** Reads the file each time that it has grown to one of these lengths, and once more when it is finished. */
export function collectGrowing(file: string, reader: LogReader, bytes: Buffer, lengths: number[]): Collected {
  const found = new Collected();
  let written = 0;
  fs.writeFileSync(file, '');
  for (const length of [...lengths.toSorted((a, b) => a - b), bytes.length]) {
    fs.appendFileSync(file, bytes.subarray(written, length));
    written = length;
    found.readOn(reader, file, false);
  }
  return found.readOn(reader, file);
}

type Recorded = Record<string, Record<string, [step: number, value: number | string, time: number | null][]>>;

/** For each file that a tool has written: the series that differ in any bit, and the reader's faults. */
export function compareWithRecorded(
  folder: string,
  tool: string,
): { file: string; points: number; differences: string[] }[] {
  const recorded = JSON.parse(fs.readFileSync(path.join(folder, `${tool}.json`), 'utf8')) as Recorded;
  return Object.entries(recorded).map(([file, theirs]) => {
    const { series, faults } = collect(path.join(folder, file));
    // Lightning's placeholder is left out on purpose.
    const expected = (name: string) =>
      theirs[name]?.flatMap(([step, value, time]) =>
        name === 'hp_metric' && value === -1 ? [] : [[step, Number(value), time ?? NaN]],
      );
    const names = [...new Set([...Object.keys(theirs), ...series.keys()])];
    const differing = names.filter((name) => !isDeepStrictEqual(series.get(name) ?? [], expected(name)));
    return { file, points: [...series.values()].flat().length, differences: [...differing, ...faults] };
  });
}
