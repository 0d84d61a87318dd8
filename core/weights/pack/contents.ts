/** Which files go into a pack, and how each is cut into tiles. */
import fs from 'node:fs';
import path from 'node:path';
import { dtypeOf } from '../../formats/tensors/dtypes.ts';
import { countOf, listTensors, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { AnnealError, refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { abridge, formatInteger } from '../../system/units.ts';
import { stretches, type WeightSource } from '../model/source.ts';
import { bytesIn, PACK_SUFFIX, TILE_BYTES, type Grid } from './manifest.ts';
import type { Layout } from './tiles.ts';

export const MOST_FILES = 10_000;
const OTHER_WEIGHTS = /\.(bin|pt|pth|ckpt|h5|msgpack|onnx|ot|tflite|gguf)$/i;

/** From this many values on, a tensor has tiles of its own, and with them codes of its own. */
const ALONE = { planes: 1 << 18, steps: 1 << 14 };

export interface Member {
  file: string;
  /** In the pack, with slashes. */
  name: string;
  bytes: number;
  /** None for a file that is not safetensors. */
  tensors: StoredTensor[];
}

/** A tensor is kept exactly, or as fp32 with the precision of fp16, or on a grid. */
export type Treatment = 'exact' | 'rounded' | Grid;
export type Treat = (tensor: StoredTensor) => Treatment;

/** Links to files are followed, as Hugging Face's cache is made of them. */
function* walk(folder: string, skipped: string[], prefix = ''): Generator<string> {
  for (const entry of fs
    .readdirSync(folder, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const [name, target] = [prefix + entry.name, path.join(folder, entry.name)];
    if (entry.name.startsWith('.staging-')) continue;
    if (['.git', '.cache'].includes(entry.name) || name.endsWith(PACK_SUFFIX)) skipped.push(name);
    else if (entry.isDirectory()) yield* walk(target, skipped, `${name}/`);
    else if (statIfPresent(target)?.isFile()) yield name;
    else skipped.push(name);
  }
}

function tensorsIn(file: string, source: WeightSource): StoredTensor[] {
  if (source.files.includes(file)) return source.tensors.filter((tensor) => tensor.file === file);
  try {
    return file.endsWith('.safetensors') ? listTensors(file) : [];
  } catch (error) {
    // Whatever it is, it comes back as it was.
    if (error instanceof AnnealError) return [];
    throw error;
  }
}

/** A lossy pack is for running the model, so it leaves out the optimizer and other copies of the weights. */
export function membersOf(
  source: WeightSource,
  lossy: boolean,
  out: string | null,
  notes: string[],
): Member[] {
  const skipped: string[] = [];
  const names: string[] = [];
  const listed =
    source.kind === 'folder'
      ? walk(source.folder, skipped)
      : [source.index ?? [], source.files].flat().map((file) => path.basename(file));
  const isUnusedIndex = (name: string) =>
    name.includes('.safetensors.index.') && path.join(source.folder, name) !== source.index;
  for (const name of listed) {
    const file = path.join(source.folder, name);
    const isExtra =
      /\/|^training\.json$|\.safetensors$/.test(name) || OTHER_WEIGHTS.test(name) || isUnusedIndex(name);
    if (file === out || (lossy && isExtra && !source.files.includes(file))) skipped.push(name);
    else if (names.push(name) > MOST_FILES)
      throw refusal(
        'too-many-files',
        `${source.path} holds more than ${formatInteger(MOST_FILES)} files.`,
        "Pack the model's own folder.",
      );
  }
  if (skipped.length > 0) notes.push(`Left out: ${abridge(skipped)}.`);
  return names.map((name) => {
    const file = path.join(source.folder, name);
    return { file, name, bytes: fs.statSync(file).size, tensors: tensorsIn(file, source) };
  });
}

export type PlannedTile = Layout & { rounded: boolean };

function emptyTile(tensor: StoredTensor, treatment: Treatment): PlannedTile {
  if (typeof treatment === 'object')
    return { codec: 'steps', dtype: tensor.dtype as 'F32', grids: [], spans: [], rounded: false };
  const width = tensor.dtype === 'C64' ? 4 : Math.ceil(dtypeOf(tensor).bits / 8);
  return { codec: 'planes', width: width as 4, spans: [], rounded: treatment === 'rounded' };
}

/** Small tensors of one kind share a tile, since each image costs some 200 bytes. */
export function planTiles({ bytes, tensors }: Member, treat: Treat): PlannedTile[] {
  const plain = stretches(tensors.at(0)?.position ?? bytes, TILE_BYTES);
  const tiles: PlannedTile[] = [...plain].map((span) => ({
    codec: 'deflate',
    spans: [span],
    rounded: false,
  }));
  const shared = new Map<string, { tile: PlannedTile; bytes: number }>();
  for (const tensor of tensors) {
    const treatment = treat(tensor);
    for (const [offset, length] of stretches(tensor.bytes, TILE_BYTES)) {
      const fresh = emptyTile(tensor, treatment);
      const key = `${tensor.dtype} ${fresh.codec} ${fresh.rounded}`;
      const isSmall = countOf(tensor) < ALONE[fresh.codec as keyof typeof ALONE];
      let open = isSmall ? shared.get(key) : undefined;
      if (!open || open.bytes + length > TILE_BYTES) tiles.push((open = { tile: fresh, bytes: 0 }).tile);
      if (isSmall) shared.set(key, open);
      open.bytes += length;
      const { tile } = open;
      const last = tile.spans.at(-1);
      if (tile.codec === 'steps') tile.grids.push(treatment as Grid);
      if (tile.codec !== 'steps' && last && last[0] + last[1] === tensor.position + offset) last[1] += length;
      else tile.spans.push([tensor.position + offset, length]);
    }
  }
  return tiles.filter((tile) => bytesIn(tile) > 0);
}
