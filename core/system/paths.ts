/** The paths of the installed app, the user's workspace and the runtimes. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import envPaths from 'env-paths';
import { refusal } from './errors.ts';

function findAppRoot(): string {
  // A worker runs from a copy in the workspace, and is told where the app is. So is an installed app (app-copy.ts).
  if (process.env.ANNEAL_APP_ROOT) return process.env.ANNEAL_APP_ROOT;
  let folder = path.dirname(fileURLToPath(import.meta.url));
  while (!fs.existsSync(path.join(folder, 'bin', 'anneal.js'))) {
    if (folder === path.dirname(folder)) throw new Error('Anneal cannot find its own files.');
    folder = path.dirname(folder);
  }
  return folder;
}

export const appRoot = findAppRoot();

export const appPath = (...parts: string[]): string => path.join(appRoot, ...parts);

export function appVersion(): string {
  return (JSON.parse(fs.readFileSync(appPath('package.json'), 'utf8')) as { version: string }).version;
}

const dataFolder = (): string => envPaths('anneal', { suffix: '' }).data;

/** It holds the path of the workspace that the user has chosen, if they have. */
export const workspaceChoiceFile = (): string => path.join(dataFolder(), 'chosen-workspace.txt');

export function chosenWorkspace(): string {
  const file = workspaceChoiceFile();
  const chosen = fs.existsSync(file) && fs.readFileSync(file, 'utf8').replace(/\r?\n$/, '');
  return chosen || path.join(dataFolder(), 'workspace');
}

/** A process stays with the workspace that it began with. */
let opened: string | undefined;

export function workspacePath(...parts: string[]): string {
  return path.resolve(process.env.ANNEAL_HOME || (opened ??= chosenWorkspace()), ...parts);
}

export function runtimeRoot(): string {
  return path.resolve(process.env.ANNEAL_RUNTIME || path.join(dataFolder(), 'runtime'));
}

/** It holds the copies of an installed app that its processes run from. */
export const appCopies = (): string => path.join(dataFolder(), 'app');

/** Where an installed app has its Node. */
export const CARRIED_NODE = path.join('node', process.platform === 'win32' ? 'node.exe' : 'node');

/** Plain Node. Under Electron `process.execPath` is the app itself, so a checkout's launcher passes this on. */
export function nodeExecutable(): string {
  if (fs.existsSync(appPath(CARRIED_NODE))) return appPath(CARRIED_NODE);
  if (!process.versions.electron) return process.execPath;
  return process.env.ANNEAL_NODE ?? 'node';
}

/** The environment for Anneal's own child processes, whatever folder they run in. */
export function childEnvironment(extra: Record<string, string> = {}): NodeJS.ProcessEnv {
  return {
    ...process.env,
    ANNEAL_APP_ROOT: appRoot,
    ANNEAL_HOME: workspacePath(),
    ANNEAL_RUNTIME: runtimeRoot(),
    ...extra,
  };
}

export const expandHome = (file: string, home = os.homedir()): string =>
  file.replace(/^~(?=$|[\\/])/, () => home);

/** A path that a user typed, made absolute. No shell stands behind the window, so `~` is expanded here. */
export function userPath(typed: string): string {
  // An unset shell variable must not come to mean the current folder.
  if (typed === '') throw refusal('no-such-path', 'A path is empty.', 'Name a file or a folder.');
  return path.resolve(expandHome(typed));
}

/** The folder that holds all that was dropped in a browser with this file, or null if it is no upload. */
export function dropOf(file: string): string | null {
  const uploads = workspacePath('uploads') + path.sep;
  return file.startsWith(uploads) ? uploads + file.slice(uploads.length).split(path.sep)[0] : null;
}
