/** Reads what a launch needs to know of a server: its folders, its size, and what is installed. */
import path from 'node:path';
import { slurmTarget } from '../../servers/config/slurm-options.ts';
import { refusal } from '../../system/errors.ts';
import { glibcIn } from '../../system/glibc.ts';
import { serverScript, type RemoteShell } from './remote-shell.ts';

const OLDEST_NODE = 20;
const DEADLINE_MS = 60_000;

export interface ServerInfo {
  work: string;
  home: string;
  arm: boolean;
  glibc: string | null;
  cores: number;
  memoryBytes: number;
  /** Under Slurm, the memory of the largest node that its jobs can get. Null where Slurm does not tell. */
  nodeMib: number | null;
  hasCompiler: boolean;
  /** Whether its set-up line names a PJRT plugin that is there already. */
  hasPlugin: boolean;
  /** The folders of the runtimes that are installed. */
  runtimes: string[];
  /** Where another would go. */
  runtimeRoot: string;
  /** The server's own, if it is new enough. */
  node: string | null;
}

/** `listing` has a partition and a size on each line, with a star on the default partition. */
function largestNodeMib(listing: string, partitions: string): number | null {
  const sizes = [...listing.matchAll(/^(\S+?)(\*?) +(\d+)/gm)]
    .filter(([, name, star]) => (partitions ? partitions.split(',').includes(name) : star))
    .map(([, , , mib]) => Number(mib));
  // A site that does not manage memory leaves each node at Slurm's default of 1 MiB.
  return sizes.some((mib) => mib > 1) ? Math.max(...sizes) : null;
}

export async function readServerInfo(shell: RemoteShell): Promise<ServerInfo> {
  const { name, work_dir, setup = '', slurm } = shell.server;
  const output = await shell.run(
    'read its system information',
    serverScript('common', 'setup', 'slurm', 'info'),
    {
      variables: { work: work_dir, setup, slurm: slurm ? 'yes' : '', ...slurmTarget(shell.server) },
      deadlineMs: DEADLINE_MS,
    },
  );
  const all = (key: string) =>
    output.split('\0').flatMap((entry) => (entry.startsWith(`${key} `) ? entry.slice(key.length + 1) : []));
  const one = (key: string) => all(key).at(0) ?? '';

  const system = one('system');
  if (!system.startsWith('Linux '))
    throw refusal('unsupported-server', `${name} runs ${system}.`, 'Jobs can be launched on Linux only.');
  if (all('lacks').length > 0) {
    const hint = 'Ask for GNU coreutils, findutils, tar and util-linux to be installed there.';
    throw refusal('unsupported-server', `${name} lacks ${all('lacks').join(', ')}.`, hint);
  }
  const work = path.posix.resolve(one('work'));
  const [, major, node] = /^v(\d+)\S* (.+)/s.exec(one('node')) ?? [];
  return {
    work,
    home: one('home'),
    arm: system.endsWith('aarch64'),
    glibc: glibcIn(one('glibc')),
    cores: Number(one('cores')) || 1,
    memoryBytes: 1024 * Number(/\d+/.exec(one('memory'))?.[0] ?? Infinity),
    nodeMib: largestNodeMib(one('nodes'), one('partition')),
    hasCompiler: one('compiler') !== '',
    hasPlugin: one('plugin') !== '',
    runtimes: all('runtime'),
    runtimeRoot: one('runtimeRoot') || `${work}/runtime`,
    node: Number(major) >= OLDEST_NODE ? node : null,
  };
}

/** A path that the user gave for the server, made absolute as a shell there would. */
export const serverPath = (typed: string, { home }: Pick<ServerInfo, 'home'>): string =>
  path.posix.resolve(home, typed.replace(/^~(?=$|\/)/, '.'));
