/** Reads and edits the servers file, which people also write by hand. Keys that Anneal does not know are kept. */
import path from 'node:path';
import { z } from 'zod';
import { decodeFile, detectEncoding } from '../../formats/encoding.ts';
import { writeRecord } from '../../formats/json-file.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { withLock } from '../../system/lock.ts';
import { userPath, workspacePath } from '../../system/paths.ts';
import { findServer, sameName } from './names.ts';
import { KEYS, serverSchema, thresholdSchema, type Server, type Threshold } from './server.ts';

/** An object as it is written, before defaults and checks. */
export type ServerEntry = Record<string, unknown>;

export interface ServersFile {
  file: string;
  threshold: Threshold;
  /** Their paths on this machine are absolute. */
  servers: Server[];
  /** The same servers, as they are written. */
  written: ServerEntry[];
  notes: string[];
}

const FORMAT = { version: 1, schema: z.record(z.string(), z.unknown()) };
const EXAMPLE = '{"servers": [{"name": "gpu1"}]}';

const fileSchema = z.object({
  version: z.int({ error: 'must be a whole number' }).optional(),
  threshold: thresholdSchema.prefault({}),
  servers: z.array(serverSchema, { error: `must be a list, as in ${EXAMPLE}` }),
});

const ownFile = () => workspacePath('servers.json');
const bad = (message: string, hint: string) => refusal('bad-servers-file', message, hint);

function parseDocument(file: string): ServerEntry {
  const text = [...decodeFile(file, detectEncoding(file, 'windows-1252').encoding)].join('');
  if (!text.trim()) throw bad(`${file} is empty.`, `It should look like ${EXAMPLE}.`);
  let document: unknown;
  try {
    // A null says the same as leaving the key out.
    document = JSON.parse(text, (_, value: unknown) => value ?? undefined);
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = /at position (\d+)/.exec(message)?.[1];
    const where = position
      ? `at line ${text.slice(0, Number(position)).split('\n').length}`
      : `(${message.replace(/\s+/g, ' ').replace(/ is not valid JSON$/, '')})`;
    throw bad(
      `${file} is not valid JSON ${where}.`,
      'JSON takes straight double quotes, no comments, and no comma after the last item.',
    );
  }
  const parsed = FORMAT.schema.safeParse(document);
  if (!parsed.success) throw bad(`${file} is not a servers file.`, `It should look like ${EXAMPLE}.`);
  const { version } = parsed.data;
  if (typeof version === 'number' && version > FORMAT.version) {
    throw refusal(
      'newer-format',
      `${file} was written by a newer Anneal (format ${version}; this one reads up to ${FORMAT.version}).`,
      'Update Anneal to open it.',
    );
  }
  return parsed.data;
}

function describeIssue(document: ServerEntry, { path: keys, message, input }: z.core.$ZodIssue): string {
  const found = input === undefined || typeof input === 'object' ? '' : `, but is ${JSON.stringify(input)}`;
  if (keys[0] !== 'servers' || keys.length === 1) return `"${keys.join('.')}" ${message}${found}`;
  const place = Number(keys[1]);
  const { name } = Object((document.servers as unknown[])[place]) as ServerEntry;
  const server = `server ${typeof name === 'string' && name ? JSON.stringify(name) : place + 1}`;
  return `${keys.length > 2 ? `"${keys.slice(2).join('.')}" of ` : ''}${server} ${message}${found}`;
}

function unknownKeys(where: string, written: unknown, known: string[]): string[] {
  return Object.keys(written ?? {})
    .filter((key) => !known.includes(key))
    .map((key) => `"${key}" in ${where} means nothing to Anneal. The keys there are: ${known.join(', ')}.`);
}

function validate(file: string, document: ServerEntry): ServersFile {
  const parsed = fileSchema.safeParse(document, { reportInput: true });
  if (!parsed.success)
    throw bad(`In ${file}, ${describeIssue(document, parsed.error.issues[0])}.`, 'Correct it there.');
  const { threshold, servers } = parsed.data;
  const twice = servers.find(({ name }, at) => servers.findIndex((each) => sameName(each.name, name)) < at);
  if (twice) throw bad(`In ${file}, two servers are named "${twice.name}".`, 'Rename one of them.');

  const locate = (given?: string) =>
    given && (given.startsWith('~') ? userPath(given) : path.resolve(path.dirname(file), given));
  const written = document.servers as ServerEntry[];
  return {
    file,
    threshold,
    servers: servers.map((server) => ({
      ...server,
      identity_file: locate(server.identity_file),
      known_hosts: locate(server.known_hosts),
    })),
    written,
    notes: [
      ...unknownKeys(file, document, Object.keys(fileSchema.shape)),
      ...unknownKeys('"threshold"', document.threshold, KEYS.threshold),
      ...servers.flatMap(({ name }, at) => [
        ...unknownKeys(`server "${name}"`, written[at], KEYS.server),
        ...unknownKeys(`"slurm" of server "${name}"`, written[at].slurm, KEYS.slurm),
      ]),
    ],
  };
}

const ownDocument = (): ServerEntry =>
  statIfPresent(ownFile()) ? parseDocument(ownFile()) : { servers: [] };

/** The file that the user named, or else the workspace's, which need not exist. */
export function readServersFile(given?: string): ServersFile {
  if (given === undefined) return validate(ownFile(), ownDocument());
  const file = userPath(given);
  if (!statIfPresent(file)?.isFile())
    throw refusal('no-such-path', `There is no servers file at ${file}.`, 'Check the path.');
  return validate(file, parseDocument(file));
}

/** What is wrong with each key, for a form. Keys under `slurm` go by their own names. */
function problemsOf(schema: z.ZodType, written: ServerEntry): Record<string, string> {
  const issues = schema.safeParse(written).error?.issues ?? [];
  return Object.fromEntries(
    issues.map(({ path: keys, message }) => [
      String(keys.findLast((key) => typeof key === 'string')),
      `It ${message}.`,
    ]),
  );
}

export const thresholdProblems = (written: ServerEntry) => problemsOf(thresholdSchema, written);

/** `replaces` is the present name of a server that is being edited. */
export function serverProblems(written: ServerEntry, replaces?: string): Record<string, string> {
  const taken = readServersFile().servers.some(
    ({ name }) => name !== replaces && sameName(name, String(written.name).trim()),
  );
  return { ...problemsOf(serverSchema, written), ...(taken && { name: 'Another server has this name.' }) };
}

/** A file that cannot be read is never overwritten, and one that could not be read again is never written. */
function edit(change: (current: ServersFile, document: ServerEntry) => ServerEntry): Promise<void> {
  return withLock(workspacePath('.servers.lock'), () => {
    const document = ownDocument();
    const changed = { ...document, ...change(validate(ownFile(), document), document) };
    validate(ownFile(), changed);
    writeRecord(ownFile(), FORMAT, { ...changed, version: FORMAT.version });
  });
}

const indexOfServer = ({ servers }: ServersFile, name: string) => servers.indexOf(findServer(servers, name));

export function saveServer(server: ServerEntry, replaces?: string): Promise<void> {
  return edit((current) => ({
    servers:
      replaces === undefined
        ? [...current.written, server]
        : current.written.with(indexOfServer(current, replaces), server),
  }));
}

export function removeServer(name: string): Promise<void> {
  return edit((current) => ({ servers: current.written.toSpliced(indexOfServer(current, name), 1) }));
}

export function saveThreshold(threshold: ServerEntry): Promise<void> {
  return edit((_, document) => ({ threshold: { ...(document.threshold as ServerEntry), ...threshold } }));
}
