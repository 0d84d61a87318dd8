/** Finds the logs that other tools write for attempts on a server, and chooses those that are copied. */
import fs from 'node:fs';
import path from 'node:path';
import { greatest, groups, max } from 'd3-array';
import { z } from 'zod';
import { jobFiles, readSpec } from '../../jobs/store/folder.ts';
import { MAX_DEPTH, SKIPPED_FOLDERS } from '../../metrics/readers/find.ts';
import { LOG_FILE_GLOBS, readerOf } from '../../metrics/readers/names.ts';
import { bashWords } from '../../servers/transport/shell.ts';
import { folderEntries, readableName, withAllowedCharacters } from '../../system/file-names.ts';
import { formatBytes, formatInteger } from '../../system/units.ts';
import { filesOf } from '../spec/status.ts';
import { serverScript, type RemoteShell } from '../transfer/remote-shell.ts';
import { fromLatin1, runRaw, staysInside } from '../transfer/server-files.ts';
import { MAX_COPY_BYTES, sizeIn, type Copy } from './copies.ts';
import type { SentAttempt } from './poll.ts';

/** Of one job. */
export const LOG_LIMITS = { files: 500, bytes: 2e9, searchSeconds: 20 };
const MOST_LISTED_BYTES = 1 << 20;

export interface FoundLog {
  source: string;
  /** Its path in the job's copied logs, with slashes. */
  name: string;
  stamp: string;
  modifiedSec: number;
}

export interface Search {
  logs: FoundLog[];
  /** The folders that could not be searched to their end. */
  cut: string[];
  /** The folder that the user has named, if it is not there. */
  absent: string | null;
  /** The attempt's own folder was not there. */
  isGone: boolean;
}

const namedFolderSchema = z.object({ logs: z.string().catch('') }).catch({ logs: '' });

function parseSearches(output: string): Search[] {
  const searches: Search[] = [];
  let folder = { path: '', prefix: '', sinceSec: 0 };
  for (const record of output.split('\0')) {
    if (record === 'job') searches.push({ logs: [], cut: [], absent: null, isGone: false });
    const search = searches.at(-1);
    if (!search) continue;
    const [, role, since, opened] = /^folder (\w+) ([\d.]+) (\/.*)$/s.exec(record) ?? [];
    // The slash at the end tells a whole name from one that the limit on the listing has cut.
    const [, stamp, modified, found] = /^file (\d+-\d+-([\d.-]+)) (.*)\/$/s.exec(record) ?? [];
    if (opened) {
      const prefix = role === 'logs' ? path.posix.basename(fromLatin1(opened)) : '';
      folder = { path: fromLatin1(opened), prefix: prefix && `${prefix}/`, sinceSec: Number(since) };
    } else if (found && (folder.sinceSec === 0 || Number(modified) >= folder.sinceSec)) {
      const name = readableName(folder.prefix + fromLatin1(found));
      const source = path.posix.join(folder.path, fromLatin1(found));
      if (staysInside(name) && readerOf(path.posix.basename(name)))
        search.logs.push({ source, name, stamp, modifiedSec: Number(modified) });
    } else if (record === 'cut') search.cut.push(readableName(folder.path));
    else if (record === 'gone') search.isGone = true;
    else if (record.startsWith('absent logs '))
      search.absent = readableName(fromLatin1(record.slice('absent logs '.length)));
  }
  return searches;
}

/** The jobs share a work folder. */
export async function searchLogs(shell: RemoteShell, jobs: SentAttempt[]): Promise<Search[]> {
  const { searchSeconds } = LOG_LIMITS;
  const anyOf = (globs: string[]) => bashWords(globs.flatMap((glob) => ['-o', '-name', glob]).slice(1));
  const script = [
    `names=(${anyOf(LOG_FILE_GLOBS)}) skipped=(${anyOf([...SKIPPED_FOLDERS, '.venv'])})`,
    `depth=${MAX_DEPTH + 1} seconds=${searchSeconds} most_bytes=${MOST_LISTED_BYTES}`,
    serverScript('find-logs'),
    ...jobs.map(({ folder, attempt, placement }) => {
      const { logs } = namedFolderSchema.parse(readSpec(folder).task);
      return `find_logs ${bashWords([`${placement.folder}/attempts/${attempt}`, logs])}`;
    }),
    'true',
  ];
  const deadlineMs = 1000 * (60 + 2 * searchSeconds * jobs.length);
  const options = { variables: { work: jobs[0].placement.work }, deadlineMs };
  return parseSearches(await runRaw(shell, 'look for logs', script.join('\n'), options));
}

