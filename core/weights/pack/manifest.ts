/** A pack's table of contents. A pack is a zip of images, and this says which bytes of which file each restores. */
import { sum } from 'd3-array';
import { z } from 'zod';

export const MANIFEST = 'manifest.json';
export const PACK_FORMAT = 'anneal-pack';
/** Version 2 adds the scales of rows and columns. A pack without any says 1, so that an older Anneal opens it. */
export const PACK_VERSION = 2;
export const PACK_SUFFIX = '.anneal.zip';

/** The most that one tile restores. */
export const TILE_BYTES = 1 << 22;

const size = z.int().nonnegative();
const tileBase = z.object({
  /** Where its bytes go in the file, in order: position and length. */
  spans: z.array(z.tuple([size, size.min(1)])).min(1),
  /** Of those bytes, as they are restored. */
  sha256: z.string(),
});

const gridSchema = z.object({
  centre: z.number(),
  step: z.number().positive(),
  shift: size.max(8),
  /** If its span has scales: the length of a row, and the column in which the span begins. */
  scaled: z.object({ columns: size.min(1), first: size }).optional(),
});
/** A quantised value is centre + step × a whole number, of which the lowest `shift` bits are stored apart. */
export type Grid = z.infer<typeof gridSchema>;

const tileSchema = z.discriminatedUnion('codec', [
  tileBase.extend({ codec: z.literal('deflate') }),
  tileBase.extend({ codec: z.literal('planes'), width: z.literal([1, 2, 4, 8]) }),
  /** With a grid for each span. */
  tileBase.extend({
    codec: z.literal('steps'),
    dtype: z.enum(['F16', 'BF16', 'F32', 'F64']),
    grids: z.array(gridSchema),
  }),
]);
export type Tile = z.infer<typeof tileSchema>;

/** Setuid and setgid are left out, so that no pack can hand out the rights of whoever unpacks it. */
export const permissionsOf = (mode: number): number => mode & 0o1777;
/** Without one, as in the packs of Anneal 0.1.0, the umask decides. */
const mode = size.transform(permissionsOf).optional();

export const manifestSchema = z.object({
  format: z.literal(PACK_FORMAT),
  version: z.literal([1, PACK_VERSION]),
  kind: z.enum(['file', 'folder']),
  lossless: z.boolean(),
  files: z.array(z.object({ name: z.string(), mode, bytes: size, tiles: z.array(tileSchema) })).min(1),
  /** Every subfolder, empty or not. */
  folders: z.array(z.object({ name: z.string(), mode })).default([]),
  /** Of the packed folder itself. */
  mode,
});
export type Manifest = z.infer<typeof manifestSchema>;

export const bytesIn = ({ spans }: Pick<Tile, 'spans'>): number => sum(spans, ([, bytes]) => bytes);

/** Tiles are numbered through the whole pack. */
export const entryName = (tile: number, part: string): string => `${tile}-${part}`;
