/**
 * The files of `torch.save`: a pickle that describes tensors as views of storages, and those storages' bytes. Since
 * PyTorch 1.6 they are the entries of a zip. Before, the storages followed the pickle.
 */
import { refusal } from '../../system/errors.ts';
import { formatBytes } from '../../system/units.ts';
import { Cursor, FormatFault } from '../cursor.ts';
import { Instance, PERSISTENT, PythonName, readPickle, type Pickled } from '../pickle.ts';
import { readEntry, type ZipPlace } from '../zip-directory.ts';
import { dtypeOf } from './dtypes.ts';
import { extentOf, withLayout } from './layout.ts';
import { countOf, type StoredTensor } from './safetensors.ts';

const MAX_PICKLE_BYTES = 2 ** 30;
const MAX_DEPTH = 100;
const MAX_TENSORS = 1_000_000;
const MAX_NAME_LENGTH = 4096;
/** The pickled number with which the older form starts. */
export const LEGACY_MAGIC = '\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19';

/** By the name of a storage's class, or of a dtype that has no such class. */
// prettier-ignore
const TYPES = new Map(Object.entries({
  DoubleStorage: 'F64', FloatStorage: 'F32', HalfStorage: 'F16', BFloat16Storage: 'BF16', ComplexFloatStorage: 'C64',
  LongStorage: 'I64', IntStorage: 'I32', ShortStorage: 'I16', CharStorage: 'I8', ByteStorage: 'U8', BoolStorage: 'BOOL',
  UntypedStorage: 'U8', uint16: 'U16', uint32: 'U32', uint64: 'U64',
  float8_e5m2: 'F8_E5M2', float8_e4m3fn: 'F8_E4M3', float8_e5m2fnuz: 'F8_E5M2FNUZ', float8_e4m3fnuz: 'F8_E4M3FNUZ', float8_e8m0fnu: 'F8_E8M0',
}));
/** For the storages of tensors that are not read, which must still be stepped over. */
// prettier-ignore
const OTHER_WIDTHS = new Map(Object.entries({
  ComplexDoubleStorage: 16, QInt32Storage: 4, QInt8Storage: 1, QUInt8Storage: 1, QUInt4x2Storage: 1, QUInt2x4Storage: 1,
}));

const DENSE = /^torch\._utils\._rebuild_tensor(_v[23])?$/;
const PARAMETER = /^torch\._utils\._rebuild_parameter/;
const SUBCLASS = /^torch\._tensor\._rebuild_from_type/;
/** Sparse, quantised and meta tensors, and NumPy's arrays. */
const OTHER_ARRAY = /^torch\.[\w.]*_rebuild_|^numpy\.[\w.]*(_reconstruct|_frombuffer)$/;
/** A module that is saved whole keeps its tensors under these, which its state dict does not name. */
const MODULE_PARTS = new Set<Pickled>(['_modules', '_parameters', '_buffers']);

export interface TorchTensors {
  tensors: StoredTensor[];
  /** The names of those that are sparse, quantised, without data, of an unknown type, or NumPy's. */
  unread: string[];
}

type Storage = Pick<ZipPlace, 'position' | 'bytes'> & { entry?: ZipPlace };

const malformed = () => new FormatFault('its pickle is damaged');
const lastPart = (type: Pickled) => (type instanceof PythonName ? (type.name.split('.').at(-1) ?? '') : '');
const isSize = (value: Pickled): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const isSizes = (value: Pickled): value is number[] =>
  Array.isArray(value) && value.length <= 64 && value.every(isSize);

function unwrap(value: Pickled): Pickled {
  for (let depth = 0; depth < MAX_DEPTH && value instanceof Instance; depth++) {
    if (PARAMETER.test(value.type)) value = value.args[0];
    else if (SUBCLASS.test(value.type)) value = new Instance(value.args[0], value.args[2]);
    else break;
  }
  return value;
}

/** What a value holds, each with its key. A null key adds nothing to the name. */
function* partsOf(value: Pickled): Generator<[Pickled, Pickled]> {
  if (Array.isArray(value) || value instanceof Map) yield* value.entries();
  if (!(value instanceof Instance)) return;
  const [first] = value.args;
  // Python 2 gave an ordered dictionary its entries as an argument.
  if (value.type === 'collections.OrderedDict' && Array.isArray(first))
    yield* first.filter((pair) => Array.isArray(pair)) as [Pickled, Pickled][];
  else yield* value.args.entries();
  for (const part of [value.entries, value.items, value.state]) if (part) yield [null, part];
}

