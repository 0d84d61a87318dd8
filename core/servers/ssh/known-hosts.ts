/** OpenSSH's known_hosts files, as sshd(8) describes them. Without this, ssh2 would accept any host key. */
import { createHash, createHmac, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { failure } from '../../system/errors.ts';
import { readTextIfPresent } from '../../system/files.ts';
import { matchesWildcard } from './config-file.ts';
import { newQuestion, type Question } from './questions.ts';
import type { Target } from './target.ts';

export interface KnownKey {
  marker: '@revoked' | '@cert-authority' | undefined;
  hosts: string;
  type: string;
  key: Buffer;
  file: string;
  line: number;
}

export type HostKeyStatus = { is: 'trusted' | 'new' } | { is: 'changed' | 'revoked'; entry: KnownKey };

export function parseKnownHosts(text: string, file: string): KnownKey[] {
  return text.split('\n').flatMap((content, at) => {
    const [, marker, hosts, type, key] =
      /^\s*(?:(@revoked|@cert-authority)\s+)?([^\s#@]\S*)\s+(\S+)\s+([\w+/=]+)/.exec(content) ?? [];
    if (!key) return [];
    const entry = { hosts, type, key: Buffer.from(key, 'base64'), file, line: at + 1 };
    return { marker: marker as KnownKey['marker'], ...entry };
  });
}

const hashOf = (name: string, salt: Buffer) =>
  `|1|${salt.toString('base64')}|${createHmac('sha1', salt).update(name).digest('base64')}`;

/** Some pattern of the comma-separated list matches, and none that `!` negates. */
function matchesList(list: string, text: string): boolean {
  const matching = list.split(',').filter((pattern) => matchesWildcard(pattern.replace(/^!/, ''), text));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}

function isEntryFor({ hosts }: KnownKey, name: string): boolean {
  if (!hosts.startsWith('|1|')) return matchesList(hosts.toLowerCase(), name);
  return hashOf(name, Buffer.from(hosts.split('|')[2], 'base64')) === hosts;
}

export function checkHostKey(entries: KnownKey[], name: string, key: Buffer): HostKeyStatus {
  const revoked = entries.find((entry) => entry.marker === '@revoked' && entry.key.equals(key));
  if (revoked) return { is: 'revoked', entry: revoked };
  const listed = (as: string) => entries.filter((entry) => !entry.marker && isEntryFor(entry, as));
  const known = listed(name);
  // As in OpenSSH, an entry without the port can vouch for a key, but not against one.
  const vouching = known.length ? known : listed(name.replace(/^\[(.*)\]:\d+$/, '$1'));
  if (vouching.some((entry) => entry.key.equals(key))) return { is: 'trusted' };
  return known.length ? { is: 'changed', entry: known[0] } : { is: 'new' };
}

function readEntries({ userKnownHosts, globalKnownHosts }: Target): KnownKey[] {
  return [...userKnownHosts, ...globalKnownHosts].flatMap((file) =>
    parseKnownHosts(readTextIfPresent(file) ?? '', file),
  );
}

export function keysKnownFor(target: Target): KnownKey[] {
  return readEntries(target).filter((entry) => isEntryFor(entry, target.hostKeyName));
}

const typeOf = (key: Buffer) => key.toString('latin1', 4, 4 + key.readUInt32BE(0));

export function fingerprint(key: Buffer): string {
  return `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
}

export function changedKey(name: string, detail: string, file: string): Error {
  return failure(
    'host-key-changed',
    `The host key of ${name} has changed${detail}. Someone may be intercepting the connection.`,
    `If its administrator confirms the new key, remove the old one{window: from ${file}.}{terminal:: ssh-keygen -R '${name}' -f '${file}'}`,
  );
}

/** Whether the key is a known one. Throws if it is revoked, or if another is known in its place. */
export function isTrusted(target: Target, key: Buffer): boolean {
  const status = checkHostKey(readEntries(target), target.hostKeyName, key);
  if (!('entry' in status)) return status.is === 'trusted';
  const { file, line } = status.entry;
  if (status.is === 'changed')
    throw changedKey(target.hostKeyName, `: ${fingerprint(key)} is not the one in ${file}:${line}`, file);
  const message = `The host key of ${target.hostKeyName} is revoked in ${file}:${line}.`;
  throw failure('host-key-revoked', message, 'Ask its administrator to install a new one.');
}

function remember({ userKnownHosts: [file], hostKeyName, hashKnownHosts }: Target, key: Buffer): void {
  if (!file) return;
  const hosts = hashKnownHosts ? hashOf(hostKeyName, randomBytes(20)) : hostKeyName;
  const unfinished = /[^\n]$/.test(readTextIfPresent(file) ?? '');
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  fs.appendFileSync(file, `${unfinished ? '\n' : ''}${hosts} ${typeOf(key)} ${key.toString('base64')}\n`);
}

/** Resolves if the key may be used, after asking about a new one and writing it down. */
export async function verifyHostKey(
  target: Target,
  key: Buffer,
  confirm: (question: Question) => Promise<unknown>,
): Promise<void> {
  if (isTrusted(target, key)) return;
  const text = `The host key of ${target.hostKeyName} is not known yet. It is ${typeOf(key)} ${fingerprint(key)}.`;
  if (target.newHostKeys === 'refuse') {
    const hint = 'Your ssh configuration has "StrictHostKeyChecking yes", so add the key to known_hosts.';
    throw failure('host-key-unknown', text, hint);
  }
  if (target.newHostKeys === 'ask') await confirm(newQuestion(`Trust ${target.alias}?`, text));
  if (!isTrusted(target, key)) remember(target, key);
}
