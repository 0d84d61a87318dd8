/** Tells runs of one name apart by the ends of their paths, and gives those to the run list as settings. */
import path from 'node:path';
import { dropOf } from '../../system/paths.ts';
import type { LogReader, Source } from '../readers/reader.ts';
import type { FoundRun } from './find-runs.ts';
import type { ImportTask } from './task.ts';

/** From the top. In an upload, the top is what was dropped. */
function partsOf({ reached, wandbRun }: FoundRun): string[] {
  const top = dropOf(reached) ?? path.parse(reached).root;
  return [...path.relative(top, reached).split(path.sep), wandbRun ?? ''].filter(Boolean);
}

/**
 * The path from the folder that was named. It has the folder above the run at least, and more of them for as long as
 * a run from elsewhere has the same. Runs that no path tells apart are numbered.
 */
export function placesOf(runs: FoundRun[], earlier: ImportTask[]): string[] {
  const originOf = (run: FoundRun | ImportTask) => JSON.stringify([run.path, run.wandbRun]);
  const wanted = runs.map((run) => ({
    origin: originOf(run),
    parts: partsOf(run),
    length: Math.max(2, run.depth),
  }));
  const placeOf = ({ parts, length }: (typeof wanted)[number]) => parts.slice(-length).join('/');
  for (;;) {
    const origins = new Map<string, Set<string>>();
    const add = (place: string, origin: string) =>
      origins.set(place, (origins.get(place) ?? new Set()).add(origin));
    for (const task of earlier) add(task.place, originOf(task));
    for (const each of wanted) add(placeOf(each), each.origin);
    const alike = wanted.filter(
      (each) => origins.get(placeOf(each))?.size !== 1 && each.length < each.parts.length,
    );
    if (alike.length === 0) break;
    for (const each of alike) each.length++;
  }
  const taken = new Set(earlier.map(({ place }) => place));
  return wanted.map((each) => {
    let place = placeOf(each);
    for (let number = 2; taken.has(place); number++) place = `${placeOf(each)} (${number})`;
    taken.add(place);
    return place;
  });
}

const placeReader: LogReader = {
  format: 'settings',
  read({ option: place = '' }, sink) {
    sink.setting('import.path', place);
    if (place.includes('/')) sink.setting('import.folder', path.posix.dirname(place));
    return { offset: 0 };
  },
};

/** A source needs a file, of which this one reads nothing. */
export const placeSource = (place: string, file: string): Source => ({
  key: '(place)',
  file,
  reader: placeReader,
  option: place,
  group: '',
});