/** Each array under the keys that lead to it, joined by dots. A container that is reached twice counts once. */
function findArrays(root: Pickled): Map<string, Instance> {
  const found = new Map<string, Instance>();
  const visited = new Set<Pickled>();
  function visit(wrapped: Pickled, name: string, depth: number): void {
    const value = unwrap(wrapped);
    if (typeof value !== 'object' || visited.has(value)) return;
    if (value instanceof Instance && OTHER_ARRAY.test(value.type)) {
      const own = name || 'tensor';
      found.set(found.has(own) ? `${own} (${found.size})` : own, value);
      if (found.size > MAX_TENSORS) throw new FormatFault('it has more than a million tensors');
      return;
    }
    if (depth > MAX_DEPTH || name.length > MAX_NAME_LENGTH)
      throw new FormatFault('its pickle is nested too deeply');
    visited.add(value);
    for (const [key, part] of partsOf(value)) {
      if (typeof part !== 'object') continue;
      const step = MODULE_PARTS.has(key) || typeof key === 'object' ? '' : String(key);
      visit(part, name && step ? `${name}.${step}` : name + step, depth + 1);
    }
  }
  visit(root, '', 0);
  return found;
}

function placeTensors(
  file: string,
  root: Pickled,
  storages: Map<Pickled, Storage>,
  bigEndian: boolean,
): TorchTensors {
  const [tensors, unread]: [StoredTensor[], string[]] = [[], []];
  for (const [name, { type, args }] of findArrays(root)) {
    const [reference, offset, shape, strides] = args;
    const id = reference instanceof Instance && reference.type === PERSISTENT ? reference.args : [];
    const [, storageType, key, , , view] = id;
    const dtype = DENSE.test(type) && TYPES.get(lastPart(type.endsWith('v3') ? args[6] : storageType));
    if (!dtype) {
      unread.push(name);
      continue;
    }
    const viewOffset = Array.isArray(view) ? view[1] : 0;
    if (
      !isSize(offset) ||
      !isSize(viewOffset) ||
      !isSizes(shape) ||
      !isSizes(strides) ||
      shape.length !== strides.length
    )
      throw malformed();
    const storage = storages.get(key);
    if (!storage) throw new FormatFault(`the data of ${name} is missing from it`);
    const width = dtypeOf({ dtype }).bits / 8;
    const [bytes, extent] = [countOf({ shape }) * width, extentOf(shape, strides) * width];
    const start = extent && (viewOffset + offset) * width;
    if (!(start + extent <= storage.bytes && bytes >= 0))
      throw new FormatFault(`${name} reaches beyond its data`);
    const position = (storage.entry ? 0 : storage.position) + start;
    tensors.push(
      withLayout({ file, name, dtype, shape, position, bytes }, { strides, bigEndian, entry: storage.entry }),
    );
  }
  return { tensors, unread };
}

/** The entry that makes a zip PyTorch's. */
export const findPickle = (places: ZipPlace[]): ZipPlace | undefined =>
  places.find(({ name }) => /^([^/]*\/)?data\.pkl$/.test(name));

export function listTorchZip(file: string, places: ZipPlace[], pickle: ZipPlace): TorchTensors {
  if (pickle.bytes > MAX_PICKLE_BYTES) {
    const message = `The pickle in ${file} takes ${formatBytes(pickle.bytes)} besides its tensors, and the limit is ${formatBytes(MAX_PICKLE_BYTES)}.`;
    throw refusal('pickle-too-large', message, "Save the model's state dict alone.");
  }
  const folder = pickle.name.slice(0, -'data.pkl'.length);
  const storages = new Map<Pickled, Storage>();
  for (const place of places)
    if (place.name.startsWith(`${folder}data/`))
      storages.set(place.name.slice(`${folder}data/`.length), {
        ...place,
        entry: place.deflated ? place : undefined,
      });
  const order = places.find(({ name, bytes }) => name === `${folder}byteorder` && bytes === 'big'.length);
  const root = readPickle(Cursor.inBytes(readEntry(file, pickle)));
  return placeTensors(file, root, storages, order !== undefined);
}

export function listTorchLegacy(file: string, fileBytes: number): TorchTensors {
  const cursor = Cursor.inFile(file, fileBytes);
  // The magic number, the format's version, and the sizes of C's types
  for (let left = 3; left > 0; left--) readPickle(cursor);
  const widths = new Map<Pickled, number | undefined>();
  const root = readPickle(cursor, ([kind, type, key]) => {
    const dtype = TYPES.get(lastPart(type));
    if (kind === 'storage')
      widths.set(key, dtype ? dtypeOf({ dtype }).bits / 8 : OTHER_WIDTHS.get(lastPart(type)));
  });
  const keys = readPickle(cursor);
  if (!Array.isArray(keys)) throw malformed();
  const storages = new Map<Pickled, Storage>();
  for (const key of keys) {
    const width = widths.get(key);
    if (!width) throw malformed();
    const bytes = width * cursor.unsigned(8);
    storages.set(key, { position: cursor.position, bytes });
    cursor.skip(bytes);
  }
  return placeTensors(file, root, storages, false);
}
