/**
 * Downloads a job's files. Each is checked against its hash on the server before it takes its place here, and none
 * takes the place of a file that the user has made or changed.
 */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import tar from 'tar-stream';
import { hasJob } from '../../jobs/store/folder.ts';
import { rename } from '../../system/busy-files.ts';
import { errorCode } from '../../system/errors.ts';
import { onDisk, readableName } from '../../system/file-names.ts';
import { removeStaging, remove, stagingPath } from '../../system/files.ts';
import { OUTPUT_FOLDER, type Artifacts } from '../spec/artifacts.ts';
import { nothingFetched, type Fetched } from '../spec/fetched.ts';
import { LocalFiles } from './local-files.ts';
import type { RemoteShell } from './remote-shell.ts';
import {
  contentsOnServer,
  fromLatin1,
  listOnServer,
  nameList,
  type ServerFile,
  type ServerFolder,
} from './server-files.ts';

/** Returns the sizes of the files that arrived in `staging` with the hash that was expected. */
async function download(shell: RemoteShell, folder: string, wanted: Map<string, string>, staging: string) {
  const arrived = new Map<string, number>();
  if (wanted.size === 0) return arrived;
  const extract = tar.extract({ filenameEncoding: 'latin1' } as Parameters<typeof tar.extract>[0]);
  async function unpack(): Promise<void> {
    for await (const entry of extract) {
      const { type, size = 0, mode = 0o644 } = entry.header;
      const name = fromLatin1(entry.header.name);
      if (type !== 'file' || !wanted.has(name)) {
        entry.resume();
        continue;
      }
      const file = path.join(staging, name);
      const hash = createHash('sha256');
      fs.mkdirSync(onDisk(path.dirname(file)), { recursive: true });
      await pipeline(
        async function* () {
          for await (const chunk of entry as AsyncIterable<Buffer>) yield (hash.update(chunk), chunk);
        },
        fs.createWriteStream(onDisk(file), { mode: (mode & 0o777) | 0o600, flush: true }),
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
  // A file that has gone meanwhile is simply not among those that arrive. GNU's format leaves names as they are.
  const script = 'cd -- "$folder" && tar -cf - --format=gnu --hard-dereference --null --no-unquote -T -';
  try {
    await shell.tryRun(script, { variables: { folder }, input: nameList([...wanted.keys()]), output });
    await unpacked;
  } finally {
    extract.destroy();
  }
  return arrived;
}

/** While the job runs, its snapshots; at its end, its results too; and for a pull, all. */
export type FetchScope = 'snapshots' | 'results' | 'all';
type FetchRequest = { local: string; remote: ServerFolder; artifacts?: Artifacts; what: FetchScope };

/** The files of each snapshot, by its folder, and the rest. Links belong to a command's output only. */
function sortOut(files: ServerFile[], { snapshots }: Partial<Artifacts>) {
  const grouped = new Map<string, ServerFile[]>();
  const loose: ServerFile[] = [];
  for (const file of files) {
    const [root, inner = ''] = file.name.split('/');
    const folder = `${root}/${inner}`;
    if (file.type === 'pipe' || (root !== OUTPUT_FOLDER && file.type === 'link')) continue;
    if (root !== snapshots?.folder) loose.push(file);
    else if (snapshots.pattern.test(inner)) grouped.set(folder, [...(grouped.get(folder) ?? []), file]);
  }
  return { grouped, loose };
}

const leadsOutside = ({ name, target }: ServerFile) =>
  target.startsWith('/') || !path.posix.join(name, '..', target, '/').startsWith(`${OUTPUT_FOLDER}/`);

/** False where this disk or this user cannot have one, as on Windows outside its Developer Mode. */
function makeLink(target: string, link: string): boolean {
  try {
    fs.symlinkSync(onDisk(target), link);
    return true;
  } catch (error) {
    if (['EPERM', 'ENOTSUP', 'EISDIR'].includes(errorCode(error) ?? '')) return false;
    throw error;
  }
}

/** Only one may be under way for a job. */
export async function fetchFiles(shell: RemoteShell, request: FetchRequest): Promise<Fetched> {
  const { local, remote, artifacts = { results: [] }, what } = request;
  removeStaging(local);
  const { snapshots, results } = artifacts;
  const named = what === 'snapshots' ? [] : what === 'all' ? [...results, OUTPUT_FOLDER] : results;
  const roots = named.concat(snapshots?.folder ?? []);
  const fetched = nothingFetched();
  if (roots.length === 0) return fetched;
  const listed = await listOnServer(shell, remote, roots);
  if (!listed) return { ...fetched, missing: [`${shell.server.name}:${remote.folder}`] };

  const { grouped, loose } = sortOut(listed, artifacts);
  fetched.found = grouped.size + loose.length;
  const newSnapshots = [...grouped].filter(([folder]) => !fs.existsSync(path.join(local, folder)));
  const inSnapshots = newSnapshots.flatMap(([, files]) => files);
  // A pull fills the gaps of a snapshot that is damaged here, and names what differs, like any other file.
  for (const [folder, files] of what === 'all' ? grouped : []) {
    const snapshot = path.join(local, folder);
    if (fs.existsSync(snapshot) && !snapshots?.isWhole(snapshot)) loose.push(...files);
  }
  const contents = await contentsOnServer(shell, remote.folder, [...loose, ...inSnapshots]);
  const here = new LocalFiles(local);
  const tell = (list: string[], name: string) => void list.push(readableName(name));

  /** Whether the server's file is to take its place here. A job's end brings its results in any case. */
  async function isDue({ name }: ServerFile): Promise<boolean> {
    const content = contents.get(name);
    const standing = content && (await here.compare(name, content));
    if (standing === 'absent' || standing === 'outdated') return true;
    if (!standing) tell(fetched.unverified, name);
    else if (standing !== 'same' && what === 'all') tell(fetched.kept, name);
    return what === 'results' && (standing === 'edited' || standing === 'foreign');
  }

  const staging = stagingPath(path.join(local, 'fetched'));
  async function place(file: ServerFile, arrived: Map<string, number>): Promise<void> {
    const { name, type, target } = file;
    const content = contents.get(name) as string;
    // Beside the staged files and not among them, so that none is reached through it.
    const staged = path.join(staging, type === 'link' ? '.link' : name);
    if (type === 'link' && !makeLink(target, staged)) return tell(fetched.unlinked, name);
    if (what === 'results' && (await here.compare(name, content)) === 'edited')
      rename(path.join(local, name), path.join(local, `${name}.edited-${Date.now()}`));
    here.place(name, content, staged);
    if (type === 'link' && leadsOutside(file)) tell(fetched.outside, name);
    count([file], arrived);
  }
  const count = (files: ServerFile[], arrived: Map<string, number>) => {
    fetched.files += files.length;
    for (const { name } of files) fetched.bytes += arrived.get(name) ?? 0;
  };

  const due: ServerFile[] = [];
  for (const file of loose) if (await isDue(file)) due.push(file);
  const plain = [...due, ...inSnapshots].filter(({ name, type }) => type === 'file' && contents.has(name));
  const wanted = new Map(plain.map(({ name }) => [name, contents.get(name) as string]));
  try {
    const arrived = await download(shell, remote.folder, wanted, staging);
    if (!hasJob(local)) return fetched;
    fs.mkdirSync(staging, { recursive: true });
    for (const [folder, files] of newSnapshots) {
      if (!files.every(({ name }) => arrived.has(name)) || !snapshots?.isWhole(path.join(staging, folder))) {
        tell(fetched.unverified, folder);
        continue;
      }
      fs.mkdirSync(path.dirname(path.join(local, folder)), { recursive: true });
      rename(path.join(staging, folder), path.join(local, folder));
      count(files, arrived);
    }
    for (const file of due) {
      if (file.type === 'file' && !arrived.has(file.name)) tell(fetched.unverified, file.name);
      // Asked again, since the user may have saved it during the download.
      else if (await isDue(file)) await place(file, arrived);
    }
  } finally {
    remove(staging);
    if (hasJob(local)) here.save();
  }
  snapshots?.afterDownload(local);
  return fetched;
}
