/** The export of a W&B chart: the x axis, and then "RUN - SERIES" with its __MIN and __MAX for each line. */
import { group, rollup } from 'd3-array';
import { numberOfCell, type CsvLog } from './csv-rows.ts';
import type { LogSink } from './reader.ts';
import { isStepColumn } from './step-table.ts';
import { NO_STEP, noNumber } from './values.ts';

const BOUND = /__M(?:IN|AX)$/;
const TIME_AXIS = /^(?:(?:relative|wall) time\b|_(?:timestamp|runtime|absolute_runtime)$)/i;

/** Puts one run's part of a file into a sink. */
export type Replay = (sink: LogSink) => void;

export interface WandbLayout {
  /** The name in W&B of each run, by its numbered name. */
  runs: Map<string, string>;
  /** Reads the rows, of this opening of the file or of a later one. */
  read: (log: CsvLog) => Map<string, Replay>;
}

/** W&B lets runs share a name. Within a file the second is "NAME (2)", unless a run is really called so. */
export function numberer(): (name: string, key?: string) => string {
  const [counts, owners] = [new Map<string, number>(), new Map<string, string>()];
  return (name, key = name) => {
    let count = counts.get(key) ?? 0;
    let numbered: string;
    do numbered = ++count > 1 ? `${name} (${count})` : name;
    while ((owners.get(numbered) ?? name) !== name);
    counts.set(key, count);
    owners.set(numbered, name);
    return numbered;
  };
}

interface Line {
  at: number;
  run: string;
  wandbRun: string;
  series: string;
  /** The column of its run's `_step`, which a chart has if its axis is another. */
  stepAt?: number;
}

/** " - " may be part of either name. The last one divides them, unless the `_step` before has told the run's. */
function linesOf({ written, fields, isNamed }: CsvLog, xAt: number, loneRun: string): Line[] {
  const [numbered, all] = [numberer(), new Set(written)];
  let latest: { run: string; stepAt: number } | undefined;
  const lines = written.flatMap((field, at) => {
    const isLine = field.includes(' - ') || all.has(`${field}__MIN`);
    if (at === xAt || !isLine || BOUND.test(field) || !isNamed(fields[at])) return [];
    if (field.endsWith(' - _step')) {
      latest = { run: field.slice(0, -' - _step'.length), stepAt: at };
      return [];
    }
    const known = latest && field.startsWith(`${latest.run} - `) ? latest : undefined;
    const cut = known?.run.length ?? field.lastIndexOf(' - ');
    const [run, series] = cut > 0 ? [field.slice(0, cut), field.slice(cut + 3)] : [loneRun, field];
    return { at, wandbRun: run, series, stepAt: known?.stepAt };
  });
  // Each series lists the runs in one order. Where a namesake lacks one, nothing says which, so each line is a run.
  const isEven = rollup(
    lines,
    (own) =>
      new Set(
        rollup(
          own,
          ({ length }) => length,
          ({ series }) => series,
        ).values(),
      ).size === 1,
    ({ wandbRun }) => wandbRun,
  );
  return lines.map((line) => {
    const { wandbRun, series } = line;
    return { ...line, run: numbered(wandbRun, JSON.stringify([wandbRun, isEven.get(wandbRun) && series])) };
  });
}

function readLines(log: CsvLog, xAt: number, lines: Line[]): Map<string, Replay> {
  const isTime = TIME_AXIS.test(log.fields[xAt]);
  const found = lines.map((line) => ({ ...line, points: [] as number[], faults: [] as [string, number][] }));
  for (const { cells, line } of log.rows) {
    const x = numberOfCell(cells[xAt]) ?? NaN;
    for (const { at, series, stepAt, points, faults } of found) {
      const value = numberOfCell(cells[at]);
      if (value === null) continue;
      const step = isTime && stepAt ? (numberOfCell(cells[stepAt]) ?? NaN) : x;
      if (!Number.isFinite(step)) faults.push([NO_STEP, line]);
      else if (value === undefined) faults.push([noNumber(series), line]);
      else points.push(step, value, isTime ? x : NaN);
    }
  }
  const replay =
    (own: typeof found): Replay =>
    (sink) => {
      for (const { series, stepAt, points, faults } of own) {
        if (isTime && !stepAt)
          sink.fault('the chart has no steps, so its times stand for them', `"${series}"`);
        for (let at = 0; at < points.length; at += 3)
          sink.add(series, points[at], points[at + 1], points[at + 2]);
        for (const [what, line] of faults) sink.fault(what, `line ${line}`);
      }
    };
  return new Map(
    Array.from(
      group(found, ({ run }) => run),
      ([run, own]) => [run, replay(own)],
    ),
  );
}

const isKnownAxis = (field: string) =>
  !field.includes(' - ') && (isStepColumn(field.replace(/^.*\//, '')) || TIME_AXIS.test(field));

/** Null if the header is no chart's. `loneRun` names the run where the columns do not. */
export function chartLayout(log: CsvLog, loneRun: string): WandbLayout | null {
  const { written, fields } = log;
  // The axis comes first, unless someone has moved the columns.
  const knownAt = written.findIndex(isKnownAxis);
  const xAt =
    knownAt >= 0 ? knownAt : fields.findIndex((field) => log.isNamed(field) && !field.includes(' - '));
  const areLines = written.every(
    (field, at) => at === xAt || field.includes(' - ') || !log.isNamed(fields[at]),
  );
  if (xAt < 0 || !(written.some((field) => BOUND.test(field)) || (knownAt >= 0 && areLines))) return null;
  const lines = linesOf(log, xAt, loneRun);
  const runs = new Map(lines.map(({ run, wandbRun }) => [run, wandbRun]));
  return runs.size > 0 ? { runs, read: (opened) => readLines(opened, xAt, lines) } : null;
}
