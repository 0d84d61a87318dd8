/** Finds the folders that a clean-up may remove. Where that cannot be told, as for a damaged run, a folder stays. */
import path from 'node:path';
import { listTables } from '../benchmarks/store/tables.ts';
import { programCache } from '../engines/registry.ts';
import { readRecord } from '../formats/json-file.ts';
import { bundleHash } from '../jobs/store/bundle.ts';
import { readSpec } from '../jobs/store/folder.ts';
import { listSweeps, sweepReport } from '../sweep/results/report.ts';
import { listFolder, statIfPresent } from '../system/files.ts';
import { isLocked } from '../system/lock.ts';
import { workspacePath } from '../system/paths.ts';
import { runDetail, runLister, type RunRow } from '../train/catalog.ts';
import { PINNED_CORPUS_FORMAT, runFiles } from '../train/run/files.ts';
import type { CleanupKind } from './cleanup-kinds.ts';

const DAY_MS = 86_400_000;

const entriesOf = (...parts: string[]) =>
  listFolder(workspacePath(...parts))
    .filter((name) => !name.startsWith('.'))
    .map((name) => workspacePath(...parts, name));

const isOld = (entry: string) => Date.now() - (statIfPresent(entry)?.mtimeMs ?? Infinity) > DAY_MS;

/** The entries whose names are not in use. If those cannot be found, no entry counts as unused. */
function unused(entries: string[], namesInUse: () => (string | undefined)[]): string[] {
  try {
    const used = new Set(namesInUse());
    return entries.filter((entry) => !used.has(path.basename(entry)));
  } catch {
    return [];
  }
}

function caches(runs: RunRow[]): string[] {
  // With its tokens cached, a run resumes and a sweep grows although the text has changed.
  const resumable = runs.filter(({ state, sweep }) => state !== 'done' || sweep !== null);
  const corpora = entriesOf('cache', 'corpora').filter(
    (entry) => path.extname(entry) === '' && !isLocked(path.join(entry, 'lock')),
  );
  return [
    ...unused(corpora, () =>
      resumable.map(({ folder }) => readRecord(runFiles(folder).corpus, PINNED_CORPUS_FORMAT)?.key),
    ),
    ...unused(entriesOf('bundles'), () => [
      bundleHash(),
      ...resumable.map(({ folder }) => readSpec(folder).bundle),
    ]),
    ...entriesOf('cache', 'unpacked'),
    // A run has its own links to the programs that it needs.
    ...entriesOf('cache').filter((entry) => entry === programCache()),
  ];
}

function checkpoints(runs: RunRow[]): string[] {
  return runs.flatMap((run) => {
    if (run.state !== 'done' || run.sweep !== null || !run.task) return [];
    try {
      const { summary, checkpoints: saved } = runDetail(run);
      const folders = saved.map(({ folder }) => folder);
      // The checkpoints of a run on a server may not all have been fetched.
      if (!summary || !folders.includes(summary.checkpoint)) return [];
      return folders.filter((folder) => folder !== summary.checkpoint && folder !== summary.best_checkpoint);
    } catch {
      return [];
    }
  });
}

function uploads(runs: RunRow[]): string[] {
  const drops = entriesOf('uploads').filter(isOld);
  return unused(drops, () => {
    const { tables, problems } = listTables();
    const specs = runs.map(({ folder }) => readSpec(folder));
    // An upload's name is random, so a mention anywhere is a use.
    const mentions = JSON.stringify([tables, specs, listSweeps().map((sweep) => sweepReport(sweep).record)]);
    return drops
      .map((drop) => path.basename(drop))
      .filter((name) => problems.length > 0 || mentions.includes(name));
  });
}

function models(): string[] {
  const partial = entriesOf('models', '.partial').filter(
    (entry) => statIfPresent(entry)?.isDirectory() && !isLocked(`${entry}.fetching`),
  );
  return [...entriesOf('models'), ...partial];
}

export function removableFolders(): Record<CleanupKind, string[]> {
  const runs = runLister()();
  return { caches: caches(runs), checkpoints: checkpoints(runs), uploads: uploads(runs), models: models() };
}
