/** Lists, hashes and removes the files in a job's folder on a server, whatever bytes their names are. No link is followed. */
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { linkContent } from '../../jobs/store/written.ts';
import { bashWords } from '../../servers/transport/shell.ts';
import { failure } from '../../system/errors.ts';
import { bytesOfName, nameFromBytes } from '../../system/file-names.ts';
import type { Placement } from '../spec/launch-spec.ts';
import type { RemoteShell } from './remote-shell.ts';

export type ServerFolder = Pick<Placement, 'work' | 'folder'>;

export interface ServerFile {
  /** Its path from the folder. */
  name: string;
  /** A socket is a `pipe` too: neither has any content. A folder that cannot be read is `other`. */
  type: 'file' | 'link' | 'pipe' | 'other';
  size: number;
  /** Of a link. */
  target: string;
}

/** For a script that reads names. */
export const nameList = (names: string[]): Buffer =>
  Buffer.concat(names.map((name) => bytesOfName(`${name}\0`)));

/** For a name that was read with a character for each byte. */
export const fromLatin1 = (text: string): string => nameFromBytes(Buffer.from(text, 'latin1'));

/** Returns what the script printed, with a character for each byte. */
export async function runRaw(
  shell: RemoteShell,
  doing: string,
  script: string,
  options: Parameters<RemoteShell['run']>[2],
) {
  const output = new PassThrough();
  const [bytes] = await Promise.all([
    buffer(output).catch(() => Buffer.alloc(0)),
    shell.run(doing, script, { ...options, output }),
  ]);
  return bytes.toString('latin1');
}

const LIST = `[[ -d $work ]] || { printf 'unmounted\\0'; exit; }
[[ -d $folder ]] || { printf 'absent\\0'; exit; }
cd -- "$folder" || exit
if [[ $(ls -A) ]]; then printf 'there\\0'; else printf 'absent\\0'; fi
find "\${roots[@]}" \\( ! -type d -o ! -readable -o ! -executable \\) -prune -printf '%y\\0%s\\0%p\\0%l\\0' 2>/dev/null
true`;

/** By the letters of `find`. */
const TYPES: Partial<Record<string, ServerFile['type']>> = { f: 'file', l: 'link', p: 'pipe', s: 'pipe' };

/** A name from a server may lead nowhere but into the folder that was asked for. */
export const staysInside = (name: string): boolean =>
  !name.split(process.platform === 'win32' ? /[\\/]/ : '/').some((part) => ['', '.', '..'].includes(part));

/** All that is under `roots`, or under the folder itself. Null if the folder is gone, or has been emptied. */
export async function listOnServer(
  shell: RemoteShell,
  { work, folder }: ServerFolder,
  roots?: string[],
): Promise<ServerFile[] | null> {
  const script = `roots=(${bashWords(roots ?? ['.'])})\n${LIST}`;
  const output = await runRaw(shell, 'list its files', script, { variables: { work, folder } });
  const [state, ...fields] = output.split('\0');
  if (state === 'unmounted')
    throw failure(
      'no-work-folder',
      `${shell.server.name} has no ${work}.`,
      'Check that its disk is mounted.',
    );
  if (state === 'absent') return null;
  const files: ServerFile[] = [];
  for (let at = 0; at + 4 < fields.length; at += 4) {
    const [letter, size, found, target] = fields.slice(at, at + 4).map(fromLatin1);
    const name = found.replace(/^\.\//, '');
    const type = TYPES[letter] ?? 'other';
    if (staysInside(name) && (!roots || roots.includes(name.split('/')[0])))
      files.push({ name, type, size: Number(size), target });
  }
  return files;
}

/** By name, as the list of written files has them. What cannot be read is left out. */
export async function contentsOnServer(shell: RemoteShell, folder: string, files: ServerFile[]) {
  const links = files.filter(({ type }) => type === 'link');
  const contents = new Map(links.map(({ name, target }) => [name, linkContent(target)]));
  const names = files.flatMap(({ name, type }) => (type === 'file' ? name : []));
  if (names.length === 0) return contents;
  const script = 'cd -- "$folder" && xargs -0 sha256sum -- 2>/dev/null; true';
  const output = await runRaw(shell, 'hash its files', script, {
    variables: { folder },
    input: nameList(names),
  });
  const unescape = (name: string) => name.replace(/\\(.)/g, (_, c: string) => ({ n: '\n', r: '\r' })[c] ?? c);
  for (const [, escaped, hash, name] of output.matchAll(/^(\\?)([0-9a-f]{64}) [ *]([^\n]*)/gm))
    contents.set(fromLatin1(escaped ? unescape(name) : name), hash);
  return contents;
}

/** `read` drops a name that a lost connection has cut short, which might be another file's. */
const REMOVE = `[[ -d $folder ]] || exit 0
cd -- "$folder" || exit
while IFS= read -r -d '' name; do printf '%s\\0' "$name"; done | xargs -0 rm -f -- || exit
find . -mindepth 1 -type d -empty -delete 2>/dev/null
cd / && rmdir -- "$folder" 2>/dev/null
true`;

/** The folders that are empty afterwards go too. */
export async function removeOnServer(shell: RemoteShell, folder: string, files: ServerFile[]): Promise<void> {
  const input = nameList(files.map(({ name }) => name));
  await shell.run('delete its files', REMOVE, { variables: { folder }, input });
}
