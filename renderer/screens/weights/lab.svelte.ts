/** What the user has chosen and started for each model. It outlasts the screen, so a study goes on while they look elsewhere. */
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import type { Progress } from '../../../core/system/progress.ts';
import type { Difference } from '../../../core/weights/analysis/diff.ts';
import type { View } from '../../../core/weights/analysis/picture-layout.ts';
import type { PackReport } from '../../../core/weights/pack/pack.ts';
import type { StudyReport } from '../../../core/weights/study/report.ts';
import { call } from '../../lib/api.ts';
import { Task } from '../../lib/task.svelte.ts';

export interface Text {
  data: string[];
  field?: string;
  encoding?: string;
  maxTokens?: number;
}

export function textFlags(text: Text | null): string[] {
  if (!text?.data.length) return [];
  const { data, field, encoding, maxTokens } = text;
  return [
    '--data',
    ...data,
    ...(field ? ['--field', field] : []),
    ...(encoding ? ['--encoding', encoding] : []),
    ...(maxTokens === undefined ? [] : ['--max-tokens', String(maxTokens)]),
  ];
}

export class Lab {
  readonly path: string;
  tensor = $state<string>();
  view = $state<Exclude<View, 'difference'>>('values');
  /** The text for losses and calibration. Undefined until the user chooses, and until then a run's own text is used. */
  text = $state.raw<string[]>();
  field = $state('');
  /** How many tokens to score, as it is typed. */
  maxTokens = $state('');
  readonly tokenLimit = $derived(readTypedNumber(this.maxTokens, { whole: true }));
  readonly hasValidLimit = $derived(!this.tokenLimit.problem);
  /** The model that it is compared with. */
  other = $state<string>();
  lossy = $state(false);
  bits = $state('4');
  packOut = $state('');
  readonly comparing = new Task<Difference, Progress>();
  readonly studying = new Task<StudyReport, Progress>();
  readonly packing = new Task<PackReport & { out: string }, Progress>();

  constructor(path: string) {
    this.path = path;
  }

  useText(paths: string[]): void {
    this.text = paths;
    this.field = '';
    this.maxTokens = '';
  }

  textOr(run: Text | null | undefined): Text {
    const { data, field, encoding } = (!this.text && run) || { data: this.text ?? [] };
    return { data, field: this.field || field, encoding, maxTokens: this.tokenLimit.value };
  }

  compareWith(other: string): void {
    this.other = other;
    this.comparing.reset();
    void this.comparing.run((context) => call('weights.diff', { a: this.path, b: other }, context));
  }
}

// eslint-disable-next-line svelte/prefer-svelte-reactivity -- A lab is made while a screen derives it.
const labs = new Map<string, Lab>();

export function labOf(path: string): Lab {
  if (!labs.has(path)) labs.set(path, new Lab(path));
  return labs.get(path) as Lab;
}

/** The latest first. */
export const openedPaths = (): string[] => [...labs.keys()].reverse();
