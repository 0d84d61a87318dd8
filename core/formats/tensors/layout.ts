/** Tensors whose bytes do not lie in their file as row-major, little-endian values. Such a one is read whole. */
import { refusal } from '../../system/errors.ts';
import { readSlice } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';
import { FormatFault } from '../cursor.ts';
import { readEntry, type ZipPlace } from '../zip-directory.ts';
import { dtypeOf } from './dtypes.ts';
import type { StoredTensor } from './safetensors.ts';

const MAX_BYTES = 2 ** 31;
/** A comparison reads two tensors by turns. */
const KEPT_TENSORS = 2;

export interface Layout {
  /** In values. */
  strides: number[];
  bigEndian: boolean;
  /** The deflated entry that holds it. The tensor's position then counts from the start of that entry's content. */
  entry?: ZipPlace;
}

export function rowMajorStrides(shape: number[]): number[] {
  const strides = shape.map(() => 1);
  for (let axis = shape.length - 2; axis >= 0; axis--) strides[axis] = strides[axis + 1] * shape[axis + 1];
  return strides;
}

/** How many values lie from a tensor's first to its last. */
export const extentOf = (shape: number[], strides: number[]): number =>
  shape.includes(0) ? 0 : shape.reduce((extent, side, axis) => extent + (side - 1) * strides[axis], 1);

const isRowMajor = (shape: number[], strides: number[]) =>
  rowMajorStrides(shape).every((stride, axis) => shape[axis] === 1 || stride === strides[axis]);

/** The tensor, with its layout only if it needs one. */
export function withLayout(tensor: StoredTensor, layout: Layout): StoredTensor {
  const { file, name, shape, bytes } = tensor;
  if (bytes === 0) return { ...tensor, position: layout.entry?.position ?? tensor.position };
  if (isRowMajor(shape, layout.strides) && !layout.bigEndian && !layout.entry) return tensor;
  const held = Math.max(
    bytes,
    layout.entry?.bytes ?? (extentOf(shape, layout.strides) * dtypeOf(tensor).bits) / 8,
  );
  if (held <= MAX_BYTES) return { ...tensor, layout };
  throw refusal(
    'tensor-too-large',
    `${name} in ${file} is compressed or not in row-major order, so it must be read whole. It takes ${formatBytes(held)}, and the limit is ${formatBytes(MAX_BYTES)}.`,
    'Save it contiguous and uncompressed, or as safetensors.',
  );
}

const ARRAYS = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array, 8: BigUint64Array };

function gather(stored: Buffer, { shape, bytes }: StoredTensor, strides: number[], width: number): Buffer {
  const Values = ARRAYS[width as 1];
  const from = new Values(new Uint8Array(stored).buffer);
  const to = new Values(bytes / width);
  const [columns, step] = [shape[shape.length - 1], strides[shape.length - 1]];
  const index = shape.map(() => 0);
  for (let filled = 0, start = 0; filled < to.length;) {
    for (let column = 0; column < columns; column++) to[filled++] = from[start + column * step];
    for (let axis = shape.length - 2; axis >= 0; axis--) {
      start += strides[axis];
      if (++index[axis] < shape[axis]) break;
      start -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return Buffer.from(to.buffer);
}

function arrange(tensor: StoredTensor, { strides, bigEndian, entry }: Layout): Buffer {
  const { file, position, shape } = tensor;
  const width = dtypeOf(tensor).bits / 8;
  const length = extentOf(shape, strides) * width;
  const stored = entry
    ? readEntry(file, entry).subarray(position, position + length)
    : readSlice(file, position, length);
  if (stored.length < length) throw new FormatFault('it is cut off');
  const bytes = isRowMajor(shape, strides) ? stored : gather(stored, tensor, strides, width);
  if (!bigEndian || width === 1) return bytes;
  return width === 2
    ? bytes.swap16()
    : width === 4 || tensor.dtype === 'C64'
      ? bytes.swap32()
      : bytes.swap64();
}

const kept = new Map<Layout, Buffer>();

/** All of its bytes, row-major and little-endian. They are not the caller's to change. */
export function arrangedBytes(tensor: StoredTensor, layout: Layout): Buffer {
  let bytes = kept.get(layout);
  kept.delete(layout);
  if (kept.size >= KEPT_TENSORS) kept.delete([...kept.keys()][0]);
  try {
    bytes ??= arrange(tensor, layout);
  } catch (error) {
    if (!(error instanceof FormatFault)) throw error;
    throw refusal(
      'bad-weights',
      `${tensor.file} is damaged: ${error.message}.`,
      'Copy or download it again.',
    );
  }
  kept.set(layout, bytes);
  return bytes;
}
