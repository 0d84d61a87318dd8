/**
 * File names that are not UTF-8, as old tools write them in Latin-1. Such a name is held as text in which each byte
 * over 127 is a lone surrogate, so that `path` and JSON take it, and it goes back to the same bytes.
 */
import { isUtf8 } from 'node:buffer';
import fs from 'node:fs';
import path from 'node:path';
import { orIfMissing } from './files.ts';

const ESCAPE = 0xdc00;

/** It takes a path too. */
export function nameFromBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const escape = (byte: string) => String.fromCharCode(ESCAPE + byte.charCodeAt(0));
  const parts = bytes.toString('latin1').split('/');
  if (parts.length === 1) return parts[0].replace(/[\x80-\xff]/g, escape);
  return parts.map((part) => nameFromBytes(Buffer.from(part, 'latin1'))).join('/');
}

export function bytesOfName(name: string): Buffer {
  const parts = name.split(/(\p{Cs})/u);
  return Buffer.concat(
    parts.map((part, at) => (at % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE) : Buffer.from(part))),
  );
}

/** For people: the bytes are read as Latin-1. */
export const readableName = (name: string): string =>
  name.replace(/\p{Cs}/gu, (byte) => String.fromCharCode(byte.charCodeAt(0) - ESCAPE));

/** Where WSL and Cygwin keep the characters that Windows forbids, so that they show such a name as it was. */
const PRIVATE_USE = 0xf000;
/** Such as `C:` and `\\?\C:`. */
const WINDOWS_ROOT = /^(\\\\[?.]\\)?([a-z]:(?=[\\/]))?/i;

/** For a path that holds a name from a server. On Windows `a:b` would be a hidden stream of the file `a`. */
export function withAllowedCharacters(file: string): string {
  if (process.platform !== 'win32') return file;
  const root = WINDOWS_ROOT.exec(file)?.[0] ?? '';
  const moved = (character: string) => String.fromCharCode(PRIVATE_USE + character.charCodeAt(0));
  return root + file.slice(root.length).replace(/[<>:"|?*]|[^ -\uffff]/g, moved);
}

/** For `fs`. Only Linux stores a name that is not Unicode. */
export function onDisk(name: string): string | Buffer {
  const file = withAllowedCharacters(name);
  if (file.isWellFormed()) return file;
  return process.platform === 'linux' ? bytesOfName(file) : readableName(file);
}

/** Of a link itself, not of its target. */
export const lstatIfPresent = (file: string): fs.Stats | null =>
  orIfMissing(() => fs.lstatSync(onDisk(file)), null);

export interface FolderEntry {
  path: string;
  name: string;
  type: 'file' | 'folder' | 'other';
}

/** None if the folder is absent. A link is `other`. */
export function folderEntries(folder: string): FolderEntry[] {
  const names = orIfMissing(() => fs.readdirSync(onDisk(folder), 'buffer'), []).map(nameFromBytes);
  return names.sort().flatMap((name) => {
    const file = path.join(folder, name);
    const stats = lstatIfPresent(file);
    if (!stats) return [];
    return { path: file, name, type: stats.isDirectory() ? 'folder' : stats.isFile() ? 'file' : 'other' };
  });
}
