/** Lets a pack stand wherever a model does, by unpacking it into the workspace's cache. */
import fs from 'node:fs';
import path from 'node:path';
import {
  createFolderAtomically,
  listFolder,
  readTextIfPresent,
  removeFolderAtomically,
  removeStaging,
  statIfPresent,
} from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { stampOf } from '../model/changes.ts';
import { openWeights, type WeightSource } from '../model/source.ts';
import { pathIn } from './names.ts';
import { isPack, manifestOf, unpackInto } from './read.ts';

const MAX_CACHED_PACKS = 3;
const ENTRY = /^[0-9a-f]{32}$/;
/** An entry holds the pack's files, and their stamp when they were unpacked. */
const [CONTENT, STAMP] = ['model', 'stamp'];

function makeRoom(cache: string): void {
  removeStaging(cache);
  const usedAt = (entry: string) => statIfPresent(entry)?.mtimeMs ?? 0;
  listFolder(cache)
    .flatMap((name) => (ENTRY.test(name) ? path.join(cache, name) : []))
    .sort((a, b) => usedAt(b) - usedAt(a))
    .slice(MAX_CACHED_PACKS - 1)
    .forEach(removeFolderAtomically);
}

/** Any other path is returned as it is. A copy is used only while neither it nor its pack has changed. */
export async function unpackIfPack(given: string): Promise<string> {
  if (!isPack(given)) return given;
  const cache = workspacePath('cache', 'unpacked');
  const entry = path.join(cache, stampOf([given]));
  const { kind, files } = await manifestOf(given);
  const stampIn = (folder: string) =>
    stampOf(files.map(({ name }) => pathIn(path.join(folder, CONTENT), name)));
  await withLock(path.join(cache, '.lock'), async () => {
    if (readTextIfPresent(path.join(entry, STAMP)) === stampIn(entry))
      return fs.utimesSync(entry, new Date(), new Date());
    if (fs.existsSync(entry)) removeFolderAtomically(entry);
    makeRoom(cache);
    await createFolderAtomically(entry, async (staged) => {
      await unpackInto(given, path.join(staged, CONTENT));
      fs.writeFileSync(path.join(staged, STAMP), stampIn(staged));
    });
  });
  return path.join(entry, CONTENT, kind === 'file' ? files[0].name : '');
}

/** Opens a model in any form, a pack included. */
export async function openModel(given: string): Promise<WeightSource> {
  const place = await unpackIfPack(given);
  return { ...openWeights(place), ...(place !== given && { origin: given }) };
}
