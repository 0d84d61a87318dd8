/** A login that several callers wait for. Its questions go to all of them, and it ends when the last has left. */
import { AnnealError, cancellation, failure } from '../../system/errors.ts';
import type { Answers, LoginPrompter, Question } from './questions.ts';

interface Waiter {
  ask: LoginPrompter | undefined;
  gone: boolean;
  leave: (reason: Error) => void;
}

interface Pending {
  question: Question;
  settled: AbortSignal;
  resolve: (answers: Answers) => void;
}

function loginNeeded({ title, text, fields }: Question): Error {
  return failure(
    'login-needed',
    fields.length ? `The login needs your answer: ${title}.` : text,
    '{terminal:Run `anneal gpus` in a terminal, or log in}{window:Log in} on the Servers screen.',
  );
}

export class SharedLogin<Result> {
  readonly result: Promise<Result>;
  /** Whether the user had to type something, which makes the connection worth keeping. */
  typed = false;
  private readonly waiters = new Set<Waiter>();
  private readonly abandoned = new AbortController();
  private pending: Pending | undefined;

  /** `work` must reject with the signal's reason once that is aborted. */
  constructor(work: (ask: LoginPrompter, signal: AbortSignal) => Promise<Result>) {
    this.result = work((question, signal) => this.ask(question, signal), this.abandoned.signal);
  }

  get isAbandoned(): boolean {
    return this.abandoned.signal.aborted;
  }

  /** A caller that cannot ask fails as soon as there is a question. */
  join(ask: LoginPrompter | undefined, signal?: AbortSignal): Promise<Result> {
    const over = new AbortController();
    return new Promise<Result>((resolve, reject) => {
      const waiter: Waiter = {
        ask,
        gone: false,
        leave: (reason) => {
          waiter.gone = true;
          this.waiters.delete(waiter);
          if (this.waiters.size === 0) this.abandoned.abort(reason);
          reject(reason);
        },
      };
      this.waiters.add(waiter);
      this.result.then(resolve, reject);
      // A server that leaves its jump host's login passes on why.
      const giveUp = () =>
        waiter.leave(signal?.reason instanceof AnnealError ? signal.reason : cancellation());
      if (signal?.aborted) return giveUp();
      signal?.addEventListener('abort', giveUp, { signal: over.signal });
      if (this.pending) offer(this.pending, waiter);
    }).finally(() => over.abort());
  }

  private async ask(question: Question, signal: AbortSignal): Promise<Answers> {
    const settled = new AbortController();
    const answers = await new Promise<Answers>((resolve) => {
      for (const each of [signal, this.abandoned.signal]) {
        if (each.aborted) return resolve(null);
        each.addEventListener('abort', () => resolve(null), { signal: settled.signal });
      }
      this.pending = { question, settled: settled.signal, resolve };
      for (const waiter of this.waiters) offer(this.pending, waiter);
    });
    this.pending = undefined;
    settled.abort();
    this.typed ||= Boolean(answers?.length);
    return answers;
  }
}

function offer({ question, settled, resolve }: Pending, waiter: Waiter): void {
  if (!waiter.ask) return waiter.leave(loginNeeded(question));
  const answered = (answers: Answers) => void (waiter.gone || resolve(answers));
  waiter.ask(question, settled).then(answered, waiter.leave);
}
