/** How hosts find a workspace's supervisor, and what they may ask of it. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { nothing, type Contract } from '../../rpc/protocol.ts';
import { remove } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';

/** Raise it whenever an older supervisor could not serve this version's jobs and calls. */
export const PROTOCOL = 4;

export function supervisorFiles() {
  const at = (name: string) => workspacePath('supervisor', name);
  return {
    root: at(''),
    lock: at('lock'),
    address: at('address'),
    log: at('log.txt'),
    /** Touched by hosts that show active jobs. Servers are polled less often while nobody watches. */
    watched: at('watched'),
  };
}

/** A socket in a new folder that only this user can enter. A workspace's own path may be too long for one. */
export function privateAddress(): { address: string; cleanUp: () => void } {
  if (process.platform === 'win32') {
    return { address: `\\\\.\\pipe\\anneal-${randomBytes(16).toString('hex')}`, cleanUp: () => {} };
  }
  const folder = fs.mkdtempSync(path.join(os.tmpdir().length < 70 ? os.tmpdir() : '/tmp', 'anneal-'));
  return { address: path.join(folder, 'socket'), cleanUp: () => remove(folder) };
}

export const supervisorContract = {
  // These two never change, so that any version can replace any other.
  hello: { input: nothing, output: z.object({ protocol: z.number(), pid: z.number() }) },
  retire: { input: nothing, output: z.void() },
  /** Reads the job folders now. */
  wake: { input: nothing, output: z.void() },
} satisfies Contract;
