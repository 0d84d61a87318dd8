/** The questions of logins that are under way. Any call that may log in passes its events to `logins.emit`. */
import type { InstallProgress } from '../../core/engines/runtime/install.ts';
import type { CallContext } from '../../core/rpc/protocol.ts';
import {
  questionsOfCall,
  trackQuestions,
  type Answers,
  type Question,
} from '../../core/servers/ssh/questions.ts';
import type { StartEvent } from '../../core/train/submit.ts';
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

export type StartProgress = InstallProgress | { status: string };

/** The context for a call that may log in: its questions go to the dialog, and its progress to `emit`. */
export function attended({ signal, emit }: CallContext<StartProgress>): CallContext<StartEvent> {
  const questions = questionsOfCall<StartProgress>((event) =>
    'status' in event || 'step' in event ? emit(event) : logins.emit(event),
  );
  // A call that is cancelled can no longer withdraw its questions.
  signal.addEventListener('abort', questions.end);
  return { signal, emit: questions.emit };
}
