/** Files that say again what others say. Their rows are not doubled, and what only they have is kept. */
import type { Remarks } from '../../formats/tables/remarks.ts';
import type { Entry } from '../readers/reader.ts';
import type { Cells } from '../reading/cells.ts';
import { isSweepRun } from './items.ts';
import type { Reading } from './read-file.ts';

const POINT_SETTINGS = ['concurrency', 'batch_size', 'dim', 'audio_seconds', 'doc_pages'];

const same = (a: string | undefined, b: string | undefined) => a === b || Number(a) === Number(b);

/** The rows of a point follow one another. */
function pointsOf(json: Reading): { meta?: Cells; entries: Entry[] }[] {
  const points: ReturnType<typeof pointsOf> = [];
  for (const { meta, entries } of json.parts)
    for (const entry of entries) {
      if ((entry.repetition ?? 1) === 1) points.push({ meta, entries: [] });
      points[points.length - 1].entries.push(entry);
    }
  return points;
}

/** Adds what the CSV beside one of the lab's JSON files has to the points that it is of. Returns the rest of the CSV. */
export function mergeTwin(json: Reading, csv: Reading): Reading {
  const free = new Set(pointsOf(json));
  const parts = [...csv.parts].filter(({ entries: [{ cells, repetition }] }) => {
    const settings = POINT_SETTINGS.filter((name) => cells.has(name));
    const point = [...free].find(({ meta, entries: [first] }) =>
      settings.every((name) => same(cells.get(name), first.cells.get(name) ?? meta?.get(name))),
    );
    if (!point) return true;
    // A CSV of repetitions has them in the same order.
    const rows = repetition === null ? point.entries.splice(0) : point.entries.splice(0, 1);
    if (point.entries.length === 0) free.delete(point);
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

/** A vLLM sweep's summaries repeat its run=N.json files, which are read first. */
export class SweepRuns {
  private readonly seen = new Set<string>();

  without(reading: Reading, stem: string, remarks: Remarks): Reading {
    const isRun = isSweepRun(stem);
    if (reading.reader.format !== 'vllm-serve' || !(isRun || stem === 'summary')) return reading;
    const parts = [...reading.parts].filter(({ entries: [{ cells }] }) => {
      const key = ['date', 'duration', 'output_throughput']
        .map((name) => (name === 'date' ? cells.get(name) : Number(cells.get(name)).toPrecision(12)))
        .join();
      const isRepeat = !isRun && this.seen.has(key);
      if (isRepeat)
        remarks.note('It repeats runs that were read from other files, and those are not counted twice.');
      this.seen.add(key);
      return !isRepeat;
    });
    return { ...reading, parts };
  }
}
