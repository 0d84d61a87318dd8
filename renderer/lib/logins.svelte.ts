/** The questions of logins that are under way. Any call that may log in passes its events to `logins.emit`. */
import { trackQuestions } from '../../core/cluster/open-questions.ts';
import type { Answers, Question } from '../../core/cluster/questions.ts';
import { call } from './api.ts';

class Logins {
  /** Oldest first. */
  questions = $state.raw<Question[]>([]);

  readonly emit = trackQuestions((question, withdrawn) => {
    this.questions = [...this.questions, question];
    withdrawn.addEventListener('abort', () => this.drop(question.id));
  });

  async answer(id: string, answers: Answers): Promise<void> {
    // Without a supervisor, the call that asked fails too, and says why.
    await call('servers.answer', { id, answers }).catch(() => {});
    this.drop(id);
  }

  private drop(id: string): void {
    this.questions = this.questions.filter((question) => question.id !== id);
  }
}

export const logins = new Logins();
