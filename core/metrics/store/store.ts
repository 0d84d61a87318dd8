/** A run's series, kept as binary columns so that each line of its logs is parsed once. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { errorCode, failure } from '../../system/errors.ts';
import { remove } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { compareNaturally } from '../../system/natural-order.ts';
import type { JobSeries, Points, SeriesInfo } from './contents.ts';
import { READERS_VERSION, type Source } from '../readers/reader.ts';
import { catalogFile, columnsOf, LOCK_FILE, readCatalog, type Catalog, type Statistics } from './catalog.ts';
import { POINT_WIDTH, readPages } from './column-file.ts';
import { layOut, type Layout, type Piece } from './layout.ts';
import { notesOn } from './notes.ts';
import { isUpToDate, readSources, stamped, type UpdateOptions } from './update.ts';

/** Three years. A time above this is a date, and one below it counts from the run's start already. */
const EARLIEST_DATE = 1e8;

const statisticsOf = ({ column, before }: Piece): Statistics =>
  before === Infinity ? column.all : (column.kept as Statistics);

function infoOf({ name, format, pieces }: Layout): SeriesInfo {
  const parts = pieces
    .map((piece) => ({ ...statisticsOf(piece), shift: piece.shift }))
    .filter(({ count }) => count > 0);
  const [first, last] = [parts[0], parts[parts.length - 1]];
  const least = (of: (part: typeof first) => number) =>
    parts.reduce((low, part) => Math.min(low, of(part)), Infinity);
  const orNaN = (value: number) => (Number.isFinite(value) ? value : NaN);
  const notFiniteAt = least((part) => part.notFiniteAt + part.shift);
  return {
    name,
    format,
    count: parts.reduce((sum, { count }) => sum + count, 0),
    firstStep: first.firstStep + first.shift,
    lastStep: last.lastStep + last.shift,
    last: last.last,
    min: orNaN(least(({ min }) => min)),
    max: orNaN(-least(({ max }) => -max)),
    notFiniteAt: notFiniteAt === Infinity ? null : notFiniteAt,
    hasTime: least(({ firstTime }) => firstTime) !== Infinity,
  };
}

function sortByStep(points: Points): void {
  const { steps } = points;
  const order = Array.from(steps.keys()).sort((a, b) => steps[a] - steps[b]);
  for (const column of [points.values, points.seconds, steps])
    column.set(order.map((index) => column[index]));
}

export class SeriesStore {
  private readonly folder: string;
  private readonly catalog: Catalog;
  private readonly layouts: Map<string, Layout>;
  private readonly isArchive: boolean;

  constructor(folder: string, catalog: Catalog, isArchive: boolean) {
    [this.folder, this.catalog, this.isArchive] = [folder, catalog, isArchive];
    this.layouts = new Map(layOut(catalog.sources).map((layout) => [layout.name, layout]));
  }

  info(name: string): SeriesInfo | undefined {
    const layout = this.layouts.get(name);
    return layout && infoOf(layout);
  }

  describe(): JobSeries {
    const [layouts, { sources }] = [[...this.layouts.values()], this.catalog];
    return {
      series: layouts.map(infoOf).sort((a, b) => compareNaturally(a.name, b.name)),
      settings: new Map(sources.flatMap(({ settings }) => settings)),
      notes: notesOn(sources, layouts),
    };
  }

  /** The date of the run's first point, in seconds; null if its logs have no dates. */
  get startedAt(): number | null {
    const dates = this.catalog.sources.flatMap(columnsOf).map(({ all }) => all.firstTime);
    const first = dates.reduce((low, date) => (date > EARLIEST_DATE ? Math.min(low, date) : low), Infinity);
    return first === Infinity ? null : first;
  }

  /** What its sources are called. */
  get sourceKeys(): string[] {
    return this.catalog.sources.map(({ key }) => key);
  }

  /** None if there is no such series. They are views of the numbers that `allocate` gives. */
  points(name: string, allocate?: (length: number) => Float64Array): Points {
    const points = this.pointsAsLogged(name, allocate);
    if (this.layouts.get(name)?.pieces.some((piece) => !statisticsOf(piece).isSorted)) sortByStep(points);
    return points;
  }

  /** In the order of logging, which differs only where steps go backwards. */
  pointsAsLogged(
    name: string,
    allocate = (length: number): Float64Array => new Float64Array(length),
  ): Points {
    const pieces = this.layouts.get(name)?.pieces.filter((piece) => statisticsOf(piece).count > 0) ?? [];
    const count = pieces.reduce((sum, piece) => sum + statisticsOf(piece).count, 0);
    const all = allocate(3 * count);
    const [steps, values, seconds] = [0, 1, 2].map((at) => all.subarray(at * count, (at + 1) * count));
    const startedAt = this.startedAt ?? 0;
    let filled = 0;
    try {
      for (const { column, before, shift } of pieces) {
        const origin = column.all.firstTime > EARLIEST_DATE ? startedAt : 0;
        readPages(this.folder, column, (page) => {
          let to = filled;
          for (let at = 0; at < page.length; at += POINT_WIDTH) {
            if (page[at] >= before) continue;
            steps[to] = page[at] + shift;
            values[to] = page[at + 1];
            seconds[to++] = page[at + 2] - origin;
          }
          filled = to;
        });
      }
    } catch (error) {
      if (this.isArchive) throw error;
      remove(catalogFile(this.folder));
      throw failure(
        'stale-cache',
        "The cache of the job's series has changed or is damaged.",
        'Try again, which makes it anew.',
      );
    }
    return { steps, values, seconds };
  }
}

const emptyCatalog = (): Catalog => ({ readers: READERS_VERSION, nextNumber: 0, sources: [] });

/** A cache is made anew if it is damaged, or if other readers have made it. */
function catalogOf(folder: string, isArchive: boolean): Catalog {
  try {
    const catalog = readCatalog(folder);
    return catalog && (isArchive || catalog.readers === READERS_VERSION) ? catalog : emptyCatalog();
  } catch (error) {
    if (isArchive || !['damaged-file', 'newer-format'].includes(errorCode(error) ?? '')) throw error;
    return emptyCatalog();
  }
}

/** Opens an archive as it is. */
export const openStore = (folder: string): SeriesStore =>
  new SeriesStore(folder, catalogOf(folder, true), true);

export async function updateStore(
  folder: string,
  sources: Source[],
  options: UpdateOptions,
): Promise<SeriesStore> {
  const { isArchive } = options;
  const known = catalogOf(folder, isArchive);
  if (isUpToDate(known, stamped(sources, options), options)) return new SeriesStore(folder, known, isArchive);

  return withLock(path.join(folder, LOCK_FILE), () => {
    const [earlier, present] = [catalogOf(folder, isArchive), stamped(sources, options)];
    let catalog: Catalog;
    try {
      catalog = readSources(folder, earlier, present, options);
    } catch (error) {
      if (isArchive || errorCode(error) !== 'damaged-file') throw error;
      catalog = readSources(folder, { ...earlier, sources: [] }, present, options);
    }
    return new SeriesStore(folder, catalog, isArchive);
  });
}

/** For logs that have ended, where there is no workspace to keep a cache in. */
export function readSeriesOnce<T>(sources: Source[], use: (store: SeriesStore) => T): T {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'anneal-series-'));
  const options = { isFinished: true, isArchive: false };
  try {
    const catalog = readSources(folder, emptyCatalog(), stamped(sources, options), options);
    return use(new SeriesStore(folder, catalog, false));
  } finally {
    remove(folder);
  }
}
