/** A browser cannot tell where a dropped file lies, so it sends the content, which is kept in the workspace. */
import fs from 'node:fs';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { rename } from '../../core/system/busy-files.ts';
import { refusal } from '../../core/system/errors.ts';
import { remove, stagingPath } from '../../core/system/files.ts';
import { workspacePath } from '../../core/system/paths.ts';
import { listUpload } from '../../core/workspace/uploads.ts';

/** Stores one file of a drop, and returns the path of the dropped file or folder that it belongs to. */
export async function receiveUpload(query: URLSearchParams, content: Readable): Promise<string> {
  const drop = query.get('drop') ?? '';
  const name = query.get('path') ?? '';
  const parts = name.split(process.platform === 'win32' ? /[\\/:]/ : '/');
  if (!/^[\w-]{1,64}$/.test(drop) || parts.some((part) => /^\.{0,2}$|\0/.test(part))) {
    throw refusal('bad-upload', `"${name}" is not a name that a dropped file can have.`, 'Rename the file.');
  }
  const target = workspacePath('uploads', drop, ...parts);
  const staged = stagingPath(target);
  listUpload(drop, parts);
  fs.mkdirSync(path.dirname(target), { recursive: true });
  try {
    await pipeline(content, fs.createWriteStream(staged));
    rename(staged, target);
  } finally {
    remove(staged);
  }
  return workspacePath('uploads', drop, parts[0]);
}
