/** What both kinds of ssh login share: a deadline that stands still while the user types, and words for a failure. */
import { AnnealError, errorCode, failure } from '../../system/errors.ts';
import type { PromptUser, LoginPrompter } from './questions.ts';
import type { Target } from './target.ts';

/** For each step of a login in which a person takes part. */
const PERSON_SEC = 90;

export interface Handshake {
  inquire: PromptUser;
  /** Says that the server may now wait for a person without asking anything, as for a tap on a phone. */
  expectPerson: () => void;
  succeed: () => void;
  fail: (error: unknown) => void;
}

const NETWORK_CAUSES: Record<string, string> = {
  ECONNREFUSED: 'the connection was refused',
  ECONNRESET: 'it closed the connection',
  ENOTFOUND: 'that name is not known',
  EAI_AGAIN: 'that name could not be looked up',
  EHOSTUNREACH: 'there is no route to it',
  ENETUNREACH: 'there is no route to it',
};

export function unreachable({ hostname, port }: Target, cause: string): Error {
  return failure(
    'unreachable',
    `Anneal cannot connect to ${hostname}, port ${port}: ${cause.replace(/\.$/, '')}.`,
    'Check the address, the network or VPN, and that the server is up.' +
      (process.platform === 'darwin'
        ? ' For a server nearby, allow Anneal in System Settings → Privacy & Security → Local Network.'
        : ''),
  );
}

function explain(target: Target, error: unknown): Error {
  if (error instanceof AnnealError) return error;
  return unreachable(target, NETWORK_CAUSES[errorCode(error) ?? ''] ?? (error as Error).message);
}

/** Resolves once `begin` has called `succeed`, and calls `close` if it fails. An open question is then withdrawn. */
export async function handshake(
  target: Target,
  ask: LoginPrompter,
  signal: AbortSignal,
  begin: (steps: Handshake) => Promise<void>,
  close: () => void,
): Promise<void> {
  const over = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let involvedUser = false;
  try {
    signal.throwIfAborted();
    await new Promise<void>((succeed, reject) => {
      const fail = (error: unknown) => reject(explain(target, error));
      const allow = (seconds: number) => {
        clearTimeout(timer);
        if (over.signal.aborted) return;
        timer = setTimeout(fail, 1000 * seconds, unreachable(target, `no answer within ${seconds} s`));
      };
      const inquire: PromptUser = async (question, withdrawn) => {
        clearTimeout(timer);
        const answers = await ask(
          question,
          AbortSignal.any([over.signal, ...(withdrawn ? [withdrawn] : [])]),
        );
        involvedUser ||= Boolean(answers?.length);
        allow(PERSON_SEC);
        if (answers || withdrawn?.aborted) return answers;
        throw failure('login-declined', `The login to ${target.alias} was cancelled.`, 'Log in again.');
      };
      const expectPerson = () => {
        involvedUser = true;
        allow(PERSON_SEC);
      };
      signal.addEventListener('abort', () => fail(signal.reason), { signal: over.signal });
      allow(target.connectTimeoutSec);
      begin({ inquire, expectPerson, succeed, fail }).catch(fail);
    });
  } catch (error) {
    close();
    // A server may hang up on a wrong answer, and that must not pass for a fault of the network, which is retried.
    if (!involvedUser || errorCode(error) !== 'unreachable') throw error;
    throw failure('login-refused', (error as Error).message, 'Log in again.');
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}
