/** What the user has chosen and started for each model. It outlasts the screen. */
import type { WeightJob } from '../../../core/api/features/weight-jobs.ts';
import { readTypedNumber } from '../../../core/formats/typed-number.ts';
import type { Progress } from '../../../core/system/progress.ts';
import type { Difference } from '../../../core/weights/analysis/diff.ts';
import type { View } from '../../../core/weights/analysis/picture-layout.ts';
import type { PackReport } from '../../../core/weights/pack/pack.ts';
import type { StudiedText } from '../../../core/weights/study/inputs.ts';
import type { StudyReport } from '../../../core/weights/study/report.ts';
import { call } from '../../lib/api.ts';
import { Task } from '../../lib/task.svelte.ts';
import { FollowedJob } from './job/followed-job.svelte.ts';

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

/** `data` is the text on which its loss was measured, and `stamp` that of its file. */
export type SavedPack = PackReport & { out: string; stamp: string; data: string[] };

export class Lab {
  readonly path: string;
  tensor = $state<string>();
  view = $state<Exclude<View, 'difference'>>('values');
  /** The text for losses and calibration. Until the user chooses, it is the last study's, or else a run's own. */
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
  readonly studying = new FollowedJob<StudyReport>(({ id }, context) =>
    call('weights.followStudy', { id }, context),
  );
  readonly packing = new FollowedJob<SavedPack>(async ({ id, data }, context) => ({
    ...(await call('weights.followPack', { id }, context)),
    data,
  }));
  private encoding = $state<string>();
  /** The stamps of the files from which the pack and the comparison were made. */
  private stamp: string | undefined;
  private comparedStamps = $state<string>();

  constructor(path: string) {
    this.path = path;
  }

  useText(paths: string[]): void {
    this.text = paths;
    this.field = '';
    this.maxTokens = '';
    this.encoding = undefined;
  }

  /** So that studying again measures the same losses. */
  offerText({ data, field, encoding, max_tokens }: StudiedText): void {
    if (this.text) return;
    this.text = data;
    this.field = field ?? '';
    this.maxTokens = String(max_tokens ?? '');
    this.encoding = encoding ?? undefined;
  }

  textOr(run: Text | null | undefined): Text {
    const { data, field, encoding } = (!this.text && run) || {
      data: this.text ?? [],
      encoding: this.encoding,
    };
    return { data, field: this.field || field, encoding, maxTokens: this.tokenLimit.value };
  }

  compareWith(other: string): void {
    this.other = other;
    this.comparing.reset();
    this.comparedStamps = undefined;
  }

  /** Compares the two models, unless that was done while their files had these stamps. */
  keepCompared(stamps: string): void {
    const { path: a, other: b } = this;
    if (b === undefined || stamps === this.comparedStamps) return;
    this.comparedStamps = stamps;
    this.comparing.reset();
    void this.comparing.run((context) => call('weights.diff', { a, b }, context));
  }

  /** Shows the first study and the first pack among these jobs. */
  takeUp(jobs: WeightJob[]): void {
    for (const [kind, task] of Object.entries({ study: this.studying, pack: this.packing })) {
      const job = jobs.find((each) => each.kind === kind);
      if (job) task.takeUp(job);
    }
  }

  /** What was reported on the model goes when its files change. */
  follow(stamp: string): void {
    if (stamp !== this.stamp) for (const task of [this.packing, this.studying]) if (!task.busy) task.reset();
    this.stamp = stamp;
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
