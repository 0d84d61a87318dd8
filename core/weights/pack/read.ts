/** Reads packs. Nothing in one is trusted: names stay inside the folder, sizes are bounded, and every tile is checked. */
import fs from 'node:fs';
import path from 'node:path';
import { sum } from 'd3-array';
import { refuseLfsPointer } from '../../formats/lfs-pointer.ts';
import { ZipReader } from '../../formats/zip.ts';
import { refusal } from '../../system/errors.ts';
import {
  readSlice,
  statIfPresent,
  listFolder,
  createFolderAtomically,
  removeStaging,
  sha256,
  removeFolderAtomically,
} from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { mapConcurrently } from '../model/map-concurrently.ts';
import { MAX_FILES } from './contents.ts';
import {
  bytesIn,
  entryName,
  MANIFEST,
  manifestSchema,
  PACK_VERSION,
  TILE_BYTES,
  type Manifest,
} from './manifest.ts';
import { decodeTile, digest } from './tiles.ts';

/** Enough for two terabytes. */
const MAX_ENTRIES = 2_000_000;
const MANIFEST_BYTES = 1 << 26;

/** By its first entry, so that one whose end is cut off is still known for what it is. */
export function isPack(file: string): boolean {
  if (!statIfPresent(file)?.isFile()) return false;
  const start = readSlice(file, 0, 48).toString('latin1');
  return start.startsWith('PK\x03\x04') && /^(0-bytes\.bin|manifest\.json)/.test(start.slice(30));
}

function checkFile({ name, bytes, tiles }: Manifest['files'][number]): void {
  const parts = name.split(process.platform === 'win32' ? /[\\/:]/ : '/');
  if (parts.some((part) => /^\.{0,2}$|\0/.test(part)) || /^[A-Za-z]:|(^|\\)\.\.\\|^\\/.test(name))
    throw new RangeError(`it names the file ${JSON.stringify(name)}, which is not inside its folder`);
  if (name.length > 1024 || parts.some((part) => Buffer.byteLength(part) > 255))
    throw new RangeError('it names a file that no disk could hold');
  if (tiles.some((tile) => bytesIn(tile) > TILE_BYTES))
    throw new RangeError(`a tile of ${name} is too large`);
  let end = 0;
  for (const [position, length] of tiles.flatMap(({ spans }) => spans).sort(([a], [b]) => a - b))
    end = position === end ? end + length : NaN;
  if (end !== bytes) throw new RangeError(`its tiles do not cover ${name} exactly`);
}

async function readManifest(zip: ZipReader, file: string): Promise<Manifest> {
  const text = (await zip.read(MANIFEST, MANIFEST_BYTES)).toString();
  let json: { version?: unknown } | null;
  try {
    json = JSON.parse(text) as typeof json;
  } catch {
    throw new RangeError('its manifest is not JSON');
  }
  if (typeof json?.version === 'number' && json.version > PACK_VERSION) {
    const message = `${file} was written by a newer Anneal (format ${json.version}; this one reads up to ${PACK_VERSION}).`;
    throw refusal('newer-format', message, 'Update Anneal to open it.');
  }
  const manifest = manifestSchema.safeParse(json).data;
  if (!manifest || manifest.files.length > (manifest.kind === 'file' ? 1 : MAX_FILES))
    throw new RangeError("its manifest is not a pack's");
  manifest.files.forEach(checkFile);
  const names = new Set(manifest.files.map(({ name }) => name));
  const isInAFile = (name: string): boolean =>
    name.includes('/') && (names.has(path.posix.dirname(name)) || isInAFile(path.posix.dirname(name)));
  if (names.size < manifest.files.length || [...names].some(isInAFile))
    throw new RangeError('it names a file twice');
  return manifest;
}

async function withPack<T>(file: string, use: (zip: ZipReader, manifest: Manifest) => Promise<T> | T) {
  if (!statIfPresent(file)?.isFile())
    throw refusal('no-such-path', `There is no file ${file}.`, 'Check the path.');
  let zip: ZipReader | undefined;
  try {
    zip = await ZipReader.open(file, MAX_ENTRIES);
    return await use(zip, await readManifest(zip, file));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    refuseLfsPointer(file, 'pack');
    const hint = isPack(file) ? 'Copy or download it again.' : 'Give a pack that Anneal has written.';
    throw refusal('bad-pack', `${file} is not a whole pack: ${error.message}.`, hint);
  } finally {
    zip?.close();
  }
}

export const manifestOf = (file: string): Promise<Manifest> => withPack(file, (_, manifest) => manifest);

/** Restores its files into a new folder. */
export function unpackInto(
  file: string,
  folder: string,
  onProgress?: (share: number) => void,
): Promise<void> {
  return withPack(file, async (zip, manifest) => {
    const total = sum(manifest.files, ({ bytes }) => bytes);
    let [numbered, done] = [0, 0];
    for (const { name, tiles } of manifest.files) {
      const target = path.join(folder, name);
      fs.mkdirSync(path.dirname(target), { recursive: true });
      const output = await fs.promises.open(target, 'wx');
      const restored = mapConcurrently(tiles, async (tile) => {
        const number = numbered++;
        const bytes = await decodeTile(tile, (part) => zip.read(entryName(number, part), 2 * TILE_BYTES));
        if (bytes.length === bytesIn(tile) && (await digest(bytes)) === tile.sha256) return { tile, bytes };
        throw new RangeError(`tile ${number}, of ${name}, does not match its checksum`);
      });
      try {
        for await (const { tile, bytes } of restored) {
          let at = 0;
          for (const [position, length] of tile.spans) {
            for (let written = 0; written < length;)
              written += (await output.write(bytes, at + written, length - written, position + written))
                .bytesWritten;
            at += length;
          }
          onProgress?.((done += bytes.length) / total);
        }
        await output.sync();
      } finally {
        await output.close();
      }
    }
  });
}

const MAX_CACHED_PACKS = 3;

/** Lets a pack stand wherever a model does, by unpacking it into the workspace's cache. Any other path is returned as it is. */
export async function unpackIfPack(given: string): Promise<string> {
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
      .slice(MAX_CACHED_PACKS - 1)
      .forEach(removeFolderAtomically);
    await createFolderAtomically(folder, (staged) => unpackInto(given, staged));
  });
  return kind === 'file' ? path.join(folder, files[0].name) : folder;
}
