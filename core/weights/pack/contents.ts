/** Which files go into a pack, and how each is cut into tiles. */
import fs from 'node:fs';
import path from 'node:path';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import { extentOf } from '../../formats/tensors/layout.ts';
import { countOf, listTensors, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { AnnealError, errorCode, refusal } from '../../system/errors.ts';
import { fileId } from '../../system/files.ts';
import { isStaging } from '../../system/outputs.ts';
import { formatList, formatInteger } from '../../system/units.ts';
import { chunkRanges, type WeightSource } from '../model/source.ts';
import { bytesIn, PACK_SUFFIX, permissionsOf, TILE_BYTES, type Grid, type Manifest } from './manifest.ts';
import { isUtf8Name, nameOf, pathIn } from './names.ts';
import { scalesOfRange, type Scales } from './scales.ts';
import type { TileLayout } from './tiles.ts';

export const MAX_FILES = 10_000;
/** Subfolders, the state of training, and weights in any format. */
const NOT_FOR_INFERENCE =
  /\/|^training\.json$|\.safetensors\.index\.|\.(safetensors|bin|pt|pth|ckpt|h5|msgpack|onnx|ot|tflite|gguf)$/i;

/** From this many values on, a tensor has tiles of its own, and with them codes of its own. */
const MIN_VALUES_FOR_OWN_TILE = { planes: 1 << 18, steps: 1 << 14 };

/** A file in a pack. */
export interface PackedFile {
  file: Buffer;
  /** In the pack, with slashes. */
  name: string;
  mode: number;
  bytes: number;
  /** None for a file that holds no weights. */
  tensors: StoredTensor[];
}

export interface PackContents extends Pick<Manifest, 'kind' | 'folders' | 'mode'> {
  members: PackedFile[];
}

/** A tensor is kept exactly, or as fp32 with the precision of fp16, or on a grid. */
export type TensorEncoding = 'exact' | 'rounded' | { grid: Grid; scales?: Scales };
export type EncodingChoice = (tensor: StoredTensor) => TensorEncoding;

/** Null for a link that leads nowhere. */
function statThroughLinks(file: Buffer): fs.Stats | null {
  try {
    return fs.statSync(file);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes(errorCode(error) ?? '')) return null;
    throw error;
  }
}

/** Yields files and folders. Links to files are followed, as Hugging Face's cache is made of them. */
function* walk(root: string, skipped: string[], prefix = ''): Generator<{ name: string; stats: fs.Stats }> {
  for (const part of fs.readdirSync(pathIn(root, prefix), 'buffer').map(nameOf).sort()) {
    if (isStaging(part)) continue;
    const [name, target] = [prefix + part, pathIn(root, prefix + part)];
    const stats =
      ['.git', '.cache'].includes(part) || part.endsWith(PACK_SUFFIX) ? null : statThroughLinks(target);
    if (stats?.isFile()) yield { name, stats };
    else if (stats && fs.lstatSync(target).isDirectory()) {
      yield { name, stats };
      yield* walk(root, skipped, `${name}/`);
    } else skipped.push(name);
  }
}

function tensorsIn(file: string, source: WeightSource): StoredTensor[] {
  if (source.files.includes(file)) return source.tensors.filter((tensor) => tensor.file === file);
  try {
    return file.endsWith('.safetensors') && isUtf8Name(file) ? listTensors(file) : [];
  } catch (error) {
    // Whatever it is, it comes back as it was.
    if (error instanceof AnnealError) return [];
    throw error;
  }
}

/** A lossy pack is for running the model, so it leaves out the optimizer and other copies of the weights. */
export function contentsOf(
  source: WeightSource,
  lossy: boolean,
  out = '',
  notes: string[] = [],
): PackContents {
  const skipped: string[] = [];
  const members: PackedFile[] = [];
  const folders: Manifest['folders'] = [];
  const own = [source.index ?? [], source.files].flat();
  const listed =
    source.kind === 'folder'
      ? walk(source.folder, skipped)
      : own.map((file) => ({ name: path.basename(file), stats: fs.statSync(file) }));
  const earlierPack = fileId(out);
  for (const { name, stats } of listed) {
    const [file, mode] = [path.join(source.folder, name), permissionsOf(stats.mode)];
    const isOut = earlierPack !== null && fileId(pathIn(source.folder, name)) === earlierPack;
    if (stats.isDirectory()) folders.push({ name, mode });
    else if (!own.includes(file) && (isOut || (lossy && NOT_FOR_INFERENCE.test(name)))) skipped.push(name);
    else
      members.push({
        file: pathIn(source.folder, name),
        name,
        mode,
        bytes: stats.size,
        tensors: tensorsIn(file, source),
      });
    if (members.length <= MAX_FILES) continue;
    const message = `${source.path} holds more than ${formatInteger(MAX_FILES)} files.`;
    throw refusal('too-many-files', message, "Pack the model's own folder.");
  }
  if (skipped.length > 0) notes.push(`Left out: ${formatList(skipped)}.`);
  return {
    kind: source.kind === 'file' ? 'file' : 'folder',
    members,
    folders: lossy ? [] : folders,
    mode: source.kind === 'folder' ? permissionsOf(fs.statSync(source.folder).mode) : undefined,
  };
}

