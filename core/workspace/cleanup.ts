/** Finds what a clean-up may remove: only what Anneal wrote, and only where it can tell that nothing needs it. */
import path from 'node:path';
import { listTables } from '../benchmarks/store/tables.ts';
import { CACHED_CORPUS_FILES } from '../data/corpus.ts';
import { programCache } from '../engines/registry.ts';
import { readRecord } from '../formats/json-file.ts';
import { fetchedFiles } from '../hub/fetched-files.ts';
import { BUNDLE_FILE, bundleHash } from '../jobs/store/bundle.ts';
import { attemptFiles, attemptsOf, readSpec } from '../jobs/store/folder.ts';
import { isActive } from '../jobs/store/job-state.ts';
import { IMPORT_KIND } from '../metrics/job-series.ts';
import { LOCK_FILE, STORE_FILES } from '../metrics/store/catalog.ts';
import { readSweep, sweepRegistry } from '../sweep/record.ts';
import { AnnealError, toProblem } from '../system/errors.ts';
import { listFolder, readTextIfPresent, statIfPresent } from '../system/files.ts';
import { isLocked } from '../system/lock.ts';
import { ALL_FILES, type OwnFiles } from '../system/own-files.ts';
import { workspacePath } from '../system/paths.ts';
import { runDetail, runLister, type RunRow } from '../train/catalog.ts';
import { verifiedState } from '../train/run/checkpoints.ts';
import { CORPUS_FORMAT } from '../data/corpus-info.ts';
import { CHECKPOINT_FILES, runFiles } from '../train/run/files.ts';
import { isHeld } from '../train/run/hold.ts';
import { isWeightJob } from '../weights/job-kinds.ts';
import type { CleanupKind } from './cleanup-kinds.ts';
import { requireNoneMissing } from './missing.ts';
import { uploadedFiles } from './uploads.ts';

/** A folder, and which of its content is Anneal's. */
export interface Removable {
  folder: string;
  own: OwnFiles;
}

interface Survey {
  runs: RunRow[];
  /** Whether checkpoints are read whole, to find the intact ones. That is too slow for a mere estimate. */
  verify: boolean;
  /** Tells the user why something stays. */
  note: (text: string) => void;
}

const DAY_MS = 86_400_000;
/** As Anneal names the entries of its caches. */
const HASH = /^([0-9a-f]{16}){1,2}$/;

const entriesOf = (...parts: string[]) =>
  listFolder(workspacePath(...parts))
    .filter((name) => !name.startsWith('.'))
    .map((name) => workspacePath(...parts, name));

const hashedEntries = (own: OwnFiles, ...parts: string[]): Removable[] =>
  entriesOf(...parts).flatMap((folder) => (HASH.test(path.basename(folder)) ? { folder, own } : []));

/** The entries whose names are not in use. If a user of them cannot be found or read, none counts as unused. */
function unused(
  what: string,
  entries: Removable[],
  { note }: Survey,
  findUses: () => (name: string) => boolean,
): Removable[] {
  if (entries.length === 0) return [];
  try {
    requireNoneMissing();
    const isUsed = findUses();
    return entries.filter(({ folder }) => !isUsed(path.basename(folder)));
  } catch (error) {
    const { message, hint } = toProblem(error);
    note(`${what} stay, since it is not known which are needed. ${message} ${hint}`.trim());
    return [];
  }
}

/** A study or a pack reads its model where that lies, for as long as it runs. */
function unlessBeingRead(what: string, entries: Removable[], { runs, note }: Survey): Removable[] {
  const reader = runs.find((job) => isWeightJob(job) && isActive(job.state));
  if (!reader || entries.length === 0) return entries;
  note(`${what} stay while "${reader.name}" runs, since it may be reading them.`);
  return [];
}

function caches(survey: Survey): Removable[] {
  const corpora = hashedEntries(CACHED_CORPUS_FILES, 'cache', 'corpora').filter(
    ({ folder }) => !isLocked(path.join(folder, 'lock')),
  );
  const pinned = [...corpora, ...hashedEntries([BUNDLE_FILE], 'bundles')];
  return [
    ...unused('Tokenized texts and old code', pinned, survey, () => {
      // With its tokens cached, a run resumes and a sweep grows although the text has changed.
      const resumable = survey.runs.filter(({ state, sweep }) => state !== 'done' || sweep !== null);
      const names = resumable.flatMap(({ folder }) => [
        readRecord(runFiles(folder).corpus, CORPUS_FORMAT)?.key,
        readSpec(folder).bundle,
      ]);
      const used = new Set([bundleHash(), ...names]);
      return (name) => used.has(name);
    }),
    ...unlessBeingRead('Opened packs', hashedEntries(ALL_FILES, 'cache', 'unpacked'), survey),
    ...entriesOf('cache', 'series').flatMap((folder) =>
      isLocked(path.join(folder, LOCK_FILE)) ? [] : { folder, own: STORE_FILES },
    ),
    // A run has its own links to the programs that it needs.
    { folder: programCache(), own: [HASH] },
  ];
}

