/** Lists the user's code for upload, for a command that runs on a server. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatBytes, formatInteger } from '../../system/units.ts';
import type { Upload } from '../spec/artifacts.ts';
import { adaptedCode } from './windows-code.ts';

const MAX_FILES = 20_000;
const MAX_BYTES = 1e9;
const NEVER_SENT = ['.git', '.hg', '__pycache__', '.venv', 'node_modules', '.ipynb_checkpoints', '.DS_Store'];

/** What git tracks or would track. Null outside a repository, and in a folder that it ignores whole. */
function knownToGit(folder: string): string[] | null {
  const args = ['-c', 'core.fsmonitor=false', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const { status, stdout } = spawnSync('git', args, {
    cwd: folder,
    encoding: 'utf8',
    maxBuffer: 1 << 26,
    windowsHide: true,
  });
  return status === 0 && stdout ? [...new Set(stdout.split('\0').filter(Boolean))] : null;
}

function* walk(folder: string, prefix: string): Generator<{ name: string; stats: fs.Stats }> {
  for (const listed of knownToGit(folder) ?? filesExceptCaches(folder)) {
    const name = listed.replace(/\/$/, '');
    const stats = fs.lstatSync(path.join(folder, name), { throwIfNoEntry: false });
    // To git, a submodule is one entry.
    if (stats?.isDirectory()) yield* walk(path.join(folder, name), `${prefix}${name}/`);
    else if (stats?.isFile() || stats?.isSymbolicLink()) yield { name: prefix + name, stats };
  }
}

function* filesExceptCaches(folder: string, prefix = ''): Generator<string> {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (NEVER_SENT.includes(entry.name)) continue;
    const inner = path.join(folder, entry.name);
    if (entry.isDirectory() && !fs.existsSync(path.join(inner, '.git')))
      yield* filesExceptCaches(inner, `${prefix}${entry.name}/`);
    else yield prefix + entry.name;
  }
}

function uploadOf(file: string, stats: fs.Stats, to: string): Upload {
  if (!stats.isFile()) return { to, link: fs.readlinkSync(file).split(path.sep).join('/') };
  const { mode, text } = adaptedCode(file);
  return { to, ...(mode && { mode }), ...(text === undefined ? { file } : { text }) };
}

/** Links stay links, so that one to a dataset does not take the dataset along. */
export function codeUploads(folder: string, to: string): Upload[] {
  const noCode = (message: string) =>
    refusal('no-such-path', message, 'Give {setting:sync} the folder that holds your code.');
  if (!statIfPresent(folder)?.isDirectory()) throw noCode(`${folder} is not a folder.`);
  const files: Upload[] = [];
  let bytes = 0;
  for (const { name, stats } of walk(folder, '')) {
    files.push(uploadOf(path.join(folder, name), stats, `${to}/${name}`));
    if ((bytes += stats.size) <= MAX_BYTES && files.length <= MAX_FILES) continue;
    throw refusal(
      'code-too-large',
      `${folder} holds more than the ${formatInteger(MAX_FILES)} files or ${formatBytes(MAX_BYTES)} that are copied as code.`,
      'Put its data and outputs into .gitignore, or copy it yourself and name it with {setting:dir}.',
    );
  }
  if (files.length === 0) throw noCode(`${folder} is empty.`);
  return files;
}
