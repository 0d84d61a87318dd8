/** Weighs whether the logs in a folder go on from those that an earlier import has read. A path alone shows nothing. */
import path from 'node:path';
import { statIfPresent } from '../../system/files.ts';
import { readerOf } from '../readers/names.ts';
import type { Source } from '../readers/reader.ts';
import { columnsOf, type StoredSource } from '../store/catalog.ts';
import { agreementOf, readPoints, type SeriesAgreement } from './agreement.ts';
import { startsAlike } from './fingerprint.ts';
import { readerByEnding } from './renamed.ts';
import { importedAt, isUntouched, storedSourcesOf, storeOf, type EarlierImport } from './stored-logs.ts';
import { isGone } from './whereabouts.ts';

/** Steps whose rows may have been corrected or deleted: one, or this share of them up to the most. */
const CORRECTED = { share: 1 / 20, most: 10 };
/** These are equal in runs that have nothing else in common. */
const SCHEDULE =
  /(?:^|[/_ .-])(?:lr|learning_rate|momentum|epochs?|steps?|iter|iterations?|tokens)(?:$|[/_ .-])/i;

export const isSchedule = (name: string): boolean => SCHEDULE.test(name);

/** `forks`: it has the first points, and then ends or has others. */
type Verdict = 'same' | 'forks' | 'other' | 'unknown';

function verdictOn(all: SeriesAgreement[] | null): Verdict {
  if (!all) return 'unknown';
  const there = all.filter(({ isThere }) => isThere);
  const telling = all.every(({ name }) => isSchedule(name))
    ? there
    : there.filter(({ name }) => !isSchedule(name));
  const changed = new Set(there.flatMap(({ different, missing }) => [...different, ...missing]));
  const kept = new Set(telling.flatMap(({ equal }) => equal.filter((step) => !changed.has(step))));
  if (kept.size === 0) return 'other';
  const allowed = Math.min(CORRECTED.most, Math.max(1, CORRECTED.share * kept.size), kept.size / 2);
  if (changed.size <= allowed) return 'same';
  const forksAt = [...changed].reduce((low, step) => Math.min(low, step));
  const hasEnded = there.every(({ different }) => different.length === 0);
  return [...kept].filter((step) => step < forksAt).length >= (hasEnded ? 1 : 2) ? 'forks' : 'other';
}

const storedLogsOf = (job: EarlierImport) =>
  storedSourcesOf(job).filter((stored) => stored.format !== 'settings' && columnsOf(stored).length > 0);

/** Those that are still there, whether or not this import has named them. */
function filesOf(stored: StoredSource[], root: string): Source[] {
  return stored.flatMap(({ key, group }) => {
    const file = path.join(root, key);
    const reader = readerOf(path.basename(file)) ?? readerByEnding(file);
    return reader && !isGone(file) ? { key, file, reader, group } : [];
  });
}

export interface Logs {
  /** The folder that the stored keys start from. */
  root: string;
  /** What would be read into the run. */
  sources: Source[];
  /** All that were found, with the states of earlier checkpoints. */
  files: string[];
}

/** True if a log has the imported points, and none would put other points in their place. */
export function goesOn(job: EarlierImport, { root, sources, files }: Logs): boolean {
  const stored = storedLogsOf(job);
  const byKey = new Map(stored.map((each) => [each.key, each]));
  const isState = (file: string) => readerOf(path.basename(file))?.format === 'trainer-state';
  // A trainer that resumes from an earlier checkpoint leaves that one as it was.
  const hasOldState = () =>
    files.some((file) => isState(file) && (statIfPresent(file)?.mtimeMs ?? Infinity) <= importedAt(job));

  function verdictOf(source: Source): Verdict {
    const own = byKey.get(source.key);
    if (own && isUntouched(source, own)) return 'same';
    if (own && own.key === job.task.fingerprint?.key && startsAlike(source.file, job.task)) return 'same';
    // Each checkpoint's state repeats the history of those before it.
    const before =
      own ?? (isState(source.file) ? stored.findLast(({ format }) => format === 'trainer-state') : undefined);
    if (!before) return 'unknown';
    const verdict = verdictOn(agreementOf(source, storeOf(job), before));
    if (verdict !== 'forks') return verdict;
    return isState(source.file) && hasOldState() ? 'same' : 'other';
  }

  const logs = sources.filter(({ reader }) => reader.format !== 'settings');
  const verdicts = logs.map(verdictOf);
  if (verdicts.includes('other')) return false;
  if (verdicts.includes('same')) return true;
  const others = stored.filter(({ key }) => !logs.some((source) => source.key === key));
  return filesOf(others, root).some((source) => verdictOf(source) === 'same');
}

/**
 * True if none of the imported logs is left, and the new ones begin as a resumed run's do: not at the start of training,
 * and in the later half of what was imported or after it.
 */
export function resumes(job: EarlierImport, { root, sources }: Logs): boolean {
  const stored = storedLogsOf(job);
  const first = sources.find(({ reader }) => stored.some(({ format }) => format === reader.format));
  if (!first || filesOf(stored, root).length > 0) return false;
  const starts = new Map<string, number[]>();
  readPoints(first, (name, step) => {
    const steps = starts.get(name) ?? [];
    if (steps.length < 2 && step !== steps[0]) starts.set(name, [...steps, step]);
  });
  const shared = stored.flatMap(columnsOf).flatMap(({ name, all }) => {
    const [step, next] = starts.get(name) ?? [];
    return next === undefined ? [] : step > 1.5 * (next - step) && step > (all.firstStep + all.lastStep) / 2;
  });
  return shared.length > 0 && shared.every(Boolean);
}