/** transformers saves the whole history with every checkpoint. */
const CHECKPOINT_STATE = /^(|.*\/)checkpoint-(\d+)\/trainer_state\.json$/s;
/** Checkpoints that are this close in time may have been copied, in any order. */
const COPYING_SEC = 5;

function withoutOlderStates(logs: FoundLog[]): FoundLog[] {
  const runOf = ({ name }: FoundLog) => CHECKPOINT_STATE.exec(name)?.[1];
  const stepOf = ({ name }: FoundLog) => Number(CHECKPOINT_STATE.exec(name)?.[2]);
  return groups(logs, runOf).flatMap(([run, each]) => {
    if (run === undefined) return each;
    // A second run into the folder leaves the first one's further checkpoints in place.
    const lastSavedSec = max(each, ({ modifiedSec }) => modifiedSec) as number;
    const recent = each.filter(({ modifiedSec }) => lastSavedSec - modifiedSec <= COPYING_SEC);
    return greatest(recent, stepOf) ?? [];
  });
}

/** Removes the copies of the states before this one, but for the last: this one may be half written. */
export function removeOlderStates(target: string): void {
  const checkpoint = path.dirname(target);
  const stepOf = (folder: string) => Number(/^checkpoint-(\d+)$/.exec(path.basename(folder))?.[1]);
  if (path.basename(target) !== 'trainer_state.json' || Number.isNaN(stepOf(checkpoint))) return;
  const older = folderEntries(path.dirname(checkpoint))
    .map((entry) => entry.path)
    .filter((folder) => stepOf(folder) < stepOf(checkpoint))
    .sort((a, b) => stepOf(b) - stepOf(a));
  for (const folder of older.slice(1)) {
    fs.rmSync(path.join(folder, path.basename(target)), { force: true });
    if (folderEntries(folder).length === 0) fs.rmdirSync(folder);
  }
}

export type ChosenLog = FoundLog & Copy;

/** Within the limits, what is being copied already comes first, and then the newest. */
export function chooseLogs(job: SentAttempt, { logs, cut }: Search, limits = LOG_LIMITS) {
  const server = job.placement.server.name;
  const notes = cut.map(
    (folder) =>
      `${folder} on ${server} is too large or too slow to search to its end, so some logs in it may be missing.`,
  );
  // The user's folder may lie inside the output folder, which is listed first.
  const [sources, names] = [new Set<string>(), new Set<string>()];
  const distinct = logs.filter(({ source, name }) => {
    if (sources.has(source)) return false;
    sources.add(source);
    if (names.has(name))
      notes.push(`${readableName(source)} on ${server} is left out, since another log is called ${name}.`);
    return !names.has(name) && names.add(name);
  });

  const { copiedLogs } = jobFiles(job.folder);
  const ranked = withoutOlderStates(distinct)
    .map((log) => ({ ...log, target: withAllowedCharacters(path.join(copiedLogs, log.name)) }))
    .map((log) => ({ ...log, isHere: fs.existsSync(log.target) }))
    .sort((a, b) => Number(b.isHere) - Number(a.isHere) || b.modifiedSec - a.modifiedSec);
  const chosen: ChosenLog[] = [];
  let bytesLeft = limits.bytes;
  for (const log of ranked.slice(0, limits.files)) {
    if (bytesLeft === 0) break;
    const mostBytes = Math.min(MAX_COPY_BYTES, bytesLeft);
    chosen.push({ ...log, staging: filesOf(job).root, mostBytes });
    bytesLeft -= Math.min(sizeIn(log.stamp), mostBytes);
  }
  if (chosen.length < ranked.length)
    notes.push(
      `Some of its logs stay on ${server}: at most ${formatInteger(limits.files)} files and ${formatBytes(limits.bytes)} are copied for one job.`,
    );
  return { chosen, notes };
}
