/** The interface through which Anneal does anything on a server: it runs a bash script, with streams. */
import type { Readable, Writable } from 'node:stream';
import { refusal } from '../../system/errors.ts';

export interface RunOptions {
  /** Shell variables that the script starts with. This is how a user's text reaches it, and stays text. */
  variables?: Record<string, string>;
  /** Standard input. A cut connection looks like its end to the script, so check what has arrived. */
  input?: string | Uint8Array | AsyncIterable<Uint8Array | string>;
  /** Takes standard output byte for byte, in place of `stdout`. It is finished, or destroyed, when the run ends. */
  output?: Writable;
  signal?: AbortSignal;
  /** For the whole script, not counting the login. */
  deadlineMs?: number;
}

export interface RunResult {
  status: number;
  stdout: string;
  /** Its last 64 kB. */
  stderr: string;
}

export interface Shell {
  /**
   * Resolves with any exit status. It rejects when the outcome is not known: with the code `connection-lost`,
   * `timed-out` or `cancelled`, or with why the script could not start.
   *
   * A script that loses its caller gets SIGTERM with its process group, or the end of its `input` if it has one.
   * What must go on belongs in tmux or under `setsid`.
   */
  run(script: string, options?: RunOptions): Promise<RunResult>;
}

/** A bash that reads its commands from `stdin`. Login files may have printed before it. */
export interface Pipe {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  close(): void;
}

/** An open connection to a server. */
export interface Link {
  open(): Promise<Pipe>;
  /** Throws if the host key that it was opened with is no longer trusted. */
  verify?(): void;
  close(): void;
  readonly closed: Promise<unknown>;
}

/** Every login shell reads this alike, fish and tcsh included. */
export const REMOTE_COMMAND = 'bash --norc -s';

/** Any text as one word of bash, on one line. */
export function bashWord(text: string): string {
  if (text.includes('\0'))
    throw refusal('bad-text', 'A NUL character cannot be passed to a command.', 'Remove it.');
  const escape = (character: string) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`;
  return `$'${text.replace(/[\\']|[^ -~\x80-\uffff]/g, escape)}'`;
}

export const bashWords = (words: string[]): string => words.map(bashWord).join(' ');
