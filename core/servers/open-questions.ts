/** A host's side of login questions. Servers behind one jump host raise the same one, which is shown once. Pure. */
import type { Question, QuestionEvent } from './ssh/questions.ts';

/** `show` is given a signal that is aborted when nobody waits for the answer any more. */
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
export function questionsOfCall(emit: (event: QuestionEvent) => void) {
  const open: string[] = [];
  return {
    emit: (event: QuestionEvent): void => {
      if ('question' in event) open.push(event.question.id);
      else if (open.includes(event.withdrawn)) open.splice(open.indexOf(event.withdrawn), 1);
      else return;
      emit(event);
    },
    end: (): void => open.splice(0).forEach((withdrawn) => emit({ withdrawn })),
  };
}
