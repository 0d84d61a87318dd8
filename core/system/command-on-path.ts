/** Puts the `anneal` command on the user's PATH, and takes it off: one small script, in a folder that needs no root. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { refusal } from './errors.ts';
import { lstatIfPresent } from './file-names.ts';
import { readSlice, statIfPresent } from './files.ts';
import { findInstall } from './installed.ts';
import { appPath, nodeExecutable } from './paths.ts';

/** A script with this line is Anneal's, and no other file is ever changed. */
const MARK = "Written by Anneal's menu, which can also remove it.";
const REMEDY = 'Open Anneal, and put the command on the PATH again from its menu.';

export interface User {
  platform: NodeJS.Platform;
  home: string;
  /** As in the user's terminal. */
  environment: NodeJS.ProcessEnv;
}

export interface Outcome {
  message: string;
  detail: string;
  /** What the user must still add to their shell's settings, or to the PATH. */
  toCopy?: string;
}

export const thisUser = (): User => ({
  platform: process.platform,
  home: os.homedir(),
  environment: process.env,
});

/** The program, and its first arguments, that are this app's `anneal`. */
export function thisCommand(): string[] {
  const install = findInstall();
  return install ? [install.command] : [nodeExecutable(), appPath('bin', 'anneal.js')];
}

const localAppData = ({ environment, home }: User): string =>
  environment.LOCALAPPDATA ?? path.join(home, 'AppData', 'Local');

/** The best first. Windows has its folder on every user's PATH, so the registry is left alone. */
function candidates(user: User): string[] {
  if (user.platform === 'win32')
    return [path.join(localAppData(user), 'Microsoft', 'WindowsApps', 'anneal.cmd')];
  return ['.local/bin', 'bin'].map((folder) => path.join(user.home, folder, 'anneal'));
}

function pathFolders({ platform, environment }: User): string[] {
  const folders = (environment.PATH ?? '').split(platform === 'win32' ? ';' : ':');
  return folders.filter((folder) => path.isAbsolute(folder));
}

/** The folder's place on the PATH, however it is spelt there, or -1. */
function rankOf(folder: string, user: User): number {
  const spelling = (each: string) => {
    const real = fs.existsSync(each) ? fs.realpathSync(each) : path.resolve(each);
    return user.platform === 'win32' ? real.toLowerCase() : real;
  };
  return pathFolders(user).map(spelling).indexOf(spelling(folder));
}

const isOwn = (file: string): boolean =>
  lstatIfPresent(file)?.isFile() === true && readSlice(file, 0, 200).includes(MARK);

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

function shellScript(command: string[]): string {
  const needed = quoted(command.at(-1) as string);
  return `#!/bin/sh
# ${MARK}
if [ ! -e ${needed} ]; then
  printf 'error: Anneal is no longer at %s.\\n%s\\n' ${needed} '${REMEDY}' >&2
  exit 1
fi
exec ${command.map(quoted).join(' ')} "$@"
`;
}

/** cmd reads a script in the console's code page, so a user's name, which may be in any alphabet, is left to a variable. */
function batchScript(command: string[], user: User): string {
  const folders = { LOCALAPPDATA: localAppData(user), USERPROFILE: user.home };
  const words = command.map((file) => {
    const [name, folder] = Object.entries(folders).find(([, each]) => file.startsWith(each + path.sep)) ?? [];
    const rest = file.slice(folder?.length).replaceAll('%', '%%');
    if (/[^ -~]/.test(rest)) {
      const hint = `Add ${path.dirname(command.at(-1) as string)} to your PATH instead.`;
      throw refusal('unreadable-path', `A Windows script cannot hold all the letters of ${file}.`, hint);
    }
    return `"${name ? `%${name}%` : ''}${rest}"`;
  });
  const ifGone = `if not exist ${words.at(-1)} (>&2 echo error: Anneal has moved or is gone. ${REMEDY}& exit /b 1)`;
  return ['@echo off', `rem ${MARK}`, ifGone, `${words.join(' ')} %*`, ''].join('\r\n');
}

