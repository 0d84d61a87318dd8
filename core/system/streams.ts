/** Outputs that are written to and not replaced: pipes, devices, and this process's own standard output. */
import fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { errorCode } from './errors.ts';
import { fileId, statIfPresent } from './files.ts';

/** The standard stream that a path such as /dev/stdout leads to, be that a terminal, a pipe or a file. */
export function standardStreamAt(out: string): NodeJS.WriteStream | undefined {
  // The desktop app may have no such streams, and its user names none.
  if (process.versions.electron || !statIfPresent(out)?.ino) return undefined;
  return [process.stdout, process.stderr].find(({ fd }) => fileId(fd) === fileId(out));
}

export function isStream(out: string): boolean {
  const there = statIfPresent(out);
  return there !== null && !there.isDirectory() && (!there.isFile() || standardStreamAt(out) !== undefined);
}

export async function copyToStream(file: string, out: string): Promise<void> {
  // A standard stream that is a socket cannot be opened by its path, and one that is a file would be emptied.
  const standard = standardStreamAt(out);
  try {
    await pipeline(fs.createReadStream(file), standard ?? fs.createWriteStream(out), { end: !standard });
  } catch (error) {
    // The reader, such as `head`, has had enough.
    if (errorCode(error) !== 'EPIPE') throw error;
  }
}
