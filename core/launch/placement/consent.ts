/** Records which text the user has agreed to upload to which server, since text may be confidential. */
import fs from 'node:fs';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import type { Server } from '../../servers/config/server.ts';
import { refusal } from '../../system/errors.ts';
import { workspacePath } from '../../system/paths.ts';
import { formatList } from '../../system/units.ts';

const FORMAT: RecordFormat<{ agreed: Record<string, string[]> }> = {
  version: 1,
  schema: z.object({ agreed: z.record(z.string(), z.array(z.string())) }),
};

const file = () => workspacePath('agreed-uploads.json');
const readAgreed = () => readRecord(file(), FORMAT)?.agreed ?? {};

/** By address, since a name can be given to another machine. */
const keyOf = ({ name, host = name, port, user }: Server) => `${user ?? ''}@${host}:${port ?? ''}`;

/** Those of the servers that the user has yet to agree to. */
export function serversWithoutConsent(paths: string[], servers: Server[]): Server[] {
  const agreed = readAgreed();
  return servers.filter(
    (server) => !server.local && !paths.every((path) => agreed[keyOf(server)]?.includes(path)),
  );
}

export function requireConsent(paths: string[], servers: Server[], given: boolean | undefined): void {
  const pending = serversWithoutConsent(paths, servers);
  if (pending.length === 0) return;
  if (!given) {
    throw refusal(
      'upload-not-agreed',
      `${formatList(paths, 3)} would be copied to ${pending.map(({ name }) => name).join(' or ')}.`,
      '{terminal:Add {setting:upload}}{window:Press “Copy and launch”} to agree, or name text that is already there with {setting:remoteData}.',
    );
  }
  const agreed = readAgreed();
  for (const key of pending.map(keyOf)) agreed[key] = [...new Set([...(agreed[key] ?? []), ...paths])];
  fs.mkdirSync(workspacePath(), { recursive: true });
  writeRecord(file(), FORMAT, { agreed });
}
