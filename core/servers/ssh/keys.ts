/** The user's keys, in the agent and in files. A passphrase is asked for only once a server has accepted its key. */
import { EventEmitter, once } from 'node:events';
import ssh2, { type BaseAgent, type ParsedKey, type SigningRequestOptions } from 'ssh2';
import { failure } from '../../system/errors.ts';
import { readTextIfPresent } from '../../system/files.ts';
import { newQuestion, type PromptUser } from './questions.ts';
import type { Target } from './target.ts';

export interface Identity {
  /** The public half. For a locked key in the old PEM format, even that may take the passphrase. */
  key(): Promise<ParsedKey>;
  sign(data: Buffer, options: SigningRequestOptions): Promise<Buffer>;
}

const PASSPHRASE_TRIES = 3;
const AGENT_PATIENCE_MS = 5000;

/** By the file's content, for as long as the supervisor lives, so that one passphrase serves every server. */
const unlocked = new Map<string, ParsedKey>();
const unlockings = new EventEmitter().setMaxListeners(0);

function parse(content: string | Buffer, passphrase?: string): ParsedKey | undefined {
  const parsed = ssh2.utils.parseKey(content, passphrase) as ParsedKey | ParsedKey[] | Error;
  return parsed instanceof Error ? undefined : [parsed].flat()[0];
}

/** OpenSSH's format has the public key in the clear, after the cipher, the KDF, its options and a count. */
function embeddedPublicKey(content: string): ParsedKey | undefined {
  const [, body] = /BEGIN OPENSSH PRIVATE KEY-----([^-]+)/.exec(content) ?? [];
  try {
    const bytes = Buffer.from(body, 'base64');
    let at = 'openssh-key-v1\0'.length;
    for (let field = 0; field < 3; field++) at += 4 + bytes.readUInt32BE(at);
    return parse(bytes.subarray(at + 8, at + 8 + bytes.readUInt32BE(at + 4)));
  } catch {
    return undefined;
  }
}

function publicKeyOf(file: string, content: string): ParsedKey | undefined {
  return embeddedPublicKey(content) ?? parse(content) ?? parse(readTextIfPresent(`${file}.pub`) ?? '');
}

const isLockedPem = (content: string) => content.includes('Proc-Type: 4,ENCRYPTED');

/** False for a key that only the system's ssh can use, such as one on a FIDO token. */
export function isUsableKey(file: string): boolean {
  const content = readTextIfPresent(file) ?? '';
  return Boolean(embeddedPublicKey(content) ?? parse(content)) || isLockedPem(content);
}

async function unlock(file: string, content: string, inquire: PromptUser): Promise<ParsedKey> {
  const elsewhere = new AbortController();
  const over = new AbortController();
  once(unlockings, content, over).then(
    () => elsewhere.abort(),
    () => {},
  );
  try {
    for (let tries = 0, key = parse(content); ; tries++) {
      if ((key ??= unlocked.get(content))) return key;
      if (tries === PASSPHRASE_TRIES)
        throw failure('login-refused', `The passphrase of ${file} was wrong.`, 'Log in again.');
      const text = tries > 0 ? 'That passphrase was wrong.' : '';
      const fields = [{ label: 'Passphrase', secret: true }];
      const answers = await inquire(newQuestion(`Unlock the key ${file}`, text, fields), elsewhere.signal);
      if (answers && (key = parse(content, answers[0]))) {
        unlocked.set(content, key);
        unlockings.emit(content);
      }
    }
  } finally {
    over.abort();
  }
}

function agentKeys(agent: BaseAgent): Promise<ParsedKey[]> {
  return new Promise((resolve) => {
    // An agent that is gone or stuck is one without keys.
    setTimeout(resolve, AGENT_PATIENCE_MS, []).unref();
    agent.getIdentities((_, keys) => resolve((keys ?? []) as ParsedKey[]));
  });
}

const sameKey = (a: ParsedKey, b?: ParsedKey) => Boolean(b?.getPublicSSH().equals(a.getPublicSSH()));

/** The configured keys come first, signed by the agent if it has them, and then the agent's others. */
export async function identitiesFor(target: Target, inquire: PromptUser): Promise<Identity[]> {
  const agent = target.agent ? ssh2.createAgent(target.agent) : undefined;
  const held = agent ? await agentKeys(agent) : [];
  const inAgent = (key: ParsedKey): Identity => ({
    key: () => Promise.resolve(key),
    sign: (data, options) =>
      new Promise((resolve, reject) =>
        agent?.sign(key, data, options, (error, signature) =>
          signature ? resolve(signature) : reject(error ?? new Error('The agent did not sign.')),
        ),
      ),
  });

  const files = target.identityFiles.map((file) => {
    const content = readTextIfPresent(file) ?? '';
    return { file, content, key: publicKeyOf(file, content) };
  });
  const configured = files.flatMap(({ file, content, key }): Identity | [] => {
    const twin = held.find((each) => sameKey(each, key));
    if (twin) return inAgent(twin);
    // A public key alone only chooses among the agent's.
    if (!/PRIVATE KEY|PuTTY/.test(content) || !(key || isLockedPem(content))) return [];
    return {
      key: async () => key ?? unlock(file, content, inquire),
      sign: async (data, { hash }) => (await unlock(file, content, inquire)).sign(data, hash),
    };
  });
  const others = held.filter((each) => !files.some(({ key }) => sameKey(each, key)));
  return [...configured, ...(target.identitiesOnly ? [] : others.map(inAgent))];
}