/** `scales` go with its grids. */
export type PlannedTile = TileLayout & { rounded: boolean; scales?: (Scales | undefined)[] };

function emptyTile(tensor: StoredTensor, encoding: TensorEncoding): PlannedTile {
  if (typeof encoding === 'object')
    return { codec: 'steps', dtype: tensor.dtype as 'F32', grids: [], scales: [], spans: [], rounded: false };
  const { bits, block } = dtypeOf(tensor);
  const width = tensor.dtype === 'C64' ? 4 : block ? 1 : Math.ceil(bits / 8);
  return { codec: 'planes', width: width as 4, spans: [], rounded: encoding === 'rounded' };
}

/** The tensors that have a stretch of the file to themselves, in order, and the stretches between those. */
function divide({ bytes, tensors }: PackedFile): { own: StoredTensor[]; gaps: [number, number][] } {
  const [own, gaps]: [StoredTensor[], [number, number][]] = [[], []];
  let end = 0;
  function gapTo(position: number): void {
    for (const [offset, length] of chunkRanges(position - end, TILE_BYTES)) gaps.push([end + offset, length]);
  }
  const fillsItsPlace = ({ layout, shape }: StoredTensor) =>
    !layout || (!layout.entry && extentOf(shape, layout.strides) === countOf({ shape }));
  for (const tensor of tensors.toSorted((a, b) => a.position - b.position || b.bytes - a.bytes)) {
    if (tensor.bytes === 0 || tensor.position < end || !fillsItsPlace(tensor)) continue;
    gapTo(tensor.position);
    own.push(tensor);
    end = tensor.position + tensor.bytes;
  }
  gapTo(bytes);
  return { own, gaps };
}

/** Small tensors of one kind share a tile, since each image costs some 200 bytes. */
export function planTiles(file: PackedFile, encodingOf: EncodingChoice): PlannedTile[] {
  const { own: tensors, gaps } = divide(file);
  const tiles: PlannedTile[] = [];
  let room = 0;
  for (const gap of gaps) {
    if (gap[1] > room) {
      tiles.push({ codec: 'deflate', spans: [], rounded: false });
      room = TILE_BYTES;
    }
    tiles[tiles.length - 1].spans.push(gap);
    room -= gap[1];
  }
  const shared = new Map<string, { tile: PlannedTile; bytes: number }>();
  for (const tensor of tensors) {
    const encoding = encodingOf(tensor);
    for (const [offset, length] of chunkRanges(tensor.bytes, TILE_BYTES)) {
      const fresh = emptyTile(tensor, encoding);
      const key = `${tensor.dtype} ${fresh.codec} ${fresh.rounded}`;
      const isSmall =
        countOf(tensor) < MIN_VALUES_FOR_OWN_TILE[fresh.codec as keyof typeof MIN_VALUES_FOR_OWN_TILE];
      let open = isSmall ? shared.get(key) : undefined;
      if (!open || open.bytes + length > TILE_BYTES) tiles.push((open = { tile: fresh, bytes: 0 }).tile);
      if (isSmall) shared.set(key, open);
      open.bytes += length;
      const { tile } = open;
      const last = tile.spans.at(-1);
      if (tile.codec === 'steps' && typeof encoding === 'object') {
        const width = dtypeOf(tensor).bits / 8;
        const scales = encoding.scales && scalesOfRange(encoding.scales, offset / width, length / width);
        const scaled = scales && { columns: scales.columns.length, first: scales.first };
        tile.grids.push({ ...encoding.grid, scaled });
        tile.scales?.push(scales);
      }
      if (tile.codec !== 'steps' && last && last[0] + last[1] === tensor.position + offset) last[1] += length;
      else tile.spans.push([tensor.position + offset, length]);
    }
  }
  return tiles.filter((tile) => bytesIn(tile) > 0);
}
