/** Reads packs. Nothing in one is trusted: names stay inside the folder, sizes are bounded, and every tile is checked. */
import fs from 'node:fs';
import path from 'node:path';
import { sum } from 'd3-array';
import { refuseLfsPointer } from '../../formats/lfs-pointer.ts';
import { ZipReader } from '../../formats/zip.ts';
import { errorCode, refusal } from '../../system/errors.ts';
import { readSlice, statIfPresent } from '../../system/files.ts';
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
  type Tile,
} from './manifest.ts';
import { checkNames, pathIn } from './names.ts';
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

type ListedFile = Manifest['files'][number];

function checkTiles({ name, bytes, tiles }: ListedFile): void {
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
  const [files, folders] = [manifest.files, manifest.folders].map((list) => list.map(({ name }) => name));
  checkNames(files, folders);
  manifest.files.forEach(checkTiles);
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

type OnProgress = (share: number) => void;

/** The function that it returns decodes and checks a file's tiles. It must be given every file, in order. */
function tileReader(zip: ZipReader, { files }: Manifest, onProgress?: OnProgress) {
  const total = sum(files, ({ bytes }) => bytes);
  let [numbered, done] = [0, 0];
  return async ({ name, tiles }: ListedFile, use?: (tile: Tile, bytes: Uint8Array) => Promise<void>) => {
    const restored = mapConcurrently(tiles, async (tile) => {
      const number = numbered++;
      const bytes = await decodeTile(tile, (part) => zip.read(entryName(number, part), 2 * TILE_BYTES));
      if (bytes.length === bytesIn(tile) && (await digest(bytes)) === tile.sha256) return { tile, bytes };
      throw new RangeError(`tile ${number}, of ${name}, does not match its checksum`);
    });
    for await (const { tile, bytes } of restored) {
      await use?.(tile, bytes);
      onProgress?.((done += bytes.length) / total);
    }
  };
}

/** Does all that unpacking does, but writes nothing. */
export function verifyPack(file: string, onProgress?: OnProgress): Promise<void> {
  return withPack(file, async (zip, manifest) => {
    const read = tileReader(zip, manifest, onProgress);
    for (const listed of manifest.files) await read(listed);
  });
}

async function writeSpans(output: fs.promises.FileHandle, { spans }: Tile, bytes: Uint8Array): Promise<void> {
  let at = 0;
  for (const [position, length] of spans) {
    for (let written = 0; written < length;)
      written += (await output.write(bytes, at + written, length - written, position + written)).bytesWritten;
    at += length;
  }
}

async function createFile(folder: string, { name, mode }: ListedFile): Promise<fs.promises.FileHandle> {
  try {
    fs.mkdirSync(pathIn(folder, path.posix.dirname(name)), { recursive: true });
    return await fs.promises.open(pathIn(folder, name), 'wx', mode);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
    const message = `This disk cannot tell ${JSON.stringify(name)} from another name in the pack.`;
    throw refusal('names-collide', message, 'Unpack it onto a disk that tells capitals from small letters.');
  }
}

function setMode(target: Buffer, mode: number): void {
  try {
    // In a group's shared folder, a new folder inherits setgid, and must keep it.
    fs.chmodSync(target, mode | (fs.statSync(target).mode & 0o2000));
  } catch (error) {
    // Some disks, such as exFAT and network shares, have no permissions.
    if (!['EPERM', 'ENOTSUP', 'ENOSYS'].includes(errorCode(error) ?? '')) throw error;
  }
}

/** `extra` is added to each. The innermost come first, since a folder's permissions may bar the way to them. */
export function setFolderModes(root: string, folders: Manifest['folders'], extra = 0): void {
  for (const { name, mode } of folders.toSorted((a, b) => b.name.length - a.name.length))
    if (mode !== undefined) setMode(pathIn(root, name), mode | extra);
}

/** The packed folder itself, which has no name, and its subfolders. */
export const foldersOf = ({ mode, folders }: Manifest): Manifest['folders'] => [
  { name: '', mode },
  ...folders,
];

/** Restores its files into a new folder. The owner may write to every folder, or they could not be moved or removed. */
export function unpackInto(file: string, folder: string, onProgress?: OnProgress): Promise<void> {
  return withPack(file, async (zip, manifest) => {
    for (const { name } of foldersOf(manifest)) fs.mkdirSync(pathIn(folder, name), { recursive: true });
    setFolderModes(folder, foldersOf(manifest), 0o700);
    const read = tileReader(zip, manifest, onProgress);
    for (const listed of manifest.files) {
      const output = await createFile(folder, listed);
      try {
        await read(listed, (tile, bytes) => writeSpans(output, tile, bytes));
        if (listed.mode !== undefined) setMode(pathIn(folder, listed.name), listed.mode);
        await output.sync();
      } finally {
        await output.close();
      }
    }
  });
}
