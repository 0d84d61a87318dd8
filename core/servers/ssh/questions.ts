/** What a login asks of the user, and how that travels from the supervisor to a host and back. */
import { randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';

export interface Question {
  id: string;
  title: string;
  /** It may be the server's own words. */
  text: string;
  /** With none, the question is whether to trust a host key. */
  fields: { label: string; secret: boolean }[];
}

/** One for each field, or null from a user who declines. Answers are never written anywhere. */
export type Answers = string[] | null;

/** `signal` withdraws the question. */
export type Asker = (question: Question, signal: AbortSignal) => Promise<Answers>;

export type QuestionEvent = { question: Question } | { withdrawn: string };

export function newQuestion(title: string, text: string, fields: Question['fields'] = []): Question {
  return { id: randomUUID(), title, text, fields };
}

/** The supervisor's open questions. */
export class QuestionRelay {
  private readonly waiting = new Set<{ id: string; resolve: (answers: Answers) => void }>();

  /** Asks through the events of a host's call. The host answers with the call `servers.answer`. */
  askerFor(emit: (event: QuestionEvent) => void): Asker {
    return (question, signal) =>
      new Promise((resolve) => {
        const entry = { id: question.id, resolve };
        this.waiting.add(entry);
        signal.addEventListener('abort', () => {
          this.waiting.delete(entry);
          emit({ withdrawn: question.id });
          resolve(null);
        });
        emit({ question });
      });
  }

  async answer(id: string, answers: Answers): Promise<void> {
    for (const entry of this.waiting) if (entry.id === id) entry.resolve(answers);
    // One passphrase settles other servers' questions too. The host hears of that before it shows the next.
    await nextTurn();
  }
}
