/** Copies files to a server, in one tar stream. Each appears under its name whole, or not at all. */
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { failure } from '../../system/errors.ts';
import { nulList, type Line } from './remote-shell.ts';

export type Parcel = { to: string } & (
  | { text: string }
  | { link: string }
  /** With `sha256`, the copy is given up if the file no longer has that hash. */
  | { file: string; sha256?: string }
);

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

/** The files in a folder, at any depth, by their paths from it. Hidden ones are left out. */
export function filesIn(folder: string, prefix = ''): string[] {
  if (!fs.existsSync(folder)) return [];
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    if (entry.name.startsWith('.')) return [];
    const name = prefix + entry.name;
    return entry.isDirectory() ? filesIn(path.join(folder, entry.name), `${name}/`) : name;
  });
}

export const folderParcels = (folder: string, to: string): Parcel[] =>
  filesIn(folder).map((name) => ({ to: `${to}/${name}`, file: path.join(folder, name) }));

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
export async function notThere(line: Line, root: string, parcels: Parcel[]): Promise<Parcel[]> {
  const distinct = [...new Map(parcels.map((parcel) => [parcel.to, parcel])).values()];
  const input = nulList(distinct.map(({ to }) => to));
  const marks = await line.run('look for its files', MISSING, { variables: { root }, input });
  return distinct.filter((_, index) => marks[index] !== '1');
}

async function packFile(
  pack: tar.Pack,
  parcel: Extract<Parcel, { file: string }>,
  sent: (bytes: number) => void,
) {
  const { size, mode } = await fs.promises.stat(parcel.file);
  const changed = () =>
    failure('file-changed', `${parcel.file} changed while it was being copied.`, 'Launch the job again.');
  async function* content() {
    const hash = createHash('sha256');
    let left = size;
    for await (const chunk of fs.createReadStream(parcel.file) as AsyncIterable<Buffer>) {
      if ((left -= chunk.length) < 0) throw changed();
      if (parcel.sha256) hash.update(chunk);
      yield chunk;
      sent(chunk.length);
    }
    if (left > 0 || (parcel.sha256 && parcel.sha256 !== hash.digest('hex'))) throw changed();
  }
  // Its permissions go with it, so that text which only its owner may read stays so on a shared server.
  const entry = pack.entry({ name: parcel.to, size, mode: (mode & 0o777) | 0o600 }).on('error', () => {});
  const sink = new Writable({
    write: (chunk: Buffer, _, done) => (entry.write(chunk) ? done() : void entry.once('drain', done)),
    final: (done) => void entry.once('close', done).end(undefined),
  });
  await pipeline(content, sink);
}

/** `onProgress` is given the bytes that have gone, and their total. */
export async function upload(
  line: Line,
  root: string,
  parcels: Parcel[],
  onProgress: (sent: number, total: number) => void = () => {},
): Promise<void> {
  if (parcels.length === 0) return;
  const total = parcels.reduce((sum, each) => sum + ('file' in each ? fs.statSync(each.file).size : 0), 0);
  const pack = tar.pack();
  let sent = 0;
  async function fill(): Promise<void> {
    for (const parcel of parcels) {
      if ('file' in parcel) await packFile(pack, parcel, (bytes) => onProgress((sent += bytes), total));
      else if ('link' in parcel) pack.entry({ name: parcel.to, type: 'symlink', linkname: parcel.link });
      else pack.entry({ name: parcel.to }, parcel.text);
    }
    pack.entry({ name: '.whole' }, '');
    pack.finalize();
  }
  pack.on('error', () => {});
  // A pack that fails before it is read tells its reader only that it was destroyed.
  let cause: Error | undefined;
  fill().catch((error: Error) => pack.destroy((cause = error)));
  const variables = { root, staging: `.arriving-${randomBytes(6).toString('hex')}` };
  await line
    .run('copy its files', UNPACK, { variables, input: pack as AsyncIterable<Uint8Array> })
    .catch((error: Error) => Promise.reject(cause ?? error))
    .finally(() => pack.destroy());
}
