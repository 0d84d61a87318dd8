/**
 * Reads a sweep file that may be a browser's upload. An upload is a copy, with only what was dropped along with it, so
 * its relative paths may lead nowhere. And uploads are cleaned up, so they are no place for a sweep.
 */
import fs from 'node:fs';
import path from 'node:path';
import { listFolder } from '../system/files.ts';
import { dropOf } from '../system/paths.ts';
import type { SweepRequest } from './design/schema.ts';
import type { PathKey } from './design/file-values.ts';
import { readSweepFile } from './design/sweep-file.ts';
import { sweepRegistry } from './record.ts';

export interface OpenedFile {
  request: SweepRequest;
  /** The relative paths of an upload, each as it was typed and as it stands in the request. Empty for any other file. */
  relative: { key: PathKey; typed: string; path: string; isFound: boolean }[];
}

/** Without the drop's own list of them, which is hidden. */
const droppedNames = (drop: string) => listFolder(drop).filter((name) => !name.startsWith('.'));

/** `folder` is where the user says that the file really lies. */
export function openSweepFile(file: string, folder?: string, isTextRemote = false): OpenedFile {
  const drop = folder === undefined ? dropOf(file) : null;
  const relative: OpenedFile['relative'] = [];
  const request = readSweepFile(
    file,
    (typed, key) => {
      const target = path.resolve(folder ?? path.dirname(file), typed);
      if (drop === null) return target;
      const cameAlong =
        target === drop ? droppedNames(drop).length > 1 : dropOf(target) === drop && fs.existsSync(target);
      // Only a sweep that is listed there already goes on there.
      const isFound = key === 'out' ? sweepRegistry.locator()(target) !== undefined : cameAlong;
      relative.push({ key, typed, path: target, isFound });
      return target;
    },
    isTextRemote,
  );
  const lostOut = relative.find(({ key, isFound }) => key === 'out' && !isFound);
  if (!lostOut) return { request, relative };
  return {
    request: { ...request, out: undefined, name: request.name ?? path.basename(lostOut.path) },
    relative,
  };
}
