/** Takes what a reader finds in one source, within the limits, and appends it to the source's columns. */
import { formatInteger } from '../../system/units.ts';
import { MAX_NAME_LENGTH, MAX_SERIES, type LogSink, type Setting } from '../readers/reader.ts';
import { countPoint, noStatistics, type Column, type Segment, type StoredSource } from './catalog.ts';
import { appendPoints, columnFile, POINT_WIDTH } from './column-file.ts';

const MAX_PENDING_POINTS = 1 << 17;
const MAX_FAULTS = 20;
const MAX_SETTINGS = 2000;

const TOO_MANY = `a point is left out because a run can have ${formatInteger(MAX_SERIES)} series`;
const TOO_LONG = `a point is left out because its name is over ${MAX_NAME_LENGTH} characters long`;

/** What the writers of one update share. */
export interface Update {
  folder: string;
  /** The run's series. */
  names: Set<string>;
  newNumber(): number;
  /** The files that have been appended to. */
  written: Set<string>;
}

interface Pending {
  column: Column;
  points: Float64Array;
  length: number;
}

export class SourceWriter implements LogSink {
  /** Whether an error came from the store's disk, and not from the source. */
  isWriting = false;
  private readonly update: Update;
  private readonly source: StoredSource;
  private readonly settings: Map<string, Setting>;
  private segment: Segment;
  private pending = new Map<string, Pending>();
  private pendingPoints = 0;

  constructor(update: Update, source: StoredSource) {
    [this.update, this.source, this.settings] = [update, source, new Map(source.settings)];
    this.segment = source.segments[source.segments.length - 1];
    for (const column of this.segment.columns) this.open(column);
  }

  private open(column: Column): Pending {
    const pending = { column, points: new Float64Array(0), length: 0 };
    this.pending.set(column.name, pending);
    return pending;
  }

  private begin(name: string, step: number): Pending | void {
    const { names } = this.update;
    if (name.length > MAX_NAME_LENGTH) return this.fault(TOO_LONG, `step ${step}`);
    if (names.size >= MAX_SERIES && !names.has(name)) return this.fault(TOO_MANY, `"${name}"`);
    names.add(name);
    const column = { name, number: this.update.newNumber(), all: noStatistics() };
    this.segment.columns.push(column);
    return this.open(column);
  }

  add(name: string, step: number, value: number, time: number): void {
    if (!Number.isFinite(step))
      return this.fault('a point is left out because its step is no number', `"${name}"`);
    const pending = this.pending.get(name) ?? this.begin(name, step);
    if (!pending) return;
    const { all } = pending.column;
    if (step < all.lastStep && all.isSorted)
      this.fault(
        'the steps of a series go backwards, so its points are sorted',
        `"${name}", after step ${all.lastStep}`,
      );
    countPoint(all, step, value, time);
    if (pending.length === pending.points.length) {
      const grown = new Float64Array(Math.max(16 * POINT_WIDTH, 2 * pending.length));
      grown.set(pending.points);
      pending.points = grown;
    }
    pending.points[pending.length++] = step;
    pending.points[pending.length++] = value;
    pending.points[pending.length++] = time;
    if (++this.pendingPoints >= MAX_PENDING_POINTS) this.flush();
  }

  restart(step: number): void {
    this.flush();
    this.pending = new Map();
    if (this.segment.columns.length === 0) this.segment.from = Math.min(step, this.segment.from ?? step);
    else this.source.segments.push((this.segment = { from: step, columns: [] }));
  }

  setting(name: string, value: Setting): void {
    if (name.length > MAX_NAME_LENGTH || (this.settings.size >= MAX_SETTINGS && !this.settings.has(name))) {
      const limits = `${formatInteger(MAX_SETTINGS)} in a file, with names of ${MAX_NAME_LENGTH} characters`;
      return this.fault(
        `a hyperparameter is left out because the limit is ${limits}`,
        `"${name.slice(0, 40)}"`,
      );
    }
    this.settings.set(name, value);
  }

  fault(what: string, where: string): void {
    const { faults } = this.source;
    const kindOf = (words: string) => faults.find((fault) => fault.what === words);
    if (faults.length >= MAX_FAULTS && !kindOf(what)) what = 'something else is left out';
    const known = kindOf(what);
    if (known) known.count++;
    else faults.push({ what, where, count: 1 });
  }

  flush(): void {
    this.isWriting = true;
    for (const pending of this.pending.values()) {
      if (pending.length === 0) continue;
      const file = columnFile(this.update.folder, pending.column);
      const stored = pending.column.all.count - pending.length / POINT_WIDTH;
      appendPoints(file, stored, pending.points.subarray(0, pending.length));
      this.update.written.add(file);
      // A series that was busy for a while must not keep its buffer for good.
      if (pending.points.length > 4 * pending.length) pending.points = new Float64Array(0);
      pending.length = 0;
    }
    this.source.settings = [...this.settings];
    this.pendingPoints = 0;
    this.isWriting = false;
  }
}