function olderCheckpoints(run: RunRow, { verify, note }: Survey): string[] {
  const { summary, checkpoints: saved } = runDetail(run);
  const folders = saved.map(({ folder }) => folder);
  // The checkpoints of a run on a server may not all have been fetched.
  if (!summary || !folders.includes(summary.checkpoint)) return [];
  const wanted = [summary.checkpoint, summary.best_checkpoint];
  const older = folders.filter((folder) => !wanted.includes(folder) && !isHeld(folder));
  if (!verify || older.length === 0) return older;

  const newestIntact = folders.find((folder) => verifiedState(folder));
  if (newestIntact === summary.checkpoint) return older;
  const outcome = newestIntact ? `${newestIntact}, the newest intact one, stays too` : 'all of its run stay';
  note(`The checkpoint ${summary.checkpoint} is damaged: it does not match its checksums. So ${outcome}.`);
  return newestIntact ? older.filter((folder) => folder !== newestIntact) : [];
}

function checkpoints(survey: Survey): Removable[] {
  const finished = survey.runs.filter(({ state, sweep, task }) => state === 'done' && sweep === null && task);
  return finished.flatMap((run) => {
    try {
      return olderCheckpoints(run, survey).map((folder) => ({ folder, own: CHECKPOINT_FILES }));
    } catch (error) {
      survey.note(`The checkpoints of "${run.name}" stay. ${toProblem(error).message}`);
      return [];
    }
  });
}

/** Every record that can name an upload, and every folder that can lie in one. */
function recordsAsText({ runs }: Survey): string {
  const { tables, problems } = listTables();
  if (problems.length > 0) throw new AnnealError(problems[0]);
  // An imported run has its own copy of all that it needs.
  const jobs = runs
    .filter(({ kind }) => kind !== IMPORT_KIND)
    .map(({ folder }) => [
      folder,
      readSpec(folder),
      attemptsOf(folder).map((attempt) => readTextIfPresent(attemptFiles(folder, attempt).request)),
    ]);
  const sweeps = sweepRegistry.list().map(({ folder }) => [folder, readSweep(folder)]);
  const studies = entriesOf('studies').map((folder) => readTextIfPresent(path.join(folder, 'report.json')));
  return JSON.stringify([tables, jobs, sweeps, studies]);
}

function uploads(survey: Survey): Removable[] {
  const drops = entriesOf('uploads').flatMap((folder) => {
    const own = Date.now() - (statIfPresent(folder)?.mtimeMs ?? Infinity) > DAY_MS && uploadedFiles(folder);
    return own ? { folder, own } : [];
  });
  return unused('Uploads', drops, survey, () => {
    const records = recordsAsText(survey);
    // An upload's name is random, so a mention anywhere is a use.
    return (name) => records.includes(name);
  });
}

function models(survey: Survey): Removable[] {
  const partial = entriesOf('models', '.partial').filter(
    (folder) => statIfPresent(folder)?.isDirectory() && !isLocked(`${folder}.fetching`),
  );
  const fetched = entriesOf('models')
    .map((folder) => ({ folder, own: fetchedFiles(folder) }))
    .filter(({ own }) => own.length > 0);
  return [
    ...unlessBeingRead('Fetched models', fetched, survey),
    ...partial.map((folder) => ({ folder, own: ALL_FILES })),
  ];
}

const FINDERS: Record<CleanupKind, (survey: Survey) => Removable[]> = {
  caches,
  checkpoints,
  uploads,
  models,
};

/** Reads the list of runs once, and then tells what each kind of clean-up would remove. */
export function removableFinder(options: Omit<Survey, 'runs'>): (kind: CleanupKind) => Removable[] {
  const survey = { ...options, runs: runLister()() };
  return (kind) => FINDERS[kind](survey);
}
