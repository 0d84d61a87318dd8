/** Finds servers by name. A name matches in any case. */
import { refusal } from '../../system/errors.ts';
import { formatList } from '../../system/units.ts';

export const sameName = (a: string, b: string) => a.normalize().toLowerCase() === b.normalize().toLowerCase();

export function findServer<Each extends { name: string }>(servers: Each[], name: string): Each {
  const found = servers.find((server) => sameName(server.name, name));
  if (found) return found;
  const names = formatList(servers.map((server) => server.name));
  throw refusal('no-such-server', `There is no server "${name}".`, `The servers are: ${names || 'none'}.`);
}
