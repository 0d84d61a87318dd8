/** Sorts the files in a job's or a sweep's folder on a server by whether deleting it may remove them. */
import path from 'node:path';
import { hasJob } from '../../jobs/store/folder.ts';
import { ATTEMPT_FILES, JOB_LOCKS, ownJobFiles } from '../../jobs/store/own-files.ts';
import { WRITTEN_FILE } from '../../jobs/store/written.ts';
import { lstatIfPresent } from '../../system/file-names.ts';
import { sha256 } from '../../system/files.ts';
import { isOwnFile } from '../../system/own-files.ts';
import { OUTPUT_FOLDER, type Artifacts } from '../spec/artifacts.ts';
import { localContent, LocalFiles } from './local-files.ts';
import type { RemoteShell } from './remote-shell.ts';
import { contentsOnServer, listOnServer, type ServerFile, type ServerFolder } from './server-files.ts';
import { adaptedCode } from './windows-code.ts';

/** The files in which the scripts of resources/server keep an attempt's state. */
export const SCRIPT_FILES =
  `began claimed cluster command.sh ended ended.copy fault missed note owner runner slurm slurm.txt
  spare started submitting unclaimed`.split(/\s+/);
const ATTEMPT_FILES_THERE = [...ATTEMPT_FILES, ...SCRIPT_FILES];

export interface Counterparts {
  /** The job's or the sweep's folder on this machine, and on the server. */
  local: string;
  remote: ServerFolder;
  /** The folder of code that was copied there. */
  sync: string | null;
}

/**
 * `own` has Anneal's names. A command's output is `pulled` if this machine has had the same, from a pull or as the
 * code that was sent. The user has put the `others` there.
 */
export type Leftovers = Record<'own' | 'pulled' | 'unpulled' | 'others', ServerFile[]>;

const sentText = (code: string) => (lstatIfPresent(code)?.isFile() ? adaptedCode(code).text : undefined);

function sentSize(code: string): number | undefined {
  const text = sentText(code);
  return text === undefined ? lstatIfPresent(code)?.size : Buffer.byteLength(text);
}

async function sentContent(code: string): Promise<string | null> {
  const text = sentText(code);
  return text === undefined ? localContent(code) : sha256([text]);
}

/** `kinds` are the kinds of job that the folder may hold. */
export async function sortLeftovers(
  shell: RemoteShell,
  { local, remote, sync }: Counterparts,
  kinds: Artifacts[],
): Promise<Leftovers> {
  const outputs = kinds.flatMap(({ results, files = [] }) => [...results, ...files]);
  const own = ownJobFiles([...outputs, ...JOB_LOCKS, WRITTEN_FILE], ATTEMPT_FILES_THERE);
  const sorted: Leftovers = { own: [], pulled: [], unpulled: [], others: [] };
  // A job's folder lies two levels below its sweep's.
  const depth = hasJob(local) ? 0 : 2;
  const jobs = new Map<string, LocalFiles>();
  const known: { file: ServerFile; here?: LocalFiles; name: string; code: string | null }[] = [];

  for (const file of (await listOnServer(shell, remote)) ?? []) {
    const parts = file.name.split('/');
    const [job, inner] = [path.join(local, ...parts.slice(0, depth)), parts.slice(depth)];
    const inJob = inner.length > 0 && hasJob(job);
    const isOwn = inJob ? isOwnFile(job, inner, own) : parts.at(-1) === WRITTEN_FILE;
    // Outside its jobs, a sweep's folders hold its code and what its trunks' commands wrote.
    const isOutput = inJob ? inner[0] === OUTPUT_FOLDER : parts.length > 1;
    if (file.type === 'file' && isOwn) sorted.own.push(file);
    else if (!isOutput) sorted.others.push(file);
    else if (file.type === 'pipe') sorted.pulled.push(file);
    else {
      if (inJob && !jobs.has(job)) jobs.set(job, new LocalFiles(job));
      const [here, name] = [jobs.get(job), inner.join('/')];
      const sent = sync && path.join(sync, ...parts.slice(1));
      const code = sent && sentSize(sent) === file.size ? sent : null;
      // Only what may be here is worth hashing there.
      const mayBeHere = code || (here && (here.downloaded(name) || lstatIfPresent(path.join(job, name))));
      if (mayBeHere) known.push({ file, here, name, code });
      else sorted.unpulled.push(file);
    }
  }

  const contents = await contentsOnServer(
    shell,
    remote.folder,
    known.map(({ file }) => file),
  );
  for (const { file, here, name, code } of known) {
    const content = contents.get(file.name);
    const isHere =
      content !== undefined &&
      (here?.downloaded(name) === content ||
        (await here?.compare(name, content)) === 'same' ||
        (code !== null && (await sentContent(code)) === content));
    sorted[isHere ? 'pulled' : 'unpulled'].push(file);
  }
  // What an older Anneal pulled is known only from this comparison.
  for (const here of jobs.values()) here.save();
  return sorted;
}
