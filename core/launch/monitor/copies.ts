/**
 * Keeps copies of files on a server that grow, or are written anew, through resources/server/copy.sh. A copy itself
 * says how far it has come, and the server checks both of its ends, so nothing is lost or doubled whenever it is cut off.
 */
import fs from 'node:fs';
import path from 'node:path';
import { rename } from '../../system/busy-files.ts';
import { bytesOfName } from '../../system/file-names.ts';
import { readSlice, remove, sha256, statIfPresent } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';

/** As in copy.sh. */
const END_BYTES = 16_384;
export const MAX_COPY_BYTES = 1e9;

export interface Copy {
  /** Absolute, on the server. */
  source: string;
  target: string;
  /** The folder here in which a file that is copied from its start waits until it is whole. */
  staging: string;
  /** Only so many of its bytes are copied. */
  mostBytes: number;
}

/** By target, the size, inode and time that each file had when its copy was last whole. They only save work. */
export type Stamps = Map<string, string>;

export interface CopyOutcome {
  hasMore?: boolean;
  /** What was here has been replaced, and not added to. */
  wasRewritten?: boolean;
  isTooLarge?: boolean;
  /** It may not be read, its disk fails, or it was emptied just then. That is final only once its job has ended. */
  isUnread?: boolean;
}

export const sizeIn = (stamp: string): number => Number.parseInt(stamp);

/** A name of `stagingPath`'s kind, but the same each time, so that a cut copy goes on. */
const stagedOf = ({ source, staging }: Copy) =>
  path.join(staging, `.staging-${sha256([source]).slice(0, 12)}`);

const growingOf = (copy: Copy) => (fs.existsSync(stagedOf(copy)) ? stagedOf(copy) : copy.target);

/** As `bashWord`, for a name that need not be UTF-8. */
function nameWord(name: string): string {
  const escape = (byte: string) => `\\x${byte.charCodeAt(0).toString(16).padStart(2, '0')}`;
  return `$'${bytesOfName(name)
    .toString('latin1')
    .replace(/[^\w./-]/g, escape)}'`;
}

/** The server answers with a line that starts with `key`, or with none. */
export function copyCommand(key: string, copy: Copy, stamps: Stamps): string {
  const file = growingOf(copy);
  const size = statIfPresent(file)?.size ?? 0;
  const length = Math.min(size, END_BYTES);
  const hash = size > 0 ? sha256([0, size - length].map((from) => readSlice(file, from, length))) : '-';
  const stamp = (size > 0 && stamps.get(copy.target)) || '-';
  return `copy ${key} ${nameWord(copy.source)} ${copy.mostBytes} ${size} ${hash} ${stamp}`;
}

/** `answer` is the rest of that line. */
export function applyAnswer(copy: Copy, answer: string | undefined, stamps: Stamps): CopyOutcome {
  if (answer === 'later') return { hasMore: true };
  if (answer === 'unreadable') return { isUnread: true };
  const [stamp, fromText, base64] = answer?.split(' ') ?? [];
  if (!/^\d+-\d+-[\d.-]+$/.test(stamp) || base64 === undefined) return {};
  const [from, bytes, staged] = [Number(fromText), Buffer.from(base64, 'base64'), stagedOf(copy)];
  const end = Math.min(sizeIn(stamp), copy.mostBytes);
  stamps.delete(copy.target);
  if (bytes.length === 0 && from < end) return { isUnread: true };

  if (from === 0) fs.writeFileSync(staged, bytes);
  else if (statIfPresent(growingOf(copy))?.size === from) fs.appendFileSync(growingOf(copy), bytes);
  else return { hasMore: true };
  if (from + bytes.length < end) return { hasMore: true };

  const isStaged = fs.existsSync(staged);
  const wasRewritten = isStaged && fs.existsSync(copy.target);
  if (isStaged) {
    fs.mkdirSync(path.dirname(copy.target), { recursive: true });
    rename(staged, copy.target);
  }
  stamps.set(copy.target, stamp);
  return { wasRewritten, isTooLarge: sizeIn(stamp) > copy.mostBytes };
}

/** What the user should know of an outcome. `where` names the file and its server. */
export function noteOn(
  { isTooLarge, isUnread }: CopyOutcome,
  copy: Copy,
  where: string,
  hasEnded: boolean,
): string | null {
  if (isTooLarge) return `${where} is too large: only its first ${formatBytes(copy.mostBytes)} are copied.`;
  return isUnread && hasEnded ? `${where} cannot be read, so its copy may lack points.` : null;
}

/** For a copy that is given up. */
export const dropStaged = (copy: Copy): void => remove(stagedOf(copy));
