/** Where each entry of a zip file lies. Tensors are read in place and synchronously, and yauzl offers neither. */
import zlib from 'node:zlib';
import { readSlice } from '../system/files.ts';
import { Cursor, FormatFault } from './cursor.ts';

const [END, END_64_LOCATOR, END_64, LISTED, LOCAL] = [
  '\x05\x06',
  '\x06\x07',
  '\x06\x06',
  '\x01\x02',
  '\x03\x04',
].map((kind) => Buffer.from(`PK${kind}`, 'latin1'));
const [END_BYTES, LOCATOR_BYTES, MAX_COMMENT_BYTES] = [22, 20, 0xffff];
const IS_64_BIT = 0xffffffff;
const [STORED, DEFLATED] = [0, 8];

export interface ZipPlace {
  name: string;
  /** Of its data in the file. */
  position: number;
  storedBytes: number;
  bytes: number;
  deflated: boolean;
  crc32: number;
}

const damagedList = () => new FormatFault('its list of entries is damaged');

function record(cursor: Cursor, signature: Buffer, length: number): Buffer {
  if (cursor.position + length > cursor.end) throw damagedList();
  const bytes = cursor.bytes(length);
  if (!signature.equals(bytes.subarray(0, 4))) throw damagedList();
  return bytes;
}

/** Leaves the cursor at the list of entries, and returns how many there are. */
function findList(cursor: Cursor): number {
  cursor.position = Math.max(0, cursor.end - LOCATOR_BYTES - END_BYTES - MAX_COMMENT_BYTES);
  const tail = cursor.bytes(cursor.end - cursor.position);
  const at = tail.length < END_BYTES ? -1 : tail.lastIndexOf(END, tail.length - END_BYTES);
  if (at < 0) throw new FormatFault('it is cut off');
  const locator = tail.subarray(Math.max(0, at - LOCATOR_BYTES), at);
  if (locator.length < LOCATOR_BYTES || !END_64_LOCATOR.equals(locator.subarray(0, 4))) {
    cursor.position = tail.readUInt32LE(at + 16);
    return tail.readUInt16LE(at + 10);
  }
  cursor.position = Number(locator.readBigUInt64LE(8));
  const end = record(cursor, END_64, 56);
  cursor.position = Number(end.readBigUInt64LE(48));
  return Number(end.readBigUInt64LE(32));
}

/** Numbers that do not fit into 32 bits are, in their order, in the extra field of type 1. */
function widen(numbers: number[], extra: Buffer): number[] {
  if (!numbers.includes(IS_64_BIT)) return numbers;
  const fields = Cursor.inBytes(extra);
  while (fields.unsigned(2) !== 1) fields.skip(fields.unsigned(2));
  fields.skip(2);
  return numbers.map((number) => (number === IS_64_BIT ? fields.unsigned(8) : number));
}

export function listZip(file: string, fileBytes: number): ZipPlace[] {
  const cursor = Cursor.inFile(file, fileBytes);
  const places: ZipPlace[] = [];
  for (let left = findList(cursor); left > 0; left--) {
    const listed = record(cursor, LISTED, 46);
    const [nameBytes, extra] = [28, 30, 32].map((at) => cursor.bytes(listed.readUInt16LE(at)));
    const [name, method] = [nameBytes.toString(), listed.readUInt16LE(10)];
    if (listed[8] & 1) throw new FormatFault(`${name} in it is encrypted`);
    if (method !== STORED && method !== DEFLATED)
      throw new FormatFault(`${name} in it is neither stored nor deflated`);
    const [bytes, storedBytes, header] = widen(
      [24, 20, 42].map((at) => listed.readUInt32LE(at)),
      extra,
    );
    if (header > fileBytes) throw damagedList();
    const local = record(Cursor.inBytes(readSlice(file, header, 30)), LOCAL, 30);
    const position = header + 30 + local.readUInt16LE(26) + local.readUInt16LE(28);
    if (position + storedBytes > fileBytes || (method === STORED && bytes !== storedBytes))
      throw damagedList();
    places.push({
      name,
      position,
      storedBytes,
      bytes,
      deflated: method === DEFLATED,
      crc32: listed.readUInt32LE(16),
    });
  }
  return places;
}

function inflate(stored: Buffer, { name, bytes }: ZipPlace): Buffer {
  try {
    const maxOutputLength = Math.min(2 ** 32, Math.max(1, bytes));
    return zlib.inflateRawSync(stored, { maxOutputLength, finishFlush: zlib.constants.Z_SYNC_FLUSH });
  } catch {
    throw new FormatFault(`${name} in it is damaged`);
  }
}

export function readEntry(file: string, place: ZipPlace): Buffer {
  const stored = readSlice(file, place.position, place.storedBytes);
  const content = place.deflated ? inflate(stored, place) : stored;
  // PyTorch can be told to leave checksums at 0.
  if (content.length !== place.bytes || (place.crc32 !== 0 && zlib.crc32(content) !== place.crc32))
    throw new FormatFault(`${place.name} in it does not match its checksum`);
  return content;
}

/** What the first `storedBytes` of an entry hold. */
export function readEntryStart(file: string, place: ZipPlace, storedBytes: number): Buffer {
  const stored = readSlice(file, place.position, Math.min(storedBytes, place.storedBytes));
  return place.deflated ? inflate(stored, place) : stored;
}
