/** From the user's words to the servers that they mean. It refuses all that can be refused before any is asked. */
import { THIS_MACHINE, type Server, type Threshold } from '../../servers/config/server.ts';
import { readLab } from '../../servers/config/servers-file.ts';
import { findServer, sameName, serversFor, type Wish } from '../../servers/pick.ts';
import { refusal } from '../../system/errors.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import type { Terms } from '../spec/launch-spec.ts';
import type { Where } from '../spec/where.ts';
import { isRemote, whereFlags } from '../spec/where-flags.ts';
import { codeParcels } from '../transfer/code.ts';

export interface Candidates {
  servers: Server[];
  threshold: Threshold;
  wish: Wish;
  /** Whether the user listed them, as against leaving the choice to Anneal. */
  listed: boolean;
  /** For a sweep whose settings the user has given a server each. */
  bySetting: Map<string, Server>;
  terms: Omit<Terms, 'downloadMicromamba'>;
}

const badChoice = (message: string, hint: string) => refusal('bad-gpu-choice', message, hint);

/** For a job that stays on this machine. */
export function checkStaysHere(where: Where | undefined): void {
  const stray = isRemote(where) ? [] : whereFlags({ ...(where as Where | undefined), on: undefined });
  if (stray.length > 0)
    throw badChoice(
      `${stray[0]} applies only on a server.`,
      'Add {setting:on=auto}, or {setting:on} SERVER.',
    );
}

/** `many` allows the lists that a sweep takes. */
export function candidatesFor(where: Where, many = false): Candidates {
  const { on = 'auto', gpu, force, noData, dir, sync } = where;
  const lab = readLab(where.servers);
  if (lab.servers.length === 0 && where.servers === undefined && on === 'auto')
    lab.servers.push({ ...THIS_MACHINE, work_dir: workspacePath('launches') });
  const isOneName = !many || lab.servers.some(({ name }) => sameName(name, on));
  const pairs = (on === 'auto' ? [] : isOneName ? [on] : on.split(',')).map((item) => {
    const [, setting, name] = (!isOneName && /^\s*([\d-]+)=(.*)$/.exec(item)) || ['', '', item];
    return [setting, findServer(lab.servers, name.trim())] as const;
  });
  const named = [...new Set(pairs.map(([, server]) => server))];
  if (where.server !== undefined && named.some(({ name }) => !sameName(name, where.server as string)))
    throw badChoice(
      `{setting:on} ${on} and {setting:server} ${where.server} differ.`,
      'Leave one of them out.',
    );
  if (dir?.trim() === '')
    throw refusal('no-such-path', '{setting:dir} is empty.', 'Name a folder on the server.');

  const wish = { server: named.length === 1 ? named[0].name : where.server, gpu, force, noData };
  for (const { name } of named) serversFor(lab.servers, { server: name, noData });
  const concerned = serversFor(named.length > 1 ? named : lab.servers, wish);
  const code = sync === undefined ? null : userPath(sync);
  if (code) codeParcels(code, '');
  return {
    servers: concerned,
    threshold: lab.threshold,
    wish,
    listed: named.length > 1,
    bySetting: new Map(pairs.filter(([setting]) => setting)),
    terms: {
      serversFile: where.servers === undefined ? null : lab.file,
      threshold: lab.threshold,
      gpu: gpu ?? null,
      force: force ?? false,
      wait: where.wait ?? false,
      upload: !where.remoteData?.length,
      dir: dir ?? null,
      sync: code,
    },
  };
}

/** Those that the job may go to, the preferred first. */
export const eligible = ({ servers, wish }: Candidates): Server[] =>
  servers.filter(({ data_ready }) => data_ready || wish.noData).sort((a, b) => a.priority - b.priority);
