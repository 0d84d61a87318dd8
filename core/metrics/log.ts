/**
 * A run's metrics, as JSON Lines. Each attempt appends to a file of its own, which opens with the step that it
 * resumed from and supersedes whatever earlier attempts recorded past that step.
 */
import fs from 'node:fs';
import { attemptFiles, attemptsOf } from '../jobs/store/folder.ts';
import { readLineBytes } from '../jobs/store/log.ts';
import { refusal } from '../system/errors.ts';
import { replaceFile } from '../system/files.ts';

const VERSION = 1;
const PAGE_BYTES = 1 << 22;

export interface Header {
  version: number;
  from_step: number;
}

/** One completed step, counted from 1. */
export interface MetricsRow {
  step: number;
  loss: number;
  lr: number;
  grad_norm: number;
  step_ms: number;
  /** Seconds of training up to here, over all attempts. */
  elapsed: number;
  val_loss?: number;
  /** Where the validation text has several sources. */
  val_by_source?: Record<string, number>;
  sample?: string;
}

/** What every row has, in the order in which it is written. */
export const METRIC_NAMES = ['step', 'loss', 'lr', 'grad_norm', 'step_ms', 'elapsed'] as const;

export function openMetrics(folder: string, attempt: number, fromStep: number) {
  const descriptor = fs.openSync(attemptFiles(folder, attempt).metrics, 'a');
  const append = (row: MetricsRow | Header) => fs.appendFileSync(descriptor, JSON.stringify(row) + '\n');
  append({ version: VERSION, from_step: fromStep });
  return { append, descriptor };
}

export function parseMetricsLine(line: string): MetricsRow | Header | null {
  try {
    const value = JSON.parse(line) as MetricsRow | Header;
    if ('from_step' in value)
      return typeof value.from_step === 'number' && typeof value.version === 'number' ? value : null;
    const isValid =
      METRIC_NAMES.every((name) => typeof (value[name] ?? 0) === 'number') &&
      [value.val_loss ?? 0, ...Object.values(value.val_by_source ?? {})].every(
        (loss) => typeof loss === 'number',
      );
    return isValid && typeof value.step === 'number' ? value : null;
  } catch {
    return null;
  }
}

export function requireKnownVersion({ version }: Header, where: string): void {
  if (version <= VERSION) return;
  const message = `The metrics in ${where} were written by a newer Anneal.`;
  throw refusal('newer-format', message, 'Update Anneal to open them.');
}

/** Follows a run's metrics as they grow, reading each line once. */
export abstract class MetricsFollower {
  private readonly folder: string;
  private attempt = 0;
  private offset = 0;

  constructor(folder: string) {
    this.folder = folder;
  }

  protected abstract add(row: MetricsRow): void;
  protected abstract dropAfter(step: number): void;

  protected take(entry: MetricsRow | Header | null): void {
    if (!entry) return;
    if (!('from_step' in entry)) return this.add(entry);
    requireKnownVersion(entry, this.folder);
    this.dropAfter(entry.from_step);
  }

  protected takeLines(bytes: Buffer): void {
    for (const line of bytes.toString('utf8', 0, bytes.length - 1).split('\n'))
      this.take(parseMetricsLine(line));
  }

  catchUp(): this {
    for (const attempt of attemptsOf(this.folder).filter((each) => each >= this.attempt)) {
      if (attempt !== this.attempt) [this.attempt, this.offset] = [attempt, 0];
      const file = attemptFiles(this.folder, attempt).metrics;
      const nextPage = () => readLineBytes(file, this.offset, PAGE_BYTES);
      for (let page; (page = nextPage()).length > 0; this.offset += page.length) this.takeLines(page);
    }
    return this;
  }
}

export class MetricsReader extends MetricsFollower {
  readonly rows: MetricsRow[] = [];

  protected override add(row: MetricsRow): void {
    this.rows.push(row);
  }

  protected override dropAfter(step: number): void {
    this.rows.length = this.rows.findLastIndex((row) => row.step <= step) + 1;
  }
}

/** Writes the merged rows to one file, for people and their scripts. */
export function writeMergedMetrics(folder: string, file: string): MetricsRow[] {
  const { rows } = new MetricsReader(folder).catchUp();
  function* pages() {
    for (let first = 0; first < rows.length; first += 10_000) {
      const page = rows.slice(first, first + 10_000);
      yield page.map((row) => JSON.stringify(row) + '\n').join('');
    }
  }
  replaceFile(file, pages());
  return rows;
}
