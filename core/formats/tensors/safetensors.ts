/**
 * The safetensors format: eight bytes of header length, a JSON header, then data that the tensors cover
 * exactly. Tensors are read one at a time, so the size of the file does not matter.
 */
import fs from 'node:fs';
import { z } from 'zod';
import { refusal } from '../../system/errors.ts';
import { bytesOf, readSlice } from '../../system/files.ts';
import { formatBytes } from '../../system/units.ts';
import { refuseLfsPointer } from '../lfs-pointer.ts';
import { decodeBytes, dtypeOf, DTYPES } from './dtypes.ts';
import { narrowFloat16, type Floats } from './floats.ts';
import { arrangedBytes, type Layout } from './layout.ts';

const MAX_HEADER_BYTES = 100_000_000;

export interface StoredTensor {
  file: string;
  name: string;
  dtype: string;
  shape: number[];
  /** Where its data starts, from the start of the file. */
  position: number;
  bytes: number;
  /** Present unless the data is simply its values, in row-major order and little-endian. */
  layout?: Layout;
}

export interface NamedValues {
  name: string;
  shape: number[];
  values: Float32Array;
}

const size = z.int().nonnegative();
const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(size),
  data_offsets: z.tuple([size, size]),
});

export function countOf({ shape }: { shape: number[] }): number {
  return shape.reduce((product, side) => product * side, 1);
}

function damaged(file: string, reason: string): Error {
  const message = `${file} is not a whole safetensors file: ${reason}.`;
  return refusal('bad-safetensors', message, 'Copy or download it again.');
}

/** What is given in the place of weights: how it starts, the error's code, what it is, and the remedy. */
// prettier-ignore
const OTHER_FORMATS: [RegExp, string, string, string][] = [
  [/^GGUF/, 'gguf', 'a GGUF file, which Anneal can inspect but not run', 'Use the model as safetensors.'],
  [/^\s*<(!doctype|html)/i, 'bad-safetensors', 'a web page, not the weights', "Download it from the file's raw link."],
  // eslint-disable-next-line no-control-regex -- These are a zip's and a pickle's first bytes.
  [/^(PK\x03\x04|\x80[\0-\x05])/, 'pickle', 'a PyTorch pickle, which Anneal can inspect but not run', 'Save the model as safetensors, for example with save_pretrained().'],
];

export function refuseOtherFormats(file: string, start: Buffer): void {
  if (start[8] === 0x7b) return;
  refuseLfsPointer(file, 'weights');
  for (const [pattern, code, what, hint] of OTHER_FORMATS)
    if (pattern.test(start.toString('latin1'))) throw refusal(code, `${file} is ${what}.`, hint);
}

