/** Reads a choice of server, and writes it as flags. It is apart from where.ts so that the window need not load zod. */
import type { Where } from './where.ts';

export const isRemote = (where: Where | undefined): where is Where =>
  where !== undefined && (where.on ?? (where.server === undefined ? 'local' : 'auto')) !== 'local';

export function whereFlags(where: Where = {}): string[] {
  const { on, servers, server, gpu, force, noData, wait, upload, remoteData, dir, sync } = where;
  const valued = Object.entries({ on, servers, server, gpu, dir, sync });
  const switches = Object.entries({ force, 'no-data': noData, wait, upload });
  return [
    ...(remoteData?.length ? ['--remote-data', ...remoteData] : []),
    ...valued.flatMap(([flag, value]) => (value === undefined ? [] : [`--${flag}`, String(value)])),
    ...switches.flatMap(([flag, set]) => (set ? `--${flag}` : [])),
  ];
}

export function launchArguments({
  name,
  argv,
  where,
}: {
  name: string;
  argv: string[];
  where: Where;
}): string[] {
  const flags = whereFlags({ ...where, on: where.on === 'auto' ? undefined : where.on });
  return ['anneal', 'launch', '--name', name, ...flags, '--', ...argv];
}
