/** Tells runs of one name apart by the ends of their paths, and gives those to the run list as settings. */
import path from 'node:path';
import { dropOf } from '../../system/paths.ts';
import type { LogReader, Source } from '../readers/reader.ts';
import type { FoundRun } from './find-runs.ts';

/** From the top. In an upload, the top is what was dropped. */
function partsOf({ reached, wandbRun }: FoundRun): string[] {
  const top = dropOf(reached) ?? path.parse(reached).root;
  return [...path.relative(top, reached).split(path.sep), wandbRun ?? ''].filter(Boolean);
}

/**
 * The path from the folder that was named. It has the folder above the run at least, and more of them for as long as
 * another run has the same.
 */
export function placesOf(runs: FoundRun[], taken: string[]): string[] {
  const wanted = runs.map((run) => ({ parts: partsOf(run), length: Math.max(2, run.depth) }));
  const placeOf = ({ parts, length }: (typeof wanted)[number]) => parts.slice(-length).join('/');
  for (;;) {
    const counts = new Map<string, number>();
    for (const place of [...taken, ...wanted.map(placeOf)]) counts.set(place, (counts.get(place) ?? 0) + 1);
    const alike = wanted.filter((each) => counts.get(placeOf(each)) !== 1 && each.length < each.parts.length);
    if (alike.length === 0) return wanted.map(placeOf);
    for (const each of alike) each.length++;
  }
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
