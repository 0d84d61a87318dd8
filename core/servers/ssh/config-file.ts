/** Reads the user's ssh configuration file: the hosts that it names, and their settings where `ssh -G` is missing. */
import os from 'node:os';
import path from 'node:path';
import SSHConfig, { LineType, type Directive } from 'ssh-config';
import { refusal } from '../../system/errors.ts';
import { listFolder, readTextIfPresent, statIfPresent } from '../../system/files.ts';
import { expandHome } from '../../system/paths.ts';
import type { Environment } from '../transport/local.ts';

const MAX_INCLUDE_DEPTH = 16;

/** By lower-case keyword, as `ssh -G` prints them. */
export type SshSettings = Record<string, string[] | undefined>;

export const homeOf = (environment: Environment) =>
  environment.HOME || environment.USERPROFILE || os.homedir();

const wordsOf = ({ value }: Directive) => (typeof value === 'string' ? [value] : value.map(({ val }) => val));

/** `*` is any text, and `?` one character. ssh-config's regular expressions never finish on a pattern of many stars. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let [next, afterStar, resumeAt] = [0, -1, 0];
  for (let at = 0; at < text.length;) {
    if (pattern[next] === '*') [afterStar, resumeAt] = [++next, at];
    else if (pattern[next] === '?' || pattern[next] === text[at]) [next, at] = [next + 1, at + 1];
    // Only the last star need take more of the text.
    else if (afterStar >= 0) [next, at] = [afterStar, ++resumeAt];
    else return false;
  }
  return /^\**$/.test(pattern.slice(next));
}

function matchingFiles(pattern: string): string[] {
  if (!/[*?]/.test(pattern)) return [pattern];
  const name = path.basename(pattern);
  return matchingFiles(path.dirname(pattern)).flatMap((folder) =>
    listFolder(folder)
      .filter((entry) => !entry.startsWith('.') && matchesWildcard(name, entry))
      .sort()
      .map((entry) => path.join(folder, entry)),
  );
}

/** The file's text with each Include replaced by what it names. */
function expanded(file: string, home: string, within: string[]): string {
  if (within.includes(file) || within.length > MAX_INCLUDE_DEPTH || !statIfPresent(file)?.isFile()) return '';
  return (readTextIfPresent(file) ?? '')
    .replace(/^\uFEFF/, '')
    .replace(/^[ \t]*include[ \t=]+(.*)$/gim, (_, list: string) =>
      [...list.replace(/\s#.*/, '').matchAll(/"([^"]*)"|(\S+)/g)]
        .map(([, quoted, bare]) => path.resolve(home, '.ssh', expandHome(quoted ?? bare, home)))
        .flatMap(matchingFiles)
        .map((included) => expanded(included, home, [...within, file]))
        .join('\n'),
    );
}

/** Whatever is thrown, in reading or in `use`, is the file's fault. */
function withConfig<Result>(home: string, use: (config: SSHConfig) => Result): Result {
  const file = path.join(home, '.ssh', 'config');
  try {
    return use(SSHConfig.parse(expanded(file, home, [])));
  } catch (error) {
    throw refusal(
      'bad-ssh-config',
      `${file} cannot be read: ${(error as Error).message.slice(0, 200)}.`,
      'Correct it.',
    );
  }
}

const computeFor = (config: SSHConfig, alias: string) =>
  config.compute({ Host: alias }, { ignoreCase: true, matchExec: false });

export function settingsFromFile(alias: string, home: string): SshSettings {
  const computed = withConfig(home, (config) => computeFor(config, alias));
  const entries = Object.entries(computed).map(([key, value]) => [key.toLowerCase(), [value].flat()]);
  return Object.fromEntries(entries) as SshSettings;
}

export interface ConfiguredHost {
  alias: string;
  /** Such as "me@gpu1.example.org", for a person to recognise it by. */
  address: string;
}

function hostsIn(config: SSHConfig): ConfiguredHost[] {
  const aliases = config
    .flatMap((line) => (line.type === LineType.DIRECTIVE && /^host$/i.test(line.param) ? wordsOf(line) : []))
    .filter((alias) => !/[*?!]/.test(alias));
  return [...new Set(aliases)].map((alias) => {
    const { hostname = alias, user } = computeFor(config, alias);
    return { alias, address: `${user ? `${String(user)}@` : ''}${String(hostname).replaceAll('%h', alias)}` };
  });
}

/** The hosts that the configuration names without wildcards. Nothing in it is run. */
export const configuredHosts = (environment: Environment): ConfiguredHost[] =>
  withConfig(homeOf(environment), hostsIn);