function readHeader(file: string, fileBytes: number): { header: object; dataStart: number } {
  const start = readSlice(file, 0, 32);
  refuseOtherFormats(file, start);
  if (start.length < 10) throw damaged(file, `it has only ${start.length} bytes`);
  const headerBytes = Number(start.readBigUInt64LE(0));
  if (headerBytes > fileBytes - 8)
    throw damaged(file, `its header claims ${formatBytes(headerBytes)} of a ${formatBytes(fileBytes)} file`);
  if (headerBytes > MAX_HEADER_BYTES)
    throw damaged(file, `its header claims ${formatBytes(headerBytes)}, and the format allows 100 MB`);
  if (!/^\s*\{/.test(start.toString('latin1', 8))) throw damaged(file, 'its header is not a JSON object');
  const text = readSlice(file, 8, headerBytes).toString('utf8');
  try {
    return { header: JSON.parse(text) as object, dataStart: 8 + headerBytes };
  } catch {
    throw damaged(file, 'its header is not JSON');
  }
}

/** Lists a file's tensors in the order of their data, having checked that they cover it exactly. */
export function listTensors(file: string): StoredTensor[] {
  const fileBytes = fs.statSync(file).size;
  const { header, dataStart } = readHeader(file, fileBytes);
  const tensors: StoredTensor[] = [];
  for (const [name, value] of Object.entries(header)) {
    if (name === '__metadata__') continue;
    const entry = entrySchema.safeParse(value);
    if (!entry.success) throw damaged(file, `the entry for ${name} is malformed`);
    const { dtype, shape, data_offsets: offsets } = entry.data;
    const bits = DTYPES.get(dtype)?.bits;
    if (!bits) throw damaged(file, `${name} has the unknown type ${dtype}`);
    const bytes = offsets[1] - offsets[0];
    if (bytes * 8 !== countOf({ shape }) * bits)
      throw damaged(file, `the size of ${name} is not its shape's`);
    tensors.push({ file, name, dtype, shape, position: dataStart + offsets[0], bytes });
  }
  tensors.sort((a, b) => a.position - b.position || a.bytes - b.bytes);
  let end = dataStart;
  for (const tensor of tensors) {
    if (tensor.position !== end)
      throw damaged(file, `${tensor.name} leaves a gap or overlaps another tensor`);
    end += tensor.bytes;
  }
  if (end > fileBytes) throw damaged(file, `it is cut off, ${formatBytes(end - fileBytes)} short`);
  if (end < fileBytes) throw damaged(file, `${formatBytes(fileBytes - end)} follow its last tensor`);
  return tensors;
}

/** Some of a tensor's values, of any type. */
export function readValues(tensor: StoredTensor, first: number, count: number): Floats {
  const type = dtypeOf(tensor);
  // Values of under a byte come in fours that fill whole bytes.
  const skipped = first % (type.block ?? (type.bits < 8 ? 4 : 1));
  const block = type.block ?? 1;
  const length = Math.ceil((Math.ceil((skipped + count) / block) * block * type.bits) / 8);
  const bytes = readBytes(tensor, ((first - skipped) * type.bits) / 8, length);
  return decodeBytes(type, bytes).subarray(skipped, skipped + count);
}

/** Some of a tensor's bytes. */
export function readBytes(tensor: StoredTensor, offset: number, length: number): Buffer {
  const { file, position, layout } = tensor;
  if (layout)
    return Buffer.from(
      new Uint8Array(arrangedBytes(tensor, layout).subarray(offset, offset + length)).buffer,
    );
  const bytes = readSlice(file, position + offset, length);
  if (bytes.length === length) return bytes;
  throw changedWhileRead(file);
}

export const changedWhileRead = (file: string): Error =>
  refusal('file-changed', `${file} changed while it was being read.`, 'Try again once it is written.');

/** One value of a tensor of integers. A 64-bit one may have more digits than a number holds. */
export function readInteger(tensor: StoredTensor, place: number): bigint {
  if (dtypeOf(tensor).bits < 64) return BigInt(readValues(tensor, place, 1)[0]);
  const bytes = readBytes(tensor, 8 * place, 8);
  return tensor.dtype === 'U64' ? bytes.readBigUInt64LE() : bytes.readBigInt64LE();
}

/** As the bit patterns of fp16. */
export function readHalves(tensor: StoredTensor, first: number, count: number): Uint16Array {
  if (tensor.dtype === 'F16') return new Uint16Array(readBytes(tensor, 2 * first, 2 * count).buffer);
  return narrowFloat16(readValues(tensor, first, count));
}

export function readFloats(tensor: StoredTensor): Float32Array {
  if (!dtypeOf(tensor).isFloat) {
    const message = `${tensor.name} in ${tensor.file} is stored as ${tensor.dtype}.`;
    throw refusal('unsupported-dtype', message, 'Save the model as F32, F16 or BF16.');
  }
  const values = readValues(tensor, 0, countOf(tensor));
  return values instanceof Float32Array ? values : new Float32Array(values);
}

/** The start of a file whose tensors follow in this order. */
export function encodeHeader(
  tensors: Pick<StoredTensor, 'name' | 'dtype' | 'shape'>[],
  metadata: Record<string, string>,
): Buffer {
  const entries = [`"__metadata__":${JSON.stringify(metadata)}`];
  let offset = 0;
  for (const { name, dtype, shape } of tensors) {
    const offsets = [offset, (offset += (countOf({ shape }) * dtypeOf({ dtype }).bits) / 8)];
    entries.push(`${JSON.stringify(name)}:${JSON.stringify({ dtype, shape, data_offsets: offsets })}`);
  }
  const json = Buffer.from(`{${entries.join(',')}}`);
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  return header;
}

/** The bytes of a file of fp32 tensors, in parts that share the tensors' memory. */
export function encodeSafetensors(tensors: NamedValues[], metadata: Record<string, string>): Uint8Array[] {
  const typed = tensors.map((tensor) => ({ ...tensor, dtype: 'F32' }));
  return [encodeHeader(typed, metadata), ...tensors.map((tensor) => bytesOf(tensor.values))];
}
