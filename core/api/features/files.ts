/** Calls for choosing files on the host's disk, and for telling what a drop is. */
import fs from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { compareNaturally } from '../../system/natural-order.ts';
import { userPath } from '../../system/paths.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import { pickSchema, type Services } from './common.ts';

const MAX_ENTRIES = 2000;

export interface Listing {
  folder: string;
  /** If the path was a file's, that file. Its folder is listed then. */
  file: string | null;
  parent: string | null;
  entries: { name: string; path: string; isFolder: boolean }[];
  /** Entries beyond those listed. */
  more: number;
}

export const filesContract = {
  /** Opens the system's dialog. Null where the host has none, and the window offers its own browser. */
  'files.pick': {
    input: pickSchema,
    output: z.array(z.string()).nullable(),
  },
  'files.list': { input: z.object({ folder: z.string().optional() }), output: typed<Listing>() },
  'files.recognise': sidecarContract.recognise,
} satisfies Contract;

async function list(given: string): Promise<Listing> {
  const named = userPath(given);
  const kind = statIfPresent(named);
  if (!kind) throw refusal('no-such-path', `${named} does not exist.`, 'Check the path.');
  const [folder, file] = kind.isDirectory() ? [named, null] : [path.dirname(named), named];
  const found = (await fs.readdir(folder, { withFileTypes: true })).filter(
    ({ name }) => !name.startsWith('.'),
  );
  const entries = await Promise.all(
    found.map(async (entry) => {
      const target = path.join(folder, entry.name);
      const stats = entry.isSymbolicLink() ? await fs.stat(target).catch(() => entry) : entry;
      return { name: entry.name, path: target, isFolder: stats.isDirectory() };
    }),
  );
  entries.sort((a, b) => Number(b.isFolder) - Number(a.isFolder) || compareNaturally(a.name, b.name));
  const more = entries.splice(MAX_ENTRIES).length;
  return {
    folder,
    file,
    parent: folder === path.dirname(folder) ? null : path.dirname(folder),
    entries,
    more,
  };
}

export function filesHandlers({ host, sidecars }: Services): Handlers<typeof filesContract> {
  return {
    'files.pick': (request) => host.pick?.(request) ?? null,
    'files.list': ({ folder }) => list(folder || '~'),
    'files.recognise': (input, { signal }) => sidecars.reader('text')('recognise', input, { signal }),
  };
}
