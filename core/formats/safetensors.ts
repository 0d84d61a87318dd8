/**
 * The safetensors format: eight bytes of header length, a JSON header, then data that the tensors cover
 * exactly. Tensors are read one at a time, so the size of the file does not matter.
 */
import fs from 'node:fs';
import { z } from 'zod';
import { refusal } from '../system/errors.ts';
import { bytesOf, readSlice } from '../system/files.ts';
import { formatBytes } from '../system/units.ts';
import { widenBfloat16, widenFloat16 } from './floats.ts';

const MAX_HEADER_BYTES = 100_000_000;

// prettier-ignore
const BITS_PER_VALUE = new Map(Object.entries({
  F4: 4, F6_E2M3: 6, F6_E3M2: 6,
  BOOL: 8, U8: 8, I8: 8, F8_E4M3: 8, F8_E5M2: 8, F8_E8M0: 8,
  U16: 16, I16: 16, F16: 16, BF16: 16,
  U32: 32, I32: 32, F32: 32,
  U64: 64, I64: 64, F64: 64, C64: 64,
}));

export interface StoredTensor {
  file: string;
  name: string;
  dtype: string;
  shape: number[];
  /** Where its data starts, from the start of the file. */
  position: number;
  bytes: number;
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

function elementCount(shape: number[]): number {
  return shape.reduce((product, side) => product * side, 1);
}

function damaged(file: string, reason: string): Error {
  return refusal(
    'bad-safetensors',
    `${file} is not a whole safetensors file: ${reason}.`,
    'Copy or download it again.',
  );
}

function refuseLookalikes(file: string, start: Buffer): void {
  if (start[8] === 0x7b) return;
  if (start.toString('latin1').startsWith('version https://git-lfs')) {
    throw refusal('lfs-pointer', `${file} is a Git LFS pointer, not the weights.`, 'Run `git lfs pull`.');
  }
  if (start.toString('latin1').startsWith('PK\x03\x04') || (start[0] === 0x80 && start[1] <= 5)) {
    throw refusal(
      'pickle',
      `${file} is a PyTorch pickle, which can run code when it is opened.`,
      'Save the model as safetensors, for example with save_pretrained().',
    );
  }
}

function readHeader(file: string, fileBytes: number): { header: object; dataStart: number } {
  const start = readSlice(file, 0, 32);
  refuseLookalikes(file, start);
  if (start.length < 10) throw damaged(file, `it has only ${start.length} bytes`);
  const headerBytes = Number(start.readBigUInt64LE(0));
  if (headerBytes > Math.min(MAX_HEADER_BYTES, fileBytes - 8)) {
    throw damaged(file, `its header claims ${formatBytes(headerBytes)} of a ${formatBytes(fileBytes)} file`);
  }
  let header: unknown;
  try {
    header = JSON.parse(readSlice(file, 8, headerBytes).toString('utf8'));
  } catch {
    throw damaged(file, 'its header is not JSON');
  }
  if (typeof header !== 'object' || !header || Array.isArray(header)) {
    throw damaged(file, 'its header is not a JSON object');
  }
  return { header, dataStart: 8 + headerBytes };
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
    const bits = BITS_PER_VALUE.get(dtype);
    if (!bits) throw damaged(file, `${name} has the unknown type ${dtype}`);
    const bytes = offsets[1] - offsets[0];
    if (bytes * 8 !== elementCount(shape) * bits)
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

export function readFloats(tensor: StoredTensor): Float32Array {
  const { buffer } = readSlice(tensor.file, tensor.position, tensor.bytes);
  switch (tensor.dtype) {
    case 'F32':
      return new Float32Array(buffer);
    case 'F16':
      return widenFloat16(new Uint16Array(buffer));
    case 'BF16':
      return widenBfloat16(new Uint16Array(buffer));
    case 'F64':
      return Float32Array.from(new Float64Array(buffer));
    default:
      throw refusal(
        'unsupported-dtype',
        `${tensor.name} in ${tensor.file} is stored as ${tensor.dtype}.`,
        'Save the model as F32, F16 or BF16.',
      );
  }
}

/** The bytes of a file of fp32 tensors, in parts that share the tensors' memory. */
export function encodeSafetensors(tensors: NamedValues[], metadata: Record<string, string>): Uint8Array[] {
  const entries = [`"__metadata__":${JSON.stringify(metadata)}`];
  let offset = 0;
  for (const { name, shape, values } of tensors) {
    const entry = { dtype: 'F32', shape, data_offsets: [offset, offset + values.byteLength] };
    entries.push(`${JSON.stringify(name)}:${JSON.stringify(entry)}`);
    offset += values.byteLength;
  }
  const json = Buffer.from(`{${entries.join(',')}}`);
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, ' ');
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  return [header, ...tensors.map((tensor) => bytesOf(tensor.values))];
}
