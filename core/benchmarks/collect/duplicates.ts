/** Finds files that repeat the results of others. Their rows are not counted twice, and what only they have is kept. */
import type { ReadWarnings } from '../../formats/tables/warnings.ts';
import type { Entry } from '../readers/reader.ts';
import type { Cells } from '../reading/cells.ts';
import type { FileRows } from './read-file.ts';

const POINT_SETTINGS = ['concurrency', 'batch_size', 'dim', 'audio_seconds', 'doc_pages'];

const same = (a: string | undefined, b: string | undefined) => a === b || Number(a) === Number(b);

/** Groups the rows of one of the lab's files by their point, which is one setting with its repetitions. */
function pointsOf(json: FileRows): { meta?: Cells; entries: Entry[] }[] {
  const points: ReturnType<typeof pointsOf> = [];
  for (const { meta, entries } of json.parts)
    for (const entry of entries) {
      if ((entry.repetition ?? 1) === 1) points.push({ meta, entries: [] });
      points[points.length - 1].entries.push(entry);
    }
  return points;
}

/** The lab writes a CSV beside each JSON file. This adds its cells to the matching points, and returns its other rows. */
export function mergeCsvAndJsonCopies(json: FileRows, csv: FileRows): FileRows {
  const unmatched = new Set(pointsOf(json));
  const parts = [...csv.parts].filter(({ entries: [{ cells, repetition }] }) => {
    const settings = POINT_SETTINGS.filter((name) => cells.has(name));
    const point = [...unmatched].find(({ meta, entries: [first] }) =>
      settings.every((name) => same(cells.get(name), first.cells.get(name) ?? meta?.get(name))),
    );
    if (!point) return true;
    // A CSV of repetitions has them in the same order.
    const rows = repetition === null ? point.entries.splice(0) : point.entries.splice(0, 1);
    if (point.entries.length === 0) unmatched.delete(point);
    for (const [name, value] of cells)
      for (const row of rows) {
        const held = row.cells.get(name) ?? point.meta?.get(name);
        const isLabel = /^(gpu|model|engine|backend)$/.test(name);
        if (!same(held, value))
          row.cells.put(held === undefined && !isLabel ? name : `csv_${name}`, value, 'csv');
      }
    return false;
  });
  for (const name of csv.names) json.names.add(name);
  return { ...csv, parts };
}

export const isVllmSweepRun = (stem: string): boolean => /^run=\d+$/.test(stem);

/** A vLLM sweep's summaries repeat its run=N.json files, which are read first. */
export class VllmSweepRuns {
  private readonly seen = new Set<string>();

  /** The reading without the runs that were read before; null if it has none of those. */
  withoutSeen(reading: FileRows, stem: string, warnings: ReadWarnings): FileRows | null {
    const isRun = isVllmSweepRun(stem);
    if (reading.reader.format !== 'vllm-serve' || !(isRun || stem === 'summary')) return null;
    const all = (reading.parts = [...reading.parts]);
    const parts = all.filter(({ entries: [{ cells }] }) => {
      const rounded = (name: string) => Number(cells.get(name)).toPrecision(12);
      const key = [cells.get('date'), rounded('duration'), rounded('output_throughput')].join();
      const isNew = isRun || !this.seen.has(key);
      this.seen.add(key);
      return isNew;
    });
    if (parts.length === all.length) return null;
    warnings.note('It repeats runs that were read from other files, and those are not counted twice.');
    return { ...reading, parts };
  }
}
