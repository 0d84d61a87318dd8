/** Lets a pack stand wherever a model does: it is unpacked into the workspace's cache on first use. */
import fs from 'node:fs';
import path from 'node:path';
import {
  listFolder,
  publishFolder,
  removeStaging,
  sha256,
  statIfPresent,
  withdrawFolder,
} from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { isPack, manifestOf, unpackInto } from './read.ts';

const KEPT = 3;

/** Any other path is returned as it is. */
export async function unpacked(given: string): Promise<string> {
  if (!isPack(given)) return given;
  const { kind, files } = await manifestOf(given);
  const cache = workspacePath('cache', 'unpacked');
  // The manifest has the hash of every byte.
  const folder = path.join(cache, sha256([JSON.stringify(files)]).slice(0, 32));
  await withLock(path.join(cache, '.lock'), async () => {
    if (fs.existsSync(folder)) return fs.utimesSync(folder, new Date(), new Date());
    removeStaging(cache);
    const others = listFolder(cache).flatMap((name) => (name.startsWith('.') ? [] : path.join(cache, name)));
    const usedAt = (other: string) => statIfPresent(other)?.mtimeMs ?? 0;
    others
      .sort((a, b) => usedAt(b) - usedAt(a))
      .slice(KEPT - 1)
      .forEach(withdrawFolder);
    await publishFolder(folder, async (staged) => void (await unpackInto(given, staged)));
  });
  return kind === 'file' ? path.join(folder, files[0].name) : folder;
}
