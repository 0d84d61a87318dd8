/** Decides which runs a view lists. */
import type { RunView } from '../../../core/workspace/run-view.ts';
import { typedValue } from './argument-settings.ts';
import { textOf, whereOf, type Column, type Value } from './columns.ts';
import type { ListedRun } from './listed-run.ts';

const CONDITION = /^([^<>=!]+)(<=|>=|!=|=|<|>)(.+)$/;

function holds(value: Value, operator: string, typed: string): boolean {
  if (value === undefined) return false;
  const [left, right] = [String(value), String(typedValue(typed))];
  if (operator === '=' || operator === '!=')
    return (left.toLowerCase() === right.toLowerCase()) === (operator === '=');
  if (typeof value !== 'number') return false;
  const [a, b] = [Number(left), Number(right)];
  return (operator.startsWith('<') ? a < b : a > b) || (operator.endsWith('=') && a === b);
}

function searchedText(run: ListedRun): string {
  const { name, place, id, task, engine, argv = [], annotations } = run;
  const own = [textOf(run), task?.settings.tokenizer, engine];
  return [name, place, id, whereOf(run), ...own, ...argv, ...annotations.tags, annotations.note]
    .join(' ')
    .normalize()
    .toLowerCase();
}

/**
 * Each term must be found in the run's texts or, like `lr<1e-3`, be true of a setting or of one of the `columns`. A
 * minus before a term says the opposite.
 */
export function runFilter(
  { search, state, tag }: Pick<RunView, 'search' | 'state' | 'tag'>,
  columns: Column[],
): (run: ListedRun) => boolean {
  const terms = search
    .normalize()
    .replace(/\s*([<>!]?=|[<>])\s*/g, '$1')
    .split(/\s+/)
    .filter(Boolean);
  const tests = terms.map((term) => {
    const isNegated = /^-[^-]/.test(term);
    const word = isNegated ? term.slice(1) : term;
    const [, name = '', operator = '', typed = ''] = CONDITION.exec(word) ?? [];
    const column = columns.find(
      ({ series, key }) => series === name || key.toLowerCase() === name.toLowerCase(),
    );
    return (run: ListedRun, text: string) => {
      const value = name && run.settings.has(name) ? run.settings.get(name) : column?.of(run);
      // `seed=1` is not true of a run called "seed=10" whose seed is known.
      const isTrue = value === undefined ? text.includes(word.toLowerCase()) : holds(value, operator, typed);
      return isTrue !== isNegated;
    };
  });
  return (run) => {
    if ((state && run.state !== state) || (tag && !run.annotations.tags.includes(tag))) return false;
    const text = tests.length > 0 ? searchedText(run) : '';
    return tests.every((test) => test(run, text));
  };
}