/** macOS runs an app that has not been moved since its download from a folder that lasts only as long as the app. */
function checkLasting(program: string, { platform }: User): void {
  if (platform === 'darwin' && /\/AppTranslocation\/|^\/Volumes\/Anneal[^/]*\/Anneal\.app\//.test(program))
    throw refusal(
      'not-installed',
      'Anneal is running from its disk image, or from a temporary folder of macOS.',
      'Drag it to Applications in the Finder, open it from there, and try again.',
    );
}

function howToAdd(folder: string, user: User): Omit<Outcome, 'message'> {
  if (user.platform === 'win32')
    return {
      detail: `Search the Start menu for “Edit environment variables for your account”, add ${folder} to Path, and open a new terminal.`,
      toCopy: folder,
    };
  const place = `"$HOME/${path.relative(user.home, folder)}`;
  const exported = `export PATH=${place}:$PATH"`;
  const shells: Record<string, [file: string, line: string]> = {
    bash: [user.platform === 'darwin' ? '.bash_profile' : '.bashrc', exported],
    zsh: ['.zshrc', exported],
    fish: ['.config/fish/config.fish', `fish_add_path ${place}"`],
    tcsh: ['.tcshrc', `setenv PATH ${place}:$PATH"`],
  };
  const [file, line] = shells[path.basename(user.environment.SHELL ?? '')] ?? ['.profile', exported];
  return { detail: `Add this line to ~/${file}, and open a new terminal:\n\n${line}`, toCopy: line };
}

/** Another `anneal` that the shell finds first. */
function findEarlier(rank: number, user: User): string | undefined {
  const names = user.platform === 'win32' ? ['anneal.exe', 'anneal.bat', 'anneal.cmd'] : ['anneal'];
  return pathFolders(user)
    .slice(0, rank)
    .flatMap((folder) => names.map((name) => path.join(folder, name)))
    .find((file) => fs.existsSync(file) && statIfPresent(file)?.isFile());
}

export function addCommand(command = thisCommand(), user = thisUser()): Outcome {
  checkLasting(command[0], user);
  const script = user.platform === 'win32' ? batchScript(command, user) : shellScript(command);
  const files = candidates(user);
  const file = files.find(isOwn) ?? files.find((each) => rankOf(path.dirname(each), user) >= 0) ?? files[0];
  const folder = path.dirname(file);
  if (isOwn(file)) fs.rmSync(file);
  else if (lstatIfPresent(file))
    throw refusal(
      'command-exists',
      `${file} is there already, and this menu did not write it.`,
      'It was left as it is. Remove or rename it, and try again.',
    );
  fs.mkdirSync(folder, { recursive: true });
  fs.writeFileSync(file, script, { flag: 'wx', mode: 0o755 });

  const rank = rankOf(folder, user);
  if (rank < 0)
    return { message: `The command is in ${folder}, which is not on your PATH.`, ...howToAdd(folder, user) };
  const earlier = findEarlier(rank, user);
  if (earlier)
    return {
      message: `The command is in ${folder}, but another comes first.`,
      detail: `A terminal runs ${earlier}. Remove that, or put ${folder} earlier on your PATH.`,
    };
  return { message: 'The anneal command is on your PATH.', detail: `It is ${file}. Try: anneal --help` };
}

export function removeCommand(user = thisUser()): Outcome {
  const own = candidates(user).filter(isOwn);
  for (const file of own) fs.rmSync(file);
  if (own.length > 0)
    return { message: 'The anneal command is removed.', detail: `It was ${own.join(' and ')}.` };
  const other = findEarlier(Infinity, user);
  return {
    message: 'This menu has put no command on your PATH.',
    detail: other ? `It did not write ${other}, and leaves that as it is.` : 'Nothing was changed.',
  };
}
