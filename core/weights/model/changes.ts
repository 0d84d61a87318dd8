/** Tells whether files have been written again, without reading them. */
import fs from 'node:fs';
import path from 'node:path';
import { OTHER_ENDINGS } from '../../formats/tensors/any-format.ts';
import { changedWhileRead } from '../../formats/tensors/safetensors.ts';
import { DESCRIPTION_FILES, followRun } from '../../models/checkpoint.ts';
import { STATE_FILE } from '../../models/checksums.ts';
import { listFolder, orIfMissing, sha256, statIfPresent } from '../../system/files.ts';

const statsOf = (file: fs.PathLike) => orIfMissing(() => fs.statSync(file, { bigint: true }), null);

/** Differs after any write, even one that keeps the size and the date, but also after a chmod or a new link. */
export function stampOf(files: fs.PathLike[]): string {
  const parts = files
    .map(statsOf)
    .map((stats) => stats && [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs]);
  return sha256([parts.join(';')]).slice(0, 32);
}

/** Differs only after a write, so this is the one to go by before the user is told of a change. Null if it is absent. */
export function lastWriteOf(file: fs.PathLike): string | null {
  const stats = statsOf(file);
  return stats && `${stats.size} ${stats.mtimeNs}`;
}

/** Returns a function that gives those of the files that have been written since. */
export function watchWrites<File extends fs.PathLike>(files: File[]): () => File[] {
  const before = files.map(lastWriteOf);
  return () => files.filter((file, at) => (lastWriteOf(file) ?? before[at]) !== before[at]);
}

/** Refuses the result of work that may have read a part of one model and a part of another. */
export async function whileUnchanged<Result>(files: string[], work: () => Promise<Result>): Promise<Result> {
  const written = watchWrites(files);
  const result = await work();
  const changed = written().at(0);
  if (changed !== undefined) throw changedWhileRead(changed);
  return result;
}

/** The configuration and the tokenizer that would go with weights in this folder. */
export const descriptionPaths = (folder: string): string[] =>
  DESCRIPTION_FILES.map((name) => path.join(folder, name));

/** The stamp of every file on which the model or the pack at a path may depend. */
export function modelStamp(given: string): string {
  const target = followRun(given);
  const isFolder = statIfPresent(target)?.isDirectory();
  const folder = isFolder ? target : path.dirname(target);
  const beside = isFolder || target.endsWith('.json') ? listFolder(folder).sort() : [];
  const weights = beside
    .filter((name) => /\.safetensors|\.index\.json$/i.test(name) || OTHER_ENDINGS.test(name))
    .map((name) => path.join(folder, name));
  return stampOf([
    ...(isFolder ? [] : [target]),
    ...weights,
    ...descriptionPaths(folder),
    path.join(folder, STATE_FILE),
  ]);
}
