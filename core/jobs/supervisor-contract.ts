/** How hosts find a workspace's supervisor, and what they may ask of it. */
import { z } from 'zod';
import type { Contract } from '../rpc/protocol.ts';
import { workspacePath } from '../system/paths.ts';

/** Raise it whenever an older supervisor could not serve this version's jobs. */
export const PROTOCOL = 1;

export function supervisorFiles() {
  const at = (name: string) => workspacePath('supervisor', name);
  return { root: at(''), lock: at('lock'), address: at('address'), log: at('log.txt') };
}

export const supervisorContract = {
  // These two never change, so that any version can replace any other.
  hello: { input: z.object({}), output: z.object({ protocol: z.number(), pid: z.number() }) },
  retire: { input: z.object({}), output: z.void() },
  /** Looks at the job folders now. */
  wake: { input: z.object({}), output: z.void() },
} satisfies Contract;
