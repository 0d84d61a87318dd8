/**
 * The names of files in a pack. On Linux a name is any bytes, and a manifest is JSON. So in a name that is not UTF-8,
 * each byte from 0x80 up stands as the lone surrogate 0xDC00 + byte, which no UTF-8 name can hold.
 */
import { isUtf8 } from 'node:buffer';
import path from 'node:path';

const ESCAPED_BYTE = /([\udc80-\udcff])/u;
/** Linux's limits, in bytes. */
const [MAX_PART, MAX_PATH] = [255, 4095];

export function nameOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : 0xdc00 + byte)));
}

export const isUtf8Name = (name: string): boolean => !ESCAPED_BYTE.test(name);

function bytesOfName(name: string): Buffer {
  const pieces = name.split(ESCAPED_BYTE);
  return Buffer.concat(
    pieces.map((piece, at) => (at % 2 ? Buffer.of(piece.charCodeAt(0) - 0xdc00) : Buffer.from(piece))),
  );
}

export const pathIn = (folder: string, name: string): Buffer => bytesOfName(path.join(folder, name));

function checkName(name: string): void {
  // These are ordinary letters, except on Windows.
  if (process.platform === 'win32' && /[\\:<>"|?*]/.test(name))
    throw new RangeError(`it names the file ${JSON.stringify(name)}, which Windows cannot hold`);
  const parts = name.split('/');
  if (parts.some((part) => /^\.{0,2}$|\0/.test(part)))
    throw new RangeError(`it names the file ${JSON.stringify(name)}, which is not inside its folder`);
  if (bytesOfName(name).length > MAX_PATH || parts.some((part) => bytesOfName(part).length > MAX_PART))
    throw new RangeError('it names a file that no disk could hold');
}

/** Each must lie inside the pack's folder, and have a place of its own. A fault is a RangeError. */
export function checkNames(files: string[], folders: string[]): void {
  const all = [...files, ...folders];
  all.forEach(checkName);
  const onDisk = (name: string) => bytesOfName(name).toString('latin1');
  const [places, ofFiles] = [all, files].map((names) => new Set(names.map(onDisk)));
  const isInAFile = (place: string) =>
    [...place.matchAll(/\//g)].some(({ index }) => ofFiles.has(place.slice(0, index)));
  if (places.size < all.length || [...places].some(isInAFile)) throw new RangeError('it names a file twice');
}
