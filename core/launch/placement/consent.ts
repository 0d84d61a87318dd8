/** Text may be confidential, so it is copied to a server only once the user has agreed to that text and that server. */
import fs from 'node:fs';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import type { Server } from '../../servers/config/server.ts';
import { refusal } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { abridge } from '../../system/units.ts';

const FORMAT: RecordFormat<{ agreed: Record<string, string[]> }> = {
  version: 1,
  schema: z.object({ agreed: z.record(z.string(), z.array(z.string())) }),
};

const file = () => workspacePath('agreed-uploads.json');
const readAgreed = () => readRecord(file(), FORMAT)?.agreed ?? {};

/** By address, since a name can be given to another machine. */
const keyOf = ({ name, host = name, port, user }: Server) => `${user ?? ''}@${host}:${port ?? ''}`;

/** Those of the servers that the user has yet to agree to. */
export function unagreed(paths: string[], servers: Server[]): Server[] {
  const agreed = readAgreed();
  return servers.filter(
    (server) => !server.local && !paths.every((path) => agreed[keyOf(server)]?.includes(path)),
  );
}

export function requireConsent(paths: string[], servers: Server[], given: boolean | undefined): void {
  const open = unagreed(paths, servers);
  if (open.length === 0) return;
  if (!given) {
    throw refusal(
      'upload-not-agreed',
      `${abridge(paths, 3)} would be copied to ${open.map(({ name }) => name).join(' or ')}.`,
      'Add {setting:upload} to agree, or name text that is already there with {setting:remoteData}.',
    );
  }
  const agreed = readAgreed();
  for (const key of open.map(keyOf)) agreed[key] = [...new Set([...(agreed[key] ?? []), ...paths])];
  fs.mkdirSync(workspacePath(), { recursive: true });
  writeRecord(file(), FORMAT, { agreed });
}
