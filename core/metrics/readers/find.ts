/** Finds other tools' logs under a folder, and puts those that go on from one another in order. */
import path from 'node:path';
import { greatest, groups } from 'd3-array';
import { compareNaturally } from '../../system/natural-order.ts';
import { logFilesUnder, unlessUnreadable } from './log-files.ts';
import { readerOf } from './names.ts';
import type { Source } from './reader.ts';
import { surveyTrainerState } from './trainer-state.ts';

export { MAX_DEPTH, SKIPPED_FOLDERS } from './log-files.ts';

/** Folders that mark only a restart: Lightning's, a checkpoint, and transformers' and PyTorch's date and host. */
const RESTART_FOLDER = /^(?:version_\d+$|(?:tmp-)?checkpoint-\d+$|\p{L}{3,5}\.?\d\d_\d\d-\d\d-\d\d_)/u;
const BOILERPLATE_FOLDERS = ['lightning_logs', 'runs'];
/** `add_hparams` logs its metrics at step 0 in such a folder. As a restart, they would supersede the curves of those names. */
const TIME_STAMP = /^\d{10}\.\d+$/;

function groupOf(key: string): string {
  const folders = key.split('/').slice(0, -1);
  const marksRestart = (at: number) => RESTART_FOLDER.test(folders[at] ?? '');
  return folders
    .filter((name, at) => !marksRestart(at) && !(BOILERPLATE_FOLDERS.includes(name) && marksRestart(at + 1)))
    .map((name) => (TIME_STAMP.test(name) ? 'hparams' : name))
    .join('/');
}

const timeInName = (key: string) => Number(/tfevents\.(\d+)[^/]*$/.exec(key)?.[1] ?? 0);

/** A file of hyperparameters comes last, to prevail: in an event file, PyTorch has turned true into 1, and null into text. */
const isSettings = ({ reader }: Source) => Number(reader.format === 'settings');
const inOrder = (a: Source, b: Source) =>
  isSettings(a) - isSettings(b) || timeInName(a.key) - timeInName(b.key) || compareNaturally(a.key, b.key);

/**
 * Each checkpoint's state holds all that the earlier ones of its run do. A run into a folder that had one before leaves
 * the old run's further checkpoints in place, so the run that saved last is found first.
 */
function newestStates(sources: Source[]): Set<Source> {
  const surveyed = sources.flatMap((source) => {
    const survey = unlessUnreadable(() => surveyTrainerState(source.file));
    return survey ? { source, ...survey } : [];
  });
  const newest = groups(surveyed, ({ source }) => source.group).map(([, all]) => {
    const states = all.some(({ isWhole }) => isWhole) ? all.filter(({ isWhole }) => isWhole) : all;
    const furthestFirst = states.reverse().sort((a, b) => b.step - a.step);
    const { opening } = greatest(furthestFirst, ({ savedAt }) => savedAt) ?? {};
    return (furthestFirst.find((state) => !opening || state.opening === opening) ?? states[0]).source;
  });
  return new Set(newest);
}

/** The sources among these files under `root`, in the order of restarts. */
export function sourcesAmong(root: string, files: string[]): Source[] {
  const sources = files
    .flatMap((file): Source[] => {
      const [key, reader] = [
        path.relative(root, file).replaceAll(path.sep, '/'),
        readerOf(path.basename(file)),
      ];
      return reader ? [{ key, file, reader, group: groupOf(key) }] : [];
    })
    .sort(inOrder);
  const isState = ({ reader }: Source) => reader.format === 'trainer-state';
  const newest = newestStates(sources.filter(isState));
  return sources.filter((source) => !isState(source) || newest.has(source));
}

/** Every log and file of hyperparameters under a folder. */
export const findLogs = (root: string): Source[] => sourcesAmong(root, logFilesUnder(root));
