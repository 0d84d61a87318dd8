/**
 * Tells a restart from another run. A job that trains several models, or is run again from scratch, leaves logs in
 * several folders that all begin at the first step. None of those goes on from another, so none may supersede it.
 */
import path from 'node:path';
import { columnsOf, type StoredSource } from './catalog.ts';

/** Their tools make a new folder for each start. */
const IN_NEW_FOLDERS = ['tensorboard', 'lightning'];

export const folderOf = ({ key }: StoredSource): string => path.posix.dirname(key);

/** Whether it shares series with the run, and begins each of them no later than the run did. */
function startsAfresh(source: StoredSource, run: StoredSource[]): boolean {
  const begins = new Map(
    run
      .flatMap(columnsOf)
      .reverse()
      .map(({ name, all }) => [name, all.firstStep]),
  );
  const shared = columnsOf(source).filter(({ name }) => begins.has(name));
  return shared.length > 0 && shared.every(({ name, all }) => all.firstStep <= (begins.get(name) as number));
}

/** The sources share a format and a group. Those of each run that is returned go on from one another. */
export function separateRuns(sources: StoredSource[]): StoredSource[][] {
  if (!IN_NEW_FOLDERS.includes(sources[0].format)) return [sources];
  const runs: StoredSource[][] = [];
  for (const source of sources) {
    const latest = runs.at(-1);
    const known = runs.find((run) => run.some((each) => folderOf(each) === folderOf(source)));
    const run = known ?? (latest && !startsAfresh(source, latest) ? latest : undefined);
    if (run) run.push(source);
    else runs.push([source]);
  }
  return runs;
}
