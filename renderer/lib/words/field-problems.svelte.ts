/** Carries a problem that names a setting from the notice that shows it to that setting's field. */
import { untrack } from 'svelte';
import { SvelteSet } from 'svelte/reactivity';
import type { Problem } from '../../../core/system/errors.ts';
import { labelsOf } from './in-window-words.ts';

type FieldProblem = Pick<Problem, 'message' | 'hint' | 'setting'>;

const showing = new SvelteSet<FieldProblem>();

/** Shows the problem at its field, until the returned function is called. */
export function showAtField(problem: FieldProblem): () => void {
  untrack(() => showing.add(problem));
  return () => showing.delete(problem);
}

export function problemAt(label: string): FieldProblem | undefined {
  return [...showing].find(({ setting }) => setting && labelsOf(setting).includes(label));
}
