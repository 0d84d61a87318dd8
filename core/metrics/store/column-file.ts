/** The file of one column of points: step, value and time, each a little-endian float64, in the order of logging. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { bytesOf, statIfPresent, withOpenFile } from '../../system/files.ts';
import type { Column } from './catalog.ts';

export const POINT_WIDTH = 3;
const POINT_BYTES = 8 * POINT_WIDTH;
const PAGE_POINTS = 1 << 14;

export const columnFile = (folder: string, { number }: Column): string => path.join(folder, `${number}.f64`);

function requirePoints(file: string, count: number): void {
  if ((statIfPresent(file)?.size ?? 0) >= count * POINT_BYTES) return;
  const hint = 'Restore it from a copy, or delete the run and import it again.';
  throw refusal('damaged-file', `${file} is damaged: some of its points are missing.`, hint);
}

/** Writes points after the first `count`. */
export function appendPoints(file: string, count: number, points: Float64Array): void {
  requirePoints(file, count);
  // Windows cannot truncate a file through a descriptor that appends.
  if ((statIfPresent(file)?.size ?? 0) > count * POINT_BYTES) fs.truncateSync(file, count * POINT_BYTES);
  withOpenFile(file, 'a', (descriptor) => fs.writeFileSync(descriptor, bytesOf(points)));
}

let page: Float64Array | undefined;

/** Hands on the column's points a page at a time. A page is valid only during the call. */
export function readPages(folder: string, column: Column, take: (points: Float64Array) => void): void {
  const [file, { count }] = [columnFile(folder, column), column.all];
  requirePoints(file, count);
  const buffer = (page ??= new Float64Array(PAGE_POINTS * POINT_WIDTH));
  withOpenFile(file, 'r', (descriptor) => {
    for (let first = 0; first < count; first += PAGE_POINTS) {
      const points = buffer.subarray(0, Math.min(PAGE_POINTS, count - first) * POINT_WIDTH);
      fs.readSync(descriptor, points, 0, points.byteLength, first * POINT_BYTES);
      take(points);
    }
  });
}
