/** Tells whether a drop holds benchmark results, from a few of its files. */
import fs from 'node:fs';
import { Remarks } from '../../formats/tables/remarks.ts';
import { parseProfile } from '../labels/profile.ts';
import { mayHoldResults } from './items.ts';
import { FileReader } from './read-file.ts';
import { walk } from './walk.ts';

const [LISTED, OPENED, LARGEST] = [2000, 12, 2e6];

export function holdsResults(paths: string[]): boolean {
  const reader = new FileReader(parseProfile('', null), {});
  const files = paths.slice(0, OPENED).flatMap((each) => (fs.existsSync(each) ? walk(each, LISTED) : []));
  return files
    .filter(({ name, problem }) => mayHoldResults(name) && !problem)
    .slice(0, OPENED)
    .some(({ file }) => {
      try {
        const { size } = fs.statSync(file);
        return (
          size <= LARGEST && !/^(csv|json)$/.test(reader.read(file, new Remarks())?.reader.format ?? 'csv')
        );
      } catch {
        // Whatever it is, it says nothing here.
        return false;
      }
    });
}
