/** Finds the servers that a request allows. It makes every check that needs no connection. */
import { findServer, sameName } from '../../servers/config/names.ts';
import { THIS_MACHINE, type Server } from '../../servers/config/server.ts';
import { readServersFile } from '../../servers/config/servers-file.ts';
import { requestedServers, type GpuRequest } from '../../servers/pick.ts';
import { refusal } from '../../system/errors.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import type { LaunchOptions } from '../spec/launch-spec.ts';
import type { Where } from '../spec/where.ts';
import { codeUploads } from '../transfer/code.ts';

export interface Candidates {
  servers: Server[];
  request: GpuRequest;
  /** Whether the user listed them, as against leaving the choice to Anneal. */
  listed: boolean;
  /** For a sweep whose settings the user has given a server each. */
  bySetting: Map<string, Server>;
  launchOptions: Omit<LaunchOptions, 'downloadMicromamba'>;
}

const badChoice = (message: string, hint: string) => refusal('bad-gpu-choice', message, hint);

/** For a job that stays on this machine, and so has no candidates. */
export function refuseServerSettings(where: Where = {}): null {
  const isGiven = (value: unknown) => [value ?? false].flat().some((each) => each !== false);
  const [key] = Object.entries(where).find(([name, value]) => name !== 'on' && isGiven(value)) ?? [];
  if (key) throw badChoice(`{setting:${key}} applies only on a server.`, 'Choose one with {setting:on}.');
  return null;
}

/** `many` allows the lists that a sweep takes. */
export function candidatesFor(where: Where, many = false): Candidates {
  const { on = 'auto', gpu, force, noData, dir, sync } = where;
  const listing = readServersFile(where.servers);
  if (listing.servers.length === 0 && where.servers === undefined && on === 'auto')
    listing.servers.push({ ...THIS_MACHINE, work_dir: workspacePath('launches') });
  const isOneName = !many || listing.servers.some(({ name }) => sameName(name, on));
  const pairs = (on === 'auto' ? [] : isOneName ? [on] : on.split(',')).map((item) => {
    const [, setting, name] = (!isOneName && /^\s*([\d-]+)=(.*)$/.exec(item)) || ['', '', item];
    return [setting, findServer(listing.servers, name.trim())] as const;
  });
  const named = [...new Set(pairs.map(([, server]) => server))];
  if (where.server !== undefined && named.some(({ name }) => !sameName(name, where.server as string)))
    throw badChoice(`{setting:on} and {setting:server} name different servers.`, 'Leave one of them out.');
  if (dir?.trim() === '')
    throw refusal('no-such-path', '{setting:dir} is empty.', 'Name a folder on the server.');

  const request = { server: named.length === 1 ? named[0].name : where.server, gpu, force, noData };
  for (const { name } of named) requestedServers(listing.servers, { server: name, noData });
  const concerned = requestedServers(named.length > 1 ? named : listing.servers, request);
  const code = sync === undefined ? null : userPath(sync);
  if (code) codeUploads(code, '');
  return {
    servers: concerned,
    request,
    listed: named.length > 1,
    bySetting: new Map(pairs.filter(([setting]) => setting)),
    launchOptions: {
      serversFile: where.servers === undefined ? null : listing.file,
      threshold: listing.threshold,
      gpu: gpu ?? null,
      force: force ?? false,
      wait: where.wait ?? false,
      upload: !where.remoteData?.length,
      dir: dir ?? null,
      sync: code,
    },
  };
}

/** The servers that the job may go to, the preferred first. */
export const eligibleServers = ({ servers, request }: Candidates): Server[] =>
  servers.filter(({ data_ready }) => data_ready || request.noData).sort((a, b) => a.priority - b.priority);
