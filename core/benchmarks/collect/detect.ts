/** Tells whether dropped files and folders hold benchmark results, by opening a few of the files. */
import fs from 'node:fs';
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import { parseProfile } from '../labels/profile.ts';
import { isNamedAsResults, listFiles } from './files.ts';
import { FileReader } from './read-file.ts';
import { hasKnownLayout } from './read-shard.ts';

const [MOST_LISTED, MOST_OPENED, MOST_BYTES] = [2000, 12, 2e6];

export function holdsResults(paths: string[]): boolean {
  const reader = new FileReader(parseProfile('', null), {});
  return paths
    .slice(0, MOST_OPENED)
    .flatMap((each) => (fs.existsSync(each) ? listFiles(each, MOST_LISTED) : []))
    .filter(({ name, problem }) => isNamedAsResults(name) && !problem)
    .slice(0, MOST_OPENED)
    .some(({ file }) => {
      try {
        return fs.statSync(file).size <= MOST_BYTES && hasKnownLayout(reader.read(file, new ReadWarnings()));
      } catch {
        // A file that cannot be read is no evidence either way.
        return false;
      }
    });
}
