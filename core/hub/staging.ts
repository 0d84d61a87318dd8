/** The folder that a fetch downloads into. It outlasts an interruption, so that the next fetch goes on from there. */
import fs from 'node:fs';
import path from 'node:path';
import { sum } from 'd3-array';
import { download, type Download } from '../system/download.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { readTextIfPresent, remove, replaceFile, statIfPresent } from '../system/files.ts';
import { acquireLock } from '../system/lock.ts';
import type { ReportProgress } from '../system/progress.ts';
import { formatBytes } from '../system/units.ts';

export interface Staging {
  folder: string;
  save: (file: string, source: Download, label?: string) => Promise<void>;
  /** Refuses files of these sizes if the disk has no room for what is still missing of them. */
  requireRoom: (sizes: number[]) => void;
}

export const folderNameOf = (name: string): string => name.replaceAll('/', '--');

/** After these, the same files are still wanted. */
const PASSING_REFUSALS = ['disk-full', 'dataset-too-large', 'gated-model'];

/** Runs `fetch` for the one process that may now fetch into `target`. It is for `fetch` to move the files there. */
export async function withStaging<T>(
  name: string,
  target: string,
  tell: ReportProgress,
  signal: AbortSignal,
  fetch: (staging: Staging) => Promise<T>,
): Promise<T> {
  const folder = path.join(path.dirname(target), '.partial', path.basename(target));

  async function save(file: string, source: Download, label = file): Promise<void> {
    const saved = path.join(folder, file);
    // Says which content an earlier try has left here.
    const versionFile = path.join(path.dirname(saved), `.got-${path.basename(saved)}`);
    if (fs.existsSync(saved) && readTextIfPresent(versionFile) === source.version) return;
    fs.mkdirSync(path.dirname(saved), { recursive: true });
    const text = `Fetching ${label}${source.bytes ? ` (${formatBytes(source.bytes)})` : ''}`;
    const onProgress = (received: number, total: number | null) => tell(text, total && received / total);
    await download(source, saved, onProgress, signal, (waiting) => tell(waiting, null));
    replaceFile(versionFile, source.version ?? '');
  }

  function requireRoom(sizes: number[]): void {
    const staged = fs.readdirSync(folder, { recursive: true, encoding: 'utf8' });
    const needed = sum(sizes) - sum(staged, (file) => statIfPresent(path.join(folder, file))?.size);
    const { bavail, bsize } = fs.statfsSync(folder);
    if (needed <= bavail * bsize) return;
    const message = `${name} needs ${formatBytes(needed)} more, and the workspace's disk has ${formatBytes(bavail * bsize)} free.`;
    throw refusal('disk-full', message, 'Free some space, and fetch it again.');
  }

  fs.mkdirSync(path.dirname(folder), { recursive: true });
  const release = await acquireLock(`${folder}.fetching`, 2000);
  if (!release) throw refusal('fetch-active', `${name} is being fetched already.`, 'Wait for that to end.');
  try {
    fs.mkdirSync(folder, { recursive: true });
    const result = await fetch({ folder, save, requireRoom });
    remove(folder);
    return result;
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    if (error.refused && !PASSING_REFUSALS.includes(error.code)) remove(folder);
    throw new AnnealError({ ...error, message: error.message.replaceAll(folder, name) });
  } finally {
    release();
  }
}
