/** Finds the runs among the files and folders that a user has named. */
import fs from 'node:fs';
import path from 'node:path';
import { refusal, toProblem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { compareNaturally } from '../../system/natural-order.ts';
import { dropOf } from '../../system/paths.ts';
import { formatInteger, formatList } from '../../system/units.ts';
import { sourcesAmong } from '../readers/find.ts';
import { readerOf } from '../readers/names.ts';
import type { Source } from '../readers/reader.ts';
import { wandbSources, type WandbPart } from '../readers/wandb.ts';
import { readerByEnding } from './renamed.ts';
import { runFolderFinder } from './run-folder.ts';
import { candidatesUnder, isAnnealJob, isCsv } from './walk.ts';
import { joinParts, type WandbRun } from './wandb-namesakes.ts';

/** Of one import. `entries` are the files and folders of any kind that are looked at. */
export const LIMITS = { runs: 5000, filesOfRun: 2000, entries: 500_000 };
export type Limits = typeof LIMITS;

export interface FoundRun {
  name: string;
  /** The real path of its folder, or of its file if that alone is the run. */
  path: string;
  /** The same, by the links that led to it. */
  reached: string;
  /** How far below the folder that was named it lies. */
  depth: number;
  /** Its logs and its files of hyperparameters, under `path`. */
  files: string[];
  /** The files and inner folders that were named, where the run's folder as a whole was not. */
  named?: string[];
  wandbRun?: string;
  wandb?: Omit<WandbRun, 'sources'>;
  /** The sources of a run that is in no folder of its own, by their file. */
  sources?: Map<string, Source>;
}

export const FORMATS =
  "TensorBoard's event files, Lightning's metrics.csv, transformers' trainer_state.json and W&B's CSV exports";

const tooMany = (message: string, hint = 'Name the folders of the logs, a part at a time.') =>
  refusal('too-many-logs', message, hint);

const isSettings = (file: string) => readerOf(path.basename(file))?.format === 'settings';

function requireImportable(given: string): string {
  if (!statIfPresent(given)) throw refusal('no-such-path', `${given} does not exist.`, 'Check the path.');
  if (!isAnnealJob(given)) return given;
  const hint =
    'Its curves need no import: {terminal:`anneal metrics` prints}{window:its page shows} them. To import other logs that lie in it, name their folder.';
  throw refusal('own-run', `${given} is the folder of one of Anneal's own jobs.`, hint);
}

class RunFinder {
  readonly runs = new Map<string, FoundRun>();
  /** By folder and name. */
  private readonly exported = new Map<
    string,
    { run: Omit<FoundRun, 'files'>; parts: Map<string, WandbPart> }
  >();
  private readonly runFolderOf = runFolderFinder();
  private readonly visited = new Set<string>();
  private entries = 0;
  private readonly limits: Limits;
  private readonly note: (text: string) => void;

  constructor(limits: Limits, note: (text: string) => void) {
    [this.limits, this.note] = [limits, note];
  }

  private add(
    run: Omit<FoundRun, 'files'>,
    file: string,
    part: string | null,
    source?: Source,
    key = run.path,
  ): void {
    const found = this.runs.get(key) ?? { ...run, files: [], named: [] };
    this.runs.set(key, found);
    if (!found.files.includes(file)) found.files.push(file);
    if (source) (found.sources ??= new Map()).set(file, source);
    found.named = part !== null && found.named ? [...new Set([...found.named, part])] : undefined;
    if (found.files.length > this.limits.filesOfRun) {
      const hint = 'Give each run a folder of its own.';
      throw tooMany(
        `The run in ${run.path} has over ${formatInteger(this.limits.filesOfRun)} files of logs.`,
        hint,
      );
    }
  }

  /** `root` is the folder that was named, or else null. False if the file is no log. */
  private addFile(file: string, root: string | null): boolean {
    const [reached, name] = [path.dirname(file), path.basename(file)];
    const folder = fs.realpathSync.native(reached);
    const real = path.join(folder, name);
    const depthOf = (end: string) =>
      root === null ? 0 : end.split(path.sep).length - root.split(path.sep).length;

    const exported = isCsv(name) ? wandbSources(real) : null;
    for (const part of exported ?? []) {
      const { wandbRun, source } = part;
      const run = { name: wandbRun, wandbRun, path: folder, reached, depth: depthOf(reached) + 1 };
      const key = JSON.stringify([folder, wandbRun]);
      const known = this.exported.get(key) ?? { run, parts: new Map() };
      this.exported.set(key, known);
      known.parts.set(JSON.stringify([real, source.option]), part);
    }
    if (exported) return true;

    const reader = readerOf(name);
    // A file that was dropped by itself in a browser has come without its folder.
    if (reader && folder !== dropOf(file)) {
      const runFolder = this.runFolderOf(folder);
      // A link gives its name to the run that it leads to.
      const above = path.join(reached, path.relative(folder, runFolder));
      const shown = root !== null && fs.realpathSync.native(above) === runFolder ? above : runFolder;
      const run = {
        name: path.basename(shown) || shown,
        path: runFolder,
        reached: shown,
        depth: depthOf(shown),
      };
      this.add(run, real, root === null ? real : root.startsWith(runFolder + path.sep) ? root : null);
      if (root === null)
        for (const beside of fs.readdirSync(folder).filter(isSettings))
          this.add(run, path.join(folder, beside), real);
      return !isSettings(name);
    }
    const lone = root === null && (reader ?? readerByEnding(real));
    if (!lone || isSettings(name)) return false;
    const source = { key: name, file: real, reader: lone, group: '' };
    this.add(
      { name: name.replace(/\.([ct]sv|jsonl?|ndjson)$/i, ''), path: real, reached: real, depth: 0 },
      real,
      real,
      source,
    );
    return true;
  }

  /** Once all exports have been seen, since any of them may have a namesake. */
  joinExports(): void {
    for (const [key, { run, parts }] of this.exported)
      joinParts([...parts.values()]).forEach(({ sources, ...wandb }, index) => {
        for (const source of sources)
          this.add({ ...run, wandb }, source.file, source.file, source, key + index);
      });
  }

  search(given: string): void {
    const { limits, note, visited } = this;
    if (!fs.statSync(given).isDirectory()) {
      if (!fs.statSync(given).isFile() || !this.addFile(given, null))
        note(`${given} is no log that Anneal reads.`);
      return;
    }
    const root = fs.realpathSync.native(given);
    const goesOn = () => ++this.entries <= limits.entries;
    for (const file of candidatesUnder(root, { goesOn, note, visited })) {
      try {
        this.addFile(file, root);
      } catch (error) {
        const { code, message } = toProblem(error);
        if (code === 'too-many-logs') throw error;
        note(`${file} was passed over. ${message}`);
      }
    }
    if (this.entries > limits.entries)
      throw tooMany(`${given} holds over ${formatInteger(limits.entries)} files and folders.`);
  }
}

export function nothingFound(paths: string[], notes: string[]): Error {
  const why = notes.length > 0 ? ` ${notes.slice(0, 3).join(' ')}` : '';
  return refusal(
    'no-logs',
    `No curves were found in ${formatList(paths, 3)}.${why}`,
    `Anneal imports ${FORMATS}.`,
  );
}

/** In the order of their paths. The paths are absolute. */
export function findRuns(paths: string[], note: (text: string) => void, limits = LIMITS): FoundRun[] {
  const finder = new RunFinder(limits, note);
  for (const given of paths.map(requireImportable)) finder.search(given);
  finder.joinExports();
  const runs = [...finder.runs.values()].filter(({ files }) => !files.every(isSettings));
  if (runs.length > limits.runs)
    throw tooMany(
      `There are ${formatInteger(runs.length)} runs, and one import takes ${formatInteger(limits.runs)}.`,
    );
  return runs.sort((a, b) => compareNaturally(a.path, b.path) || compareNaturally(a.name, b.name));
}

/** In the order of restarts. Their keys start from `keysFrom`, which is relative to the run's folder. */
export function sourcesOf(run: FoundRun, keysFrom = '.'): Source[] {
  // W&B names an export by its time.
  if (run.sources) return [...run.sources].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, source]) => source);
  const sources = sourcesAmong(run.path, run.files);
  if (keysFrom === '.') return sources;
  const keyOf = (file: string) =>
    path.relative(path.join(run.path, keysFrom), file).replaceAll(path.sep, '/');
  return sources.map((source) => ({ ...source, key: keyOf(source.file) }));
}
