/** NumPy's formats. An `.npy` file is a header and then an array's values, and an `.npz` file is a zip of such files. */
import { formatBytes } from '../../system/units.ts';
import { Cursor, FormatFault } from '../cursor.ts';
import { readEntryStart, type ZipPlace } from '../zip-directory.ts';
import { dtypeOf, DTYPES } from './dtypes.ts';
import { rowMajorStrides, withLayout } from './layout.ts';
import { countOf, type StoredTensor } from './safetensors.ts';

export const NPY_MAGIC = '\x93NUMPY';
/** The header of an array of numbers is a few hundred bytes at most. */
const HEADER_BYTES = 4096;

/** Version 1. The values follow it in row-major order. */
export function npyHeader(type: string, shape: number[]): Buffer {
  const sides = shape.length === 1 ? `${shape[0]},` : shape.join(', ');
  const text = `{'descr': '${type}', 'fortran_order': False, 'shape': (${sides}), }`;
  const header = Buffer.alloc(64 * Math.ceil((text.length + 11) / 64), ' ');
  header.write(`${NPY_MAGIC}\x01\x00`, 'latin1');
  header.writeUInt16LE(header.length - 10, 8);
  header.write(text, 10, 'latin1');
  header.write('\n', header.length - 1);
  return header;
}

/** Null for an array of anything but numbers, such as texts, records or pickled objects. */
function readArray(file: string, place: ZipPlace): StoredTensor | null {
  const name = place.name.replace(/\.npy$/i, '');
  const start = readEntryStart(file, place, HEADER_BYTES);
  const cursor = Cursor.inBytes(start);
  const malformed = () => new FormatFault(`the header of ${name} is damaged`);
  if (cursor.bytes(6).toString('latin1') !== NPY_MAGIC) throw malformed();
  const headerBytes = cursor.unsigned(cursor.bytes(2)[0] === 1 ? 2 : 4);
  const dataStart = cursor.position + headerBytes;
  if (dataStart > place.bytes) throw new FormatFault('it is cut off');
  const header = start.toString('latin1', cursor.position, Math.min(dataStart, HEADER_BYTES));
  const described = /['"]descr['"]:\s*(?:['"]([<>|=]?)([^'"]*)|\[)/.exec(header);
  if (!described) throw malformed();
  const [, order, type] = described;
  const dtype = type && [...DTYPES].find(([, { npy }]) => npy?.slice(1) === type)?.[0];
  if (!dtype) return null;

  const sides = /['"]shape['"]:\s*\(([\d\s,L]*)\)/.exec(header)?.[1];
  const isFortran = /['"]fortran_order['"]:\s*(True|False)/.exec(header)?.[1];
  if (sides === undefined || !isFortran) throw malformed();
  const shape = (sides.match(/\d+/g) ?? []).map(Number);
  if (!shape.every(Number.isSafeInteger)) throw malformed();
  const bytes = (countOf({ shape }) * dtypeOf({ dtype }).bits) / 8;
  if (!(dataStart + bytes <= place.bytes))
    throw new FormatFault(`${name} is cut off, ${formatBytes(dataStart + bytes - place.bytes)} short`);
  return withLayout(
    { file, name, dtype, shape, bytes, position: (place.deflated ? 0 : place.position) + dataStart },
    {
      strides: isFortran === 'True' ? rowMajorStrides(shape.toReversed()).reverse() : rowMajorStrides(shape),
      bigEndian: order === '>',
      entry: place.deflated ? place : undefined,
    },
  );
}

/** `unread` names the arrays that hold no numbers of a type that Anneal knows. */
export function listArrays(file: string, places: ZipPlace[]): { tensors: StoredTensor[]; unread: string[] } {
  const arrays = places.map((place) => readArray(file, place));
  return {
    tensors: arrays.filter((array) => array !== null),
    unread: places.flatMap(({ name }, at) => (arrays[at] ? [] : name.replace(/\.npy$/i, ''))),
  };
}
