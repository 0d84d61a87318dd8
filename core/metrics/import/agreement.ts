/** Compares the points of a log with those that an earlier import has stored. */
import { bisectLeft, group } from 'd3-array';
import type { Source } from '../readers/reader.ts';
import type { LookingSink } from '../readers/wandb.ts';
import { columnsOf, type Column, type StoredSource } from '../store/catalog.ts';
import { POINT_WIDTH, readPages } from '../store/column-file.ts';
import { withWholeLastLine } from './last-line.ts';

const LEAST_DIGITS = 3;

export interface SeriesAgreement {
  name: string;
  /** Whether the log has the series at all. */
  isThere: boolean;
  /** The steps of the stored points, in order, by what the log has at each. */
  equal: number[];
  different: number[];
  missing: number[];
}

/** A spreadsheet saves a number as it shows it. */
function isSameNumber(stored: number, read: number): boolean {
  if (stored === read || Object.is(stored, read)) return true;
  const halfUnitOf = (value: number) => {
    const [digits, exponent] = Math.abs(value).toExponential().replace('.', '').split('e');
    return value === 0 ? 0 : 0.501 * 10 ** (Number(exponent) + 1 - Math.max(LEAST_DIGITS, digits.length));
  };
  return Math.abs(stored - read) <= Math.max(halfUnitOf(stored), halfUnitOf(read));
}

const OUTCOMES = ['missing', 'equal', 'different'] as const;

class StoredSeries {
  isThere = false;
  private readonly steps: Float64Array;
  private readonly values: Float64Array;
  private readonly outcomes: Uint8Array;
  /** A step may have several points. At its first one stands how many have been compared. */
  private readonly compared: Uint32Array;

  constructor(store: string, columns: Column[]) {
    const [steps, values] = [[] as number[], [] as number[]];
    for (const column of columns)
      readPages(store, column, (page) => {
        for (let at = 0; at < page.length; at += POINT_WIDTH) {
          steps.push(page[at]);
          values.push(page[at + 1]);
        }
      });
    const order = steps.map((_, at) => at).sort((a, b) => steps[a] - steps[b]);
    [this.steps, this.values] = [steps, values].map((all) => new Float64Array(order.map((at) => all[at])));
    [this.outcomes, this.compared] = [new Uint8Array(order.length), new Uint32Array(order.length)];
  }

  compare(step: number, value: number): void {
    this.isThere = true;
    const first = bisectLeft(this.steps, step);
    if (this.steps[first] !== step) return;
    const at = first + this.compared[first]++;
    if (this.steps[at] === step)
      this.outcomes[at] = OUTCOMES.indexOf(isSameNumber(this.values[at], value) ? 'equal' : 'different');
  }

  agreement(name: string): SeriesAgreement {
    const found: SeriesAgreement = { name, isThere: this.isThere, equal: [], different: [], missing: [] };
    this.outcomes.forEach((outcome, at) => found[OUTCOMES[outcome]].push(this.steps[at]));
    return found;
  }
}

/** False if it cannot be read now, which its import will tell of. */
export function readPoints(
  source: Source,
  add: (name: string, step: number, value: number) => void,
): boolean {
  const { file, reader, option } = withWholeLastLine(source);
  const sink: LookingSink = { readsAgain: true, add, restart() {}, setting() {}, fault() {} };
  try {
    return reader.read({ file, option, offset: 0, isFinished: false }, sink) !== null;
  } catch {
    return false;
  }
}

/** For each stored series. Runs with one seed begin alike, so every point counts. Null if the log cannot be read. */
export function agreementOf(source: Source, store: string, stored: StoredSource): SeriesAgreement[] | null {
  const columns = group(columnsOf(stored), ({ name }) => name);
  const series = new Map(Array.from(columns, ([name, own]) => [name, new StoredSeries(store, own)]));
  if (!readPoints(source, (name, step, value) => series.get(name)?.compare(step, value))) return null;
  return Array.from(series, ([name, each]) => each.agreement(name));
}
