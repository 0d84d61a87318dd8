/** GGUF, llama.cpp's format: typed keys and values, a list of tensors, and then their data, each aligned. */
import { refusal } from '../../system/errors.ts';
import { formatBytes, formatList } from '../../system/units.ts';
import { Cursor, FormatFault } from '../cursor.ts';
import { dtypeOf } from './dtypes.ts';
import { countOf, type StoredTensor } from './safetensors.ts';

export const GGUF_ALIGNMENT = 32;
const MAX_NAME_BYTES = 1 << 16;
const MAX_AXES = 8;

// prettier-ignore
const TYPE_NAMES: Record<number, string | undefined> = {
  0: 'F32', 1: 'F16', 2: 'Q4_0', 3: 'Q4_1', 6: 'Q5_0', 7: 'Q5_1', 8: 'Q8_0', 9: 'Q8_1', 10: 'Q2_K', 11: 'Q3_K', 12: 'Q4_K',
  13: 'Q5_K', 14: 'Q6_K', 15: 'Q8_K', 16: 'IQ2_XXS', 17: 'IQ2_XS', 18: 'IQ3_XXS', 19: 'IQ1_S', 20: 'IQ4_NL', 21: 'IQ3_S',
  22: 'IQ2_S', 23: 'IQ4_XS', 24: 'I8', 25: 'I16', 26: 'I32', 27: 'I64', 28: 'F64', 29: 'IQ1_M', 30: 'BF16', 34: 'TQ1_0',
  35: 'TQ2_0', 39: 'MXFP4', 40: 'NVFP4', 41: 'Q1_0',
};

const VALUE_TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
/** The size of a value of each type. Strings and arrays have none of their own. */
const VALUE_BYTES = [1, 1, 2, 2, 4, 4, 4, 1, undefined, undefined, 8, 8, 8];

const alignUp = (position: number, alignment: number) => Math.ceil(position / alignment) * alignment;
const malformed = () => new FormatFault('its header is damaged');

function readName(cursor: Cursor): string {
  const length = cursor.unsigned(8);
  if (length > MAX_NAME_BYTES) throw malformed();
  return cursor.bytes(length).toString();
}

function skipValues(cursor: Cursor, type: number, count: number, depth = 0): void {
  const bytes = VALUE_BYTES[type];
  if (bytes) return cursor.skip(bytes * count);
  if (type >= VALUE_BYTES.length || depth > MAX_AXES) throw malformed();
  for (let left = count; left > 0; left--)
    if (type === VALUE_TYPES.string) cursor.skip(cursor.unsigned(8));
    else skipValues(cursor, cursor.unsigned(4), cursor.unsigned(8), depth + 1);
}

function checkVersion(file: string, version: number): void {
  if (version === 2 || version === 3) return;
  const what = version >= 1 << 24 ? 'a big-endian GGUF file' : `in version ${version} of GGUF`;
  const message = `${file} is ${what}, and Anneal reads versions 2 and 3, little-endian.`;
  throw refusal('unsupported-gguf', message, 'Convert the model again.');
}

function checkTypes(file: string, tensors: { name: string; dtype: string }[]): void {
  const unread = tensors.filter((tensor) => !dtypeOf(tensor));
  if (unread.length === 0) return;
  const types = formatList([...new Set(unread.map(({ dtype }) => dtype))]);
  throw refusal(
    'unsupported-dtype',
    `${file} stores ${formatList(
      unread.map(({ name }) => name),
      2,
    )} as ${types}, which Anneal does not read.`,
    'Use the model in floats, or in Q4_0 to Q8_0, Q2_K to Q6_K, IQ4_NL, IQ4_XS or MXFP4.',
  );
}

const bytesIn = (tensor: Pick<StoredTensor, 'dtype' | 'shape'>) =>
  (countOf(tensor) * dtypeOf(tensor).bits) / 8;

