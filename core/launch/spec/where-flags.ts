/** Reads a choice of server, and writes it as flags. It is apart from where.ts so that the window need not load zod. */
import type { Where } from './where.ts';

export const isRemote = (where: Where | undefined): where is Where =>
  where !== undefined && (where.on ?? (where.server === undefined ? 'local' : 'auto')) !== 'local';

const valuedFlags = (values: Record<string, string | number | undefined>) =>
  Object.entries(values).flatMap(([flag, value]) =>
    value === undefined ? [] : [`--${flag}`, String(value)],
  );

export function whereFlags(where: Where = {}): string[] {
  const { on, servers, server, gpu, force, noData, wait, upload, remoteData, dir, sync } = where;
  const switches = Object.entries({ force, 'no-data': noData, wait, upload });
  return [
    ...(remoteData?.length ? ['--remote-data', ...remoteData] : []),
    ...valuedFlags({ on, servers, server, gpu, dir, sync }),
    ...switches.flatMap(([flag, set]) => (set ? `--${flag}` : [])),
  ];
}

interface Launch {
  name: string;
  argv: string[];
  where: Where;
  gpus?: number;
  nodes?: number;
  logs?: string;
}

export function launchArguments({ name, argv, where, gpus, nodes, logs }: Launch): string[] {
  const flags = whereFlags({ ...where, on: where.on === 'auto' ? undefined : where.on });
  return ['anneal', 'launch', '--name', name, ...valuedFlags({ gpus, nodes, logs }), ...flags, '--', ...argv];
}
