/** Copies files to a server, in one tar stream. Each appears under its name whole, or not at all. */
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { failure } from '../../system/errors.ts';
import type { Upload } from '../spec/artifacts.ts';
import { nulList, type RemoteShell } from './remote-shell.ts';

/** A cut connection looks like the end of the stream, so its last entry says that it is whole. */
const UNPACK = `mkdir -p -- "$root" && cd -- "$root" || exit
find . -maxdepth 1 -name '.arriving-*' -mtime +1 -exec rm -rf {} + 2>/dev/null
trap 'rm -rf "$staging"' EXIT
mkdir "$staging" && tar -xmf - --no-same-owner --no-same-permissions -C "$staging" || exit
[[ -e $staging/.whole ]] && rm "$staging/.whole" || exit
cd "$staging" && trap 'cd .. && rm -rf "$staging"' EXIT
shopt -s dotglob
cp -RPlf -- * .. 2>/dev/null || cp -RP --remove-destination -- * ..`;

const MISSING = `while IFS= read -r -d '' name; do
  if [[ -s $root/$name ]]; then printf 1; else printf 0; fi
done`;

/** The files in a folder, at any depth. Hidden ones are left out. */
export function folderUploads(folder: string, to: string): Upload[] {
  return (fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : []).flatMap((entry) => {
    const item = { to: `${to}/${entry.name}`, file: path.join(folder, entry.name) };
    return entry.name.startsWith('.') ? [] : entry.isDirectory() ? folderUploads(item.file, item.to) : item;
  });
}

const hashes = new Map<string, string>();

export async function hashFile(file: string): Promise<string> {
  const { size, mtimeMs, ctimeMs } = await fs.promises.stat(file);
  const key = JSON.stringify([file, size, mtimeMs, ctimeMs]);
  if (!hashes.has(key)) {
    const hash = createHash('sha256');
    for await (const chunk of fs.createReadStream(file)) hash.update(chunk as Buffer);
    hashes.set(key, hash.digest('hex'));
  }
  return hashes.get(key) as string;
}

/** Those that are not under `root` yet, each once. Only for files that never change under their name. */
export async function missingOnServer(shell: RemoteShell, root: string, files: Upload[]): Promise<Upload[]> {
  const distinct = [...new Map(files.map((item) => [item.to, item])).values()];
  const input = nulList(distinct.map(({ to }) => to));
  const marks = await shell.run('check for its files', MISSING, { variables: { root }, input });
  return distinct.filter((_, index) => marks[index] !== '1');
}

async function packFile(
  pack: tar.Pack,
  item: Extract<Upload, { file: string }>,
  sent: (bytes: number) => void,
) {
  const { size, mode } = await fs.promises.stat(item.file);
  const changed = () =>
    failure('file-changed', `${item.file} changed while it was being copied.`, 'Launch the job again.');
  async function* content() {
    const hash = createHash('sha256');
    let left = size;
    for await (const chunk of fs.createReadStream(item.file) as AsyncIterable<Buffer>) {
      if ((left -= chunk.length) < 0) throw changed();
      if (item.sha256) hash.update(chunk);
      yield chunk;
      sent(chunk.length);
    }
    if (left > 0 || (item.sha256 && item.sha256 !== hash.digest('hex'))) throw changed();
  }
  // Its permissions go with it, so that text which only its owner may read stays so on a shared server.
  const entry = pack
    .entry({ name: item.to, size, mode: item.mode ?? (mode & 0o777) | 0o600 })
    .on('error', () => {});
  const sink = new Writable({
    write: (chunk: Buffer, _, done) => (entry.write(chunk) ? done() : void entry.once('drain', done)),
    final: (done) => void entry.once('close', done).end(undefined),
  });
  await pipeline(content, sink);
}

/** `onProgress` is given the bytes that have gone, and their total. */
export async function upload(
  shell: RemoteShell,
  root: string,
  files: Upload[],
  onProgress: (sent: number, total: number) => void = () => {},
): Promise<void> {
  if (files.length === 0) return;
  const total = files.reduce((sum, each) => sum + ('file' in each ? fs.statSync(each.file).size : 0), 0);
  const pack = tar.pack();
  let sent = 0;
  async function fill(): Promise<void> {
    for (const item of files) {
      if ('file' in item) await packFile(pack, item, (bytes) => onProgress((sent += bytes), total));
      else if ('link' in item) pack.entry({ name: item.to, type: 'symlink', linkname: item.link });
      else pack.entry({ name: item.to, mode: item.mode }, item.text);
    }
    pack.entry({ name: '.whole' }, '');
    pack.finalize();
  }
  pack.on('error', () => {});
  // A pack that fails before it is read tells its reader only that it was destroyed.
  let cause: Error | undefined;
  fill().catch((error: Error) => pack.destroy((cause = error)));
  const variables = { root, staging: `.arriving-${randomBytes(6).toString('hex')}` };
  await shell
    .run('copy its files', UNPACK, { variables, input: pack as AsyncIterable<Uint8Array> })
    .catch((error: Error) => Promise.reject(cause ?? error))
    .finally(() => pack.destroy());
}
