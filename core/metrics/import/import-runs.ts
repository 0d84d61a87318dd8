/** Lists other tools' logs as runs, and adds to those that are listed already. It only reads the logs. */
import fs from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { sum } from 'd3-array';
import { failure, toProblem } from '../../system/errors.ts';
import { isLocked, withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { formatInteger } from '../../system/units.ts';
import { matchEarlier } from './earlier.ts';
import { findRuns, LIMITS, nothingFound, type FoundRun } from './find-runs.ts';
import { partsJoiner } from './further-sources.ts';
import { createImport, updateImport } from './job.ts';
import { placesOf } from './place.ts';
import type { ImportedRun, ImportProgress, ImportResult } from './result.ts';
import { listImports } from './stored-logs.ts';

const MAX_NOTES = 100;
/** Making a run takes about as long as reading this much. */
const BYTES_PER_RUN = 1e6;

function workOf({ files }: FoundRun): number {
  try {
    return files.reduce((sum, file) => sum + fs.statSync(file).size, BYTES_PER_RUN);
  } catch {
    return BYTES_PER_RUN;
  }
}

/** Returns what to call before each run. Runs that are listed already are mostly quick, so new ones set the pace. */
function progressOver(
  runs: FoundRun[],
  isNew: (run: FoundRun) => boolean,
  emit: (progress: ImportProgress) => void,
) {
  const work = runs.map((run) => (isNew(run) ? workOf(run) : BYTES_PER_RUN / 10));
  const [total, began] = [sum(work), performance.now()];
  let done = 0;
  return (index: number) => {
    const seconds = (performance.now() - began) / 1000;
    emit({
      text: `Importing run ${formatInteger(index + 1)} of ${formatInteger(runs.length)}`,
      fraction: runs.length > 1 ? done / total : null,
      secondsLeft: seconds > 1 && done > 0 ? (seconds * (total - done)) / done : null,
    });
    done += work[index];
  };
}

/** The paths are absolute. */
export async function importRuns(
  paths: string[],
  emit: (progress: ImportProgress) => void = () => {},
  limits = LIMITS,
): Promise<ImportResult> {
  const notes: string[] = [];
  emit({ text: 'Looking for logs', fraction: null, secondsLeft: null });
  const all = findRuns(paths, (text) => notes.push(text), limits);
  if (all.length === 0) throw nothingFound(paths, notes);

  const runs: ImportedRun[] = [];
  const join = partsJoiner();
  const lock = workspacePath('jobs', '.import.lock');
  if (isLocked(lock)) emit({ text: 'Waiting for another import', fraction: null, secondsLeft: null });
  await withLock(lock, async () => {
    const imports = listImports();
    const { runs: found, earlier, notes: whyNew } = matchEarlier(all, imports);
    const fresh = found.filter((run) => !earlier.has(run));
    const places = placesOf(
      fresh,
      imports.map(({ task }) => task),
    );
    const placeOf = new Map(fresh.map((run, index) => [run, places[index]]));
    const report = progressOver(found, (run) => placeOf.has(run), emit);
    for (const [index, run] of found.entries()) {
      report(index);
      // Lets the progress out, and the end of the host in.
      await setImmediate();
      const job = earlier.get(run);
      try {
        const updated = job && (await updateImport(job, run, join));
        runs.push(updated ?? (await createImport(run, job?.task.place ?? (placeOf.get(run) as string))));
        const why = whyNew.get(run);
        if (why && !notes.includes(why)) notes.push(why);
      } catch (error) {
        const { code, message, hint } = toProblem(error);
        const remedy = 'Free some space and import again. The runs that are listed so far are whole.';
        if (code === 'disk-full') throw failure(code, message, remedy);
        const what = run.wandbRun === undefined ? run.path : `"${run.wandbRun}" in ${run.path}`;
        notes.push(`${what} was passed over. ${message} ${hint}`.trim());
      }
    }
  });
  if (runs.length === 0) throw nothingFound(paths, notes);
  const more = notes.splice(MAX_NOTES).length;
  return { runs, notes: more > 0 ? [...notes, `There are ${formatInteger(more)} more such notes.`] : notes };
}
