/** The questions that a login asks the user, and their way from the supervisor to a host and back. */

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
export type LoginPrompter = (question: Question, signal: AbortSignal) => Promise<Answers>;

/** Resolves with the answers, or with null once `signal` has withdrawn the question. Rejects if the user declines. */
export type PromptUser = (question: Question, signal?: AbortSignal) => Promise<Answers>;

export type QuestionEvent = { question: Question } | { withdrawn: string };

export function newQuestion(title: string, text: string, fields: Question['fields'] = []): Question {
  return { id: crypto.randomUUID(), title, text, fields };
}

/** The supervisor's open questions. */
export class QuestionRelay {
  private readonly waiting = new Set<{ id: string; resolve: (answers: Answers) => void }>();

  /** Asks through the events of a host's call. The host answers with the call `servers.answer`. */
  askerFor(emit: (event: QuestionEvent) => void): LoginPrompter {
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
    await new Promise((resolve) => setImmediate(resolve));
  }
}

/**
 * For a host. Servers behind one jump host raise the same question, which is shown once. `show` is given a signal that
 * is aborted when nobody waits for the answer any more.
 */
export function trackQuestions(show: (question: Question, withdrawn: AbortSignal) => void) {
  const open = new Map<string, { askers: number; withdrawal: AbortController }>();
  return (event: QuestionEvent): void => {
    if ('question' in event) {
      const entry = open.get(event.question.id) ?? { askers: 0, withdrawal: new AbortController() };
      open.set(event.question.id, entry);
      if (entry.askers++ === 0) show(event.question, entry.withdrawal.signal);
      return;
    }
    const entry = open.get(event.withdrawn);
    if (!entry || --entry.askers > 0) return;
    open.delete(event.withdrawn);
    entry.withdrawal.abort();
  };
}

/** Passes a call's events on. A call that has ended can withdraw nothing, so `end` does that for it. */
export function questionsOfCall<Other extends object = never>(emit: (event: Other | QuestionEvent) => void) {
  const open: string[] = [];
  return {
    emit(this: void, event: Other | QuestionEvent): void {
      const { question, withdrawn } = event as { question?: Question; withdrawn?: string };
      if (withdrawn !== undefined && !open.includes(withdrawn)) return;
      if (withdrawn !== undefined) open.splice(open.indexOf(withdrawn), 1);
      if (question) open.push(question.id);
      emit(event);
    },
    end: (): void => open.splice(0).forEach((withdrawn) => emit({ withdrawn })),
  };
}
