/** Downloads a job's files. Each is checked against its hash on the server before it takes its place here. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { hasJob } from '../../jobs/store/folder.ts';
import { bashWords } from '../../servers/transport/shell.ts';
import { removeStaging, remove, stagingPath } from '../../system/files.ts';
import { OUTPUT_FOLDER, type Artifacts } from '../spec/artifacts.ts';
import { nulList, type RemoteShell } from './remote-shell.ts';
import { hashFile } from './upload.ts';

export interface Fetched {
  files: number;
  bytes: number;
  /** What was being written just then, or is damaged on the server. */
  unverified: string[];
}

/** A name from a server may lead nowhere but into the folders that were asked for. */
const isUnder = (name: string, roots: string[]) =>
  roots.includes(name.split('/')[0]) &&
  !name.split(process.platform === 'win32' ? /[\\/]/ : '/').includes('..');

async function list(shell: RemoteShell, folder: string, roots: string[]): Promise<string[]> {
  const script = `cd -- "$folder" && find ${bashWords(roots)} -type f -print0 2>/dev/null; true`;
  const output = await shell.run('list its results', script, { variables: { folder } });
  return output.split('\0').filter((name) => isUnder(name, roots));
}

async function hashesOf(shell: RemoteShell, folder: string, names: string[]): Promise<Map<string, string>> {
  if (names.length === 0) return new Map();
  const script = 'cd -- "$folder" && xargs -0 sha256sum -- 2>/dev/null; true';
  const output = await shell.run('hash its results', script, {
    variables: { folder },
    input: nulList(names),
  });
  const unescape = (name: string) => name.replace(/\\(.)/g, (_, c: string) => ({ n: '\n', r: '\r' })[c] ?? c);
  const lines = [...output.matchAll(/^(\\?)([0-9a-f]{64}) [ *]([^\n]*)/gm)];
  return new Map(lines.map(([, escaped, hash, name]) => [escaped ? unescape(name) : name, hash]));
}

/** Returns the sizes of the files that arrived in `staging` with the hash that was expected. */
async function download(shell: RemoteShell, folder: string, wanted: Map<string, string>, staging: string) {
  const arrived = new Map<string, number>();
  if (wanted.size === 0) return arrived;
  const extract = tar.extract();
  async function unpack(): Promise<void> {
    for await (const entry of extract) {
      const { name, type, size = 0, mode = 0o644 } = entry.header;
      if (type !== 'file' || !wanted.has(name)) {
        entry.resume();
        continue;
      }
      const file = path.join(staging, name);
      const hash = createHash('sha256');
      fs.mkdirSync(path.dirname(file), { recursive: true });
      await pipeline(
        async function* () {
          for await (const chunk of entry as AsyncIterable<Buffer>) yield (hash.update(chunk), chunk);
        },
        fs.createWriteStream(file, { mode: (mode & 0o777) | 0o600, flush: true }),
      );
      if (hash.digest('hex') === wanted.get(name)) arrived.set(name, size);
    }
  }
  const output = new Writable({
    write: (chunk: Buffer, _, done) => (extract.write(chunk) ? done() : void extract.once('drain', done)),
    final: (done) => done(void extract.end(undefined)),
  });
  const unpacked = unpack();
  unpacked.catch((error: Error) => output.destroy(error));
  // A file that has gone meanwhile is simply not among those that arrive.
  const script = 'cd -- "$folder" && tar -cf - --hard-dereference --null --no-unquote -T -';
  try {
    await shell.tryRun(script, { variables: { folder }, input: nulList([...wanted.keys()]), output });
    await unpacked;
  } finally {
    extract.destroy();
  }
  return arrived;
}

/** While the job runs, its snapshots; at its end, its results too; and for a pull, all. */
export type FetchScope = 'snapshots' | 'results' | 'all';
type FetchRequest = { local: string; remote: string; artifacts?: Artifacts; what: FetchScope };

/** Only one may be under way for a job. */
export async function fetchFiles(shell: RemoteShell, { local, remote, artifacts, what }: FetchRequest) {
  removeStaging(local);
  const { snapshots, results = [] } = artifacts ?? {};
  const loose = what === 'snapshots' ? [] : what === 'all' ? [...results, OUTPUT_FOLDER] : results;
  const roots = loose.concat(snapshots?.folder ?? []);
  const fetched: Fetched = { files: 0, bytes: 0, unverified: [] };
  if (roots.length === 0) return fetched;

  // What takes its place in one step: a file, or a snapshot with all its files.
  const units = new Map<string, string[]>();
  for (const name of await list(shell, remote, roots)) {
    const [root, inner] = name.split('/');
    const isSnapshot = root === snapshots?.folder;
    const unit = isSnapshot ? `${root}/${inner}` : name;
    if (isSnapshot && (!snapshots.pattern.test(inner) || fs.existsSync(path.join(local, unit)))) continue;
    units.set(unit, [...(units.get(unit) ?? []), name]);
  }
  const wanted = await hashesOf(shell, remote, [...units.values()].flat());
  for (const [name, hash] of wanted) {
    const file = path.join(local, name);
    if (units.has(name) && fs.existsSync(file) && (await hashFile(file)) === hash) {
      units.delete(name);
      wanted.delete(name);
    }
  }

  const staging = stagingPath(path.join(local, 'fetched'));
  try {
    const arrived = await download(shell, remote, wanted, staging);
    for (const [unit, names] of hasJob(local) ? units : []) {
      const isWhole = names[0] === unit || snapshots?.isWhole(path.join(staging, unit));
      if (!isWhole || !names.every((name) => arrived.has(name))) {
        fetched.unverified.push(unit);
        continue;
      }
      fs.mkdirSync(path.dirname(path.join(local, unit)), { recursive: true });
      fs.renameSync(path.join(staging, unit), path.join(local, unit));
      fetched.files += names.length;
      fetched.bytes += names.reduce((sum, name) => sum + (arrived.get(name) ?? 0), 0);
    }
  } finally {
    remove(staging);
  }
  if (hasJob(local)) snapshots?.afterDownload(local);
  return fetched;
}