/** Shapes are given as PyTorch would, with the fastest axis last. The file has it first. */
export function listGguf(file: string, fileBytes: number): StoredTensor[] {
  const cursor = Cursor.inFile(file, fileBytes);
  cursor.skip(4);
  checkVersion(file, cursor.unsigned(4));
  const [tensorCount, keyCount] = [cursor.unsigned(8), cursor.unsigned(8)];
  let alignment = GGUF_ALIGNMENT;
  for (let left = keyCount; left > 0; left--) {
    const [key, type] = [readName(cursor), cursor.unsigned(4)];
    if (key === 'general.alignment' && type === VALUE_TYPES.uint32) alignment = cursor.unsigned(4);
    else skipValues(cursor, type, 1);
  }
  const listed = [];
  for (let left = tensorCount; left > 0; left--) {
    const [name, axes] = [readName(cursor), cursor.unsigned(4)];
    if (axes > MAX_AXES) throw malformed();
    const shape = Array.from({ length: axes }, () => cursor.unsigned(8)).reverse();
    const type = cursor.unsigned(4);
    listed.push({ name, shape, dtype: TYPE_NAMES[type] ?? `type ${type}`, offset: cursor.unsigned(8) });
  }
  if (alignment === 0 || new Set(listed.map(({ name }) => name)).size < listed.length) throw malformed();
  checkTypes(file, listed);

  const dataStart = alignUp(cursor.position, alignment);
  const tensors = listed
    .map(({ offset, ...tensor }) => ({
      file,
      ...tensor,
      position: dataStart + offset,
      bytes: bytesIn(tensor),
    }))
    .sort((a, b) => a.position - b.position || a.bytes - b.bytes);
  let end = 0;
  for (const tensor of tensors) {
    if ((tensor.shape.at(-1) ?? 1) % (dtypeOf(tensor).block ?? 1) !== 0)
      throw new FormatFault(`the rows of ${tensor.name} are not whole blocks of ${tensor.dtype}`);
    if (tensor.position < end) throw new FormatFault(`${tensor.name} overlaps another tensor`);
    end = tensor.position + tensor.bytes;
  }
  if (end > fileBytes) throw new FormatFault(`it is cut off, ${formatBytes(end - fileBytes)} short`);
  return tensors;
}

/** A plain number is written as uint32. */
export type GgufValue =
  | string
  | boolean
  | number
  | { float32: number }
  | { strings: string[] }
  | { int32s: number[] }
  | { float32s: number[] };
export type GgufKeys = Record<string, GgufValue | undefined>;

const uint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer);
const uint64 = (value: number) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer);
const string = (text: string) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);

function encodeValue(value: GgufValue): Buffer {
  const typed = (type: keyof typeof VALUE_TYPES, ...parts: Buffer[]) =>
    Buffer.concat([uint32(VALUE_TYPES[type]), ...parts]);
  const array = (type: keyof typeof VALUE_TYPES, count: number, items: Buffer) =>
    typed('array', typed(type, uint64(count), items));
  const floats = (values: number[]) => Buffer.from(Float32Array.from(values).buffer);
  if (typeof value === 'string') return typed('string', string(value));
  if (typeof value === 'boolean') return typed('bool', Buffer.of(Number(value)));
  if (typeof value === 'number') return typed('uint32', uint32(value));
  if ('float32' in value) return typed('float32', floats([value.float32]));
  if ('strings' in value)
    return array('string', value.strings.length, Buffer.concat(value.strings.map(string)));
  if ('float32s' in value) return array('float32', value.float32s.length, floats(value.float32s));
  return array('int32', value.int32s.length, Buffer.from(Int32Array.from(value.int32s).buffer));
}

export interface GgufTensor extends Pick<StoredTensor, 'name' | 'dtype' | 'shape'> {
  /** Its bytes. They are asked for only when their turn comes. */
  parts: () => Iterable<Uint8Array>;
}

/** The bytes of a file. Keys without a value are left out. */
export function* encodeGguf(keys: GgufKeys, tensors: GgufTensor[]): Generator<Uint8Array> {
  const entries = Object.entries(keys).flatMap(([key, value]) =>
    value === undefined ? [] : Buffer.concat([string(key), encodeValue(value)]),
  );
  const parts = [Buffer.from('GGUF'), uint32(3), uint64(tensors.length), uint64(entries.length), ...entries];
  let offset = 0;
  for (const tensor of tensors) {
    const type = Number(Object.keys(TYPE_NAMES).find((id) => TYPE_NAMES[Number(id)] === tensor.dtype));
    const sides = tensor.shape.toReversed().map(uint64);
    parts.push(string(tensor.name), uint32(sides.length), ...sides, uint32(type), uint64(offset));
    offset += alignUp(bytesIn(tensor), GGUF_ALIGNMENT);
  }
  const padding = (bytes: number) => new Uint8Array(alignUp(bytes, GGUF_ALIGNMENT) - bytes);
  const header = Buffer.concat(parts);
  yield* [header, padding(header.length)];
  for (const tensor of tensors) {
    yield* tensor.parts();
    yield padding(bytesIn(tensor));
  }
}
