/** Reads what a launch needs to know of a server: its folders, its size, and what is installed. */
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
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

export async function readServerInfo(shell: RemoteShell): Promise<ServerInfo> {
  const { name, work_dir, setup = '' } = shell.server;
  const output = await shell.run('read its system information', serverScript('common', 'info'), {
    variables: { work: work_dir, setup },
    deadlineMs: DEADLINE_MS,
  });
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
    glibc: /\d+\.\d+/.exec(one('glibc'))?.[0] ?? null,
    cores: Number(one('cores')) || 1,
    memoryBytes: 1024 * Number(/\d+/.exec(one('memory'))?.[0] ?? Infinity),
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
