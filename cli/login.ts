/** Puts a login's questions to the user at the terminal, one at a time. */
import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import type { Call } from '../core/api/api.ts';
import {
  trackQuestions,
  type Answers,
  type Question,
  type QuestionEvent,
} from '../core/servers/ssh/questions.ts';
import { printable, say } from './terminal.ts';

/** Null at the end of input, or once the question is withdrawn. */
async function readLine(label: string, secret: boolean, signal: AbortSignal): Promise<string | null> {
  const hidden = new Writable({ write: (_, __, done) => done() });
  const output = secret ? hidden : process.stderr;
  const lines = createInterface({ input: process.stdin, output, terminal: true, historySize: 0 });
  lines.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  const ended = new Promise<null>((resolve) => lines.once('close', () => resolve(null)));
  // Only now is the terminal's own echo off.
  if (secret) process.stderr.write(printable(label));
  const line = await Promise.race([lines.question(printable(label), { signal }).catch(() => null), ended]);
  lines.close();
  if (secret) process.stderr.write('\n');
  return line;
}

async function ask({ title, text, fields }: Question, signal: AbortSignal): Promise<Answers> {
  if (fields.length === 0) {
    say(text);
    return /^y/i.test((await readLine(`${title} [y/N] `, false, signal)) ?? '') ? [] : null;
  }
  say(`${title}\n${text}`.trim());
  const answers: string[] = [];
  for (const { label, secret } of fields) {
    const line = await readLine(`${label}: `, secret, signal);
    if (line === null) return null;
    answers.push(line);
  }
  return answers;
}

/** For any call that may log in: `attended` goes into its input, and `emit` takes its questions. */
export function terminalLogin(call: Call): { attended: boolean; emit: (event: QuestionEvent) => void } {
  let queue = Promise.resolve();
  const emit = trackQuestions((question, withdrawn) => {
    queue = queue.then(async () => {
      const answers = withdrawn.aborted ? null : await ask(question, withdrawn);
      // Without a supervisor, the call that asked fails too, and says why.
      if (!withdrawn.aborted) await call('servers.answer', { id: question.id, answers }).catch(() => {});
    });
  });
  return { attended: Boolean(process.stdin.isTTY && process.stderr.isTTY), emit };
}
