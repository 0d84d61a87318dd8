/** What a drop can be used for. The screen that it lands on settles the question where it can. */
import type { DropKind } from '../../core/api/sidecars/drop-kind.ts';
import { call } from '../lib/api.ts';
import { droppedItems } from '../lib/drop.ts';
import { baseName } from '../lib/paths.ts';
import { router, routes } from '../lib/router.svelte.ts';
import { tables } from '../screens/benchmarks/tables.svelte.ts';
import { draft } from '../screens/new-run/draft.svelte.ts';
import { openFile, showingDraft } from '../screens/new-sweep/open-form.svelte.ts';
import { sweepDraft } from '../screens/new-sweep/sweep-draft.svelte.ts';
import { openTasks } from '../screens/playground/tasks-form.svelte.ts';
import { labOf } from '../screens/weights/lab.svelte.ts';
import { importPaths } from './importing.svelte.ts';

export interface Use {
  label: string;
  open: () => void;
}

/** The lab's model, if one of these tabs is showing. */
function labShowing(...tabs: string[]) {
  const { section, argument, detail } = router.current;
  return section === 'weights' && argument && tabs.includes(detail) ? labOf(argument) : undefined;
}

function asModel(path: string): void {
  const lab = labShowing('compare');
  const { section, detail } = router.current;
  if (lab) lab.compareWith(path);
  else router.go(section === 'playground' ? routes.playgroundOn(path, detail) : routes.weightsOn(path));
}

function asText(files: string[]): void {
  // A folder is one source, and may have splits.
  const paths = droppedItems(files);
  const lab = labShowing('study', 'pack');
  const sweep = showingDraft();
  if (lab) lab.useText(paths);
  else if (location.hash === routes.newRun) draft.addText(paths);
  else if (sweep?.own) sweep.addText(paths);
  else if (router.current.section === 'sweeps') sweepDraft.openOn(paths);
  else draft.openOn(paths);
}

async function asSweepFile(file: string, signal: AbortSignal): Promise<Use> {
  const opened = await call('sweeps.openFile', { file }, { signal });
  return { label: `Open the sweep file ${baseName(file)}`, open: () => openFile(file, opened) };
}

const ingestOf = (paths: string[]): Use => ({
  label: 'Merge it into a benchmark table',
  open: () => tables.offer(paths),
});

/** The uses that it has beside an import. */
async function otherUses(paths: string[], dropped: DropKind, signal: AbortSignal): Promise<Use[]> {
  const { kind, path, sweepFiles = [], taskFiles = [] } = dropped;
  const only = (open: () => void) => [{ label: '', open }];
  if (kind === 'model') return [{ label: 'Open its model', open: () => asModel(path) }];
  if (kind === 'sweep') {
    const { id } = await call('sweeps.open', { folder: path }, { signal });
    return only(() => router.go(routes.sweep(id)));
  }
  if (kind === 'sweep-file') return [await asSweepFile(path, signal)];
  const fit = { label: 'Fit a scaling law to it', open: () => router.go(routes.fitOn(path)) };
  const train = { label: 'Train on its text', open: () => asText(paths) };
  const { section, argument, detail } = router.current;
  const form = showingDraft();
  const score = form?.own
    ? { label: 'Score each branch on its questions', open: () => form.addTasks(taskFiles) }
    : { label: 'Score a model on its questions', open: () => openTasks(taskFiles) };
  if (section === 'playground' && taskFiles.length > 0) return [score];
  // Scoring then says what is wrong with it.
  if (section === 'playground' && detail === 'tasks' && paths.length === 1)
    return only(() => openTasks(paths));
  if (location.hash.startsWith(routes.fit)) return [fit];
  // A file that only looks like a sweep file must not keep its folder from other uses.
  const readings = await Promise.allSettled(sweepFiles.map((file) => asSweepFile(file, signal)));
  const sweeps = readings.flatMap((reading) => (reading.status === 'fulfilled' ? reading.value : []));
  if (sweeps.length === 0 && section === 'sweeps' && readings[0]?.status === 'rejected')
    throw readings[0].reason;
  const found = [...sweeps, ...(taskFiles.length > 0 ? [score] : [])];
  if (kind === 'benchmarks') return [...found, ingestOf(paths), train];
  if (kind !== 'scaling-table') return [...found, train];
  return section === 'sweeps' && argument !== 'new' ? [fit] : [fit, train];
}

/** With more than one, the user is asked. */
export async function usesOf(paths: string[], signal: AbortSignal): Promise<Use[]> {
  const { section, detail } = router.current;
  const recognised = call('files.recognise', { paths }, { signal });
  // The ingest has its own words for what it cannot read.
  const dropped = await (section === 'benchmarks' ? recognised.catch(() => undefined) : recognised);
  signal.throwIfAborted();
  const { kind, logs, sweepFiles, taskFiles } = dropped ?? {};
  const runs = { label: 'Import its curves as runs', open: () => importPaths(paths) };
  const isForTables = section === 'benchmarks' || location.hash.startsWith(routes.fit);
  const areOnlyLogs = kind === 'text' && logs?.areAlone && !sweepFiles && !taskFiles;
  if (areOnlyLogs && !(isForTables && logs.areTables)) return [runs];
  if (!dropped || section === 'benchmarks') return [ingestOf(paths)];
  const uses = await otherUses(paths, dropped, signal);
  const isSettled =
    kind === 'model'
      ? section === 'playground' || section === 'weights'
      : isForTables || (section === 'playground' && (detail === 'tasks' || taskFiles));
  return logs && !isSettled ? [runs, ...uses] : uses;
}
