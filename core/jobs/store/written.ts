/**
 * Lists the files that a job's command wrote, or that were downloaded for it, whose names Anneal cannot know
 * beforehand. With it they are told from files that the user has added or changed.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readIfIntact, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { folderEntries, lstatIfPresent, nameFromBytes, onDisk } from '../../system/file-names.ts';
import { readChunks, readSlice, sha256, statIfPresent } from '../../system/files.ts';
import type { OwnFiles } from '../../system/own-files.ts';
import { attemptFiles, attemptsOf, EXIT_FORMAT } from './folder.ts';

export const WRITTEN_FILE = '.written.json';

/** A command's larger files are known by samples, since hashing its checkpoints whole would hold the job up. */
const MOST_HASHED_BYTES = 1 << 24;
const SAMPLES = 64;
const SAMPLE_BYTES = 1 << 14;
const SAMPLED = 'sampled ';

const stampSchema = z.object({
  size: z.number(),
  mtimeMs: z.number(),
  /** A file's SHA-256, or what `linkContent` or `sampledContent` gives. */
  content: z.string().nullable(),
});
export type Stamp = z.infer<typeof stampSchema>;
const listSchema = z.object({ files: z.array(z.tuple([z.string(), stampSchema])) });
const LIST_FORMAT: RecordFormat<z.infer<typeof listSchema>> = { version: 1, schema: listSchema };

export const linkContent = (target: string): string => `link ${target}`;
export const readLink = (file: string): string => nameFromBytes(fs.readlinkSync(onDisk(file), 'buffer'));

/** By their paths from `folder`, with slashes. Without a list that can be read, files count as the user's. */
export const readWritten = (folder: string): Map<string, Stamp> =>
  new Map(readIfIntact(path.join(folder, WRITTEN_FILE), LIST_FORMAT)?.files);

/** Adds files that are there now, each with its content. */
export function addWritten(folder: string, contents: Map<string, string | null>): void {
  if (contents.size === 0) return;
  const written = readWritten(folder);
  for (const [name, content] of contents) {
    const stats = lstatIfPresent(path.join(folder, name));
    if (stats) written.set(name, { size: stats.size, mtimeMs: stats.mtimeMs, content });
  }
  writeRecord(path.join(folder, WRITTEN_FILE), LIST_FORMAT, { files: [...written] });
}

export const isUntouched = ({ size, mtimeMs }: fs.Stats, stamp?: Stamp): boolean =>
  size === stamp?.size && mtimeMs === stamp.mtimeMs;

/** It tells a checkpoint from a later one of the same model, which has the same size. */
function sampledContent(file: string, size: number): string {
  const stride = (size - SAMPLE_BYTES) / (SAMPLES - 1);
  const sample = (_: unknown, at: number) => readSlice(file, Math.round(at * stride), SAMPLE_BYTES);
  return SAMPLED + sha256(Array.from({ length: SAMPLES }, sample));
}

function contentOf(file: string, stats: fs.Stats, isSampled: boolean): string | null {
  if (stats.isSymbolicLink()) return linkContent(readLink(file));
  if (!stats.isFile()) return null;
  const name = onDisk(file) as string;
  return isSampled ? sampledContent(name, stats.size) : sha256(readChunks(name));
}

const nameIn = (folder: string, file: string) => path.relative(folder, file).split(path.sep).join('/');

function filesUnder(folder: string): [string, fs.Stats][] {
  return folderEntries(folder).flatMap(({ path: file, type }): [string, fs.Stats][] => {
    if (type === 'folder') return filesUnder(file);
    const stats = lstatIfPresent(file);
    return stats ? [[file, stats]] : [];
  });
}

/** Call it before a command starts. The function that it returns lists, beside `out`, what has been written there since. */
export function watchOutput(job: string, attempt: number, out: string): () => void {
  const before = new Map(filesUnder(out));
  return () => {
    const folder = path.dirname(out);
    const contents = new Map<string, string | null>();
    for (const [file, stats] of filesUnder(out)) {
      if (before.get(file)?.ctimeMs === stats.ctimeMs) continue;
      contents.set(nameIn(folder, file), contentOf(file, stats, stats.size > MOST_HASHED_BYTES));
    }
    addWritten(folder, contents);
    fs.writeFileSync(attemptFiles(job, attempt).outputListed, '');
  };
}

/** When a job's command ran here and left no list: it was killed, or an older Anneal ran it. */
function unlistedPeriods(job: string): { from: number; to: number }[] {
  return attemptsOf(job).flatMap((attempt) => {
    const files = attemptFiles(job, attempt);
    if (fs.existsSync(files.outputListed) || fs.existsSync(files.remoteStatus)) return [];
    const [launched, exit] = [statIfPresent(files.launched), readIfIntact(files.exit, EXIT_FORMAT)];
    return launched && exit ? { from: launched.ctimeMs, to: Date.parse(exit.endedAt) } : [];
  });
}

/** What the commands of `jobs` have written into `out`, and nobody has changed since. */
export function writtenInto(out: string, jobs: string[]): OwnFiles {
  const folder = path.dirname(out);
  const written = readWritten(folder);
  const periods = jobs.flatMap(unlistedPeriods);
  function isWritten(file: string): boolean {
    const [stats, stamp] = [lstatIfPresent(file), written.get(nameIn(folder, file))];
    if (!stats) return false;
    if (periods.some(({ from, to }) => from <= stats.ctimeMs && stats.ctimeMs <= to)) return true;
    if (stats.size !== stamp?.size) return false;
    // A copy of the folder, or a move to another disk, may have changed every time.
    const isSampled = stamp.content?.startsWith(SAMPLED) ?? false;
    return isUntouched(stats, stamp) || stamp.content === contentOf(file, stats, isSampled);
  }
  const tree: OwnFiles = [isWritten, { folder: /^/, holds: () => tree }];
  return tree;
}
