/**
 * The record of a store: how far each source has been read, and which columns hold its points. Replacing it is what
 * commits new points, so whatever a killed writer has appended to a column does not count.
 */
import path from 'node:path';
import { z } from 'zod';
import { readRecord, type RecordFormat } from '../../formats/json-file.ts';
import { writeProgress } from '../../jobs/store/log.ts';
import { replaceFile } from '../../system/files.ts';
import type { OwnFiles } from '../../system/own-files.ts';
import { LOG_FORMATS } from '../readers/reader.ts';

/** JSON has no NaN and no infinities, so they are written as text. */
const anyNumber = z.union([z.number(), z.enum(['NaN', 'Infinity', '-Infinity']).transform(Number)]);
const asText = (_: string, value: unknown) =>
  typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;

const statisticsSchema = z.object({
  count: z.int().nonnegative(),
  /** The lowest and the highest step, and the value that was last logged at the highest. */
  firstStep: anyNumber,
  lastStep: anyNumber,
  last: anyNumber,
  min: anyNumber,
  max: anyNumber,
  notFiniteAt: anyNumber,
  firstTime: anyNumber,
  isSorted: z.boolean(),
});
export type Statistics = z.infer<typeof statisticsSchema>;

const columnSchema = z.object({
  name: z.string(),
  /** Names its file. */
  number: z.int().nonnegative(),
  all: statisticsSchema,
  /** Of the points that come before a restart, when there were `of` in all. */
  kept: statisticsSchema.extend({ before: z.number(), of: z.int() }).optional(),
});
export type Column = z.infer<typeof columnSchema>;

const segmentSchema = z.object({
  /** The step that the run said it went back to. */
  from: z.number().nullable(),
  columns: z.array(columnSchema),
});
export type Segment = z.infer<typeof segmentSchema>;

const sourceSchema = z.object({
  key: z.string(),
  format: z.enum(LOG_FORMATS),
  group: z.string(),
  option: z.string().optional(),
  isRewritten: z.boolean(),
  /** The file's size and times when it was last read. */
  stamp: z.string(),
  /** Of the bytes that have been read, to tell a file that has grown from another. */
  fingerprint: z.string(),
  offset: z.number(),
  /** The reader's. */
  state: z.unknown().optional(),
  segments: z.array(segmentSchema),
  settings: z.array(z.tuple([z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()])])),
  faults: z.array(z.object({ what: z.string(), where: z.string(), count: z.int() })),
  /** Why it could not be read to its end. */
  problem: z.string().optional(),
});
export type StoredSource = z.infer<typeof sourceSchema>;

const catalogSchema = z.object({
  /** The version of the readers that began it. */
  readers: z.int(),
  nextNumber: z.int(),
  sources: z.array(sourceSchema),
});
export type Catalog = z.infer<typeof catalogSchema>;

const FORMAT: RecordFormat<Catalog> = { version: 1, schema: catalogSchema };
const CATALOG_FILE = 'catalog.json';
export const LOCK_FILE = '.lock';
export const COLUMN_FILE = /^\d+\.f64$/;
export const STORE_FILES: OwnFiles = [CATALOG_FILE, `${CATALOG_FILE}.new`, LOCK_FILE, COLUMN_FILE];

export const catalogFile = (folder: string): string => path.join(folder, CATALOG_FILE);

export const readCatalog = (folder: string): Catalog | null => readRecord(catalogFile(folder), FORMAT);

export function writeCatalog(folder: string, catalog: Catalog, isDurable: boolean): void {
  const text = JSON.stringify({ version: FORMAT.version, ...catalog }, asText);
  (isDurable ? replaceFile : writeProgress)(catalogFile(folder), text);
}

export const columnsOf = (source: StoredSource): Column[] =>
  source.segments.flatMap(({ columns }) => columns);

export const noStatistics = (): Statistics => ({
  count: 0,
  firstStep: Infinity,
  lastStep: -Infinity,
  last: NaN,
  min: Infinity,
  max: -Infinity,
  notFiniteAt: Infinity,
  firstTime: Infinity,
  isSorted: true,
});

export function countPoint(into: Statistics, step: number, value: number, time: number): void {
  into.count++;
  if (step < into.firstStep) into.firstStep = step;
  if (step < into.lastStep) into.isSorted = false;
  else {
    into.lastStep = step;
    into.last = value;
  }
  if (time < into.firstTime) into.firstTime = time;
  if (Number.isFinite(value)) {
    if (value < into.min) into.min = value;
    if (value > into.max) into.max = value;
  } else if (step < into.notFiniteAt) into.notFiniteAt = step;
}
