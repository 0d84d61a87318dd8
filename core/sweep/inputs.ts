/** Which of a sweep's stored inputs each of its jobs takes: a list of text files, a checkpoint, and the tasks. */
import { sha256 } from '../system/files.ts';
import type { OwnFiles } from '../system/own-files.ts';
import { copiedCheckpointFiles } from '../train/run/files.ts';
import type { TrainingText } from '../train/settings/schema.ts';
import { changedText, textKey, trunkText } from './design/runs.ts';
import type { Decay, Stage, Trunk, Variants } from './design/schema.ts';

/** What all trunks have, unless it is varied. */
export type SharedInputs = TrainingText & { initFrom?: string };

export const TASKS_INPUT = 'tasks.json';
export const SOURCES_INPUT = /^sources--?\d+(-[0-9a-f]{12})?\.json$/;
export const INPUT_FILES: OwnFiles = [
  ...[SOURCES_INPUT, TASKS_INPUT],
  { folder: /^init(-[0-9a-f]{12})?$/, holds: copiedCheckpointFiles },
];

const suffixFor = (key: string, usual: string | undefined) =>
  key === usual ? '' : `-${sha256([key]).slice(0, 12)}`;

export interface JobText {
  text: TrainingText;
  /** The name of its list of files. */
  input: string;
  /** Whether it has other files than its trunk, and yet validates on what the trunk held out. */
  isValidatedLikeTrunk: boolean;
}

function jobText(shared: SharedInputs, { seed }: Trunk, text: TrainingText, like = ''): JobText {
  const input = `sources-${seed}${suffixFor(textKey(text) + like, textKey(shared))}.json`;
  return { text, input, isValidatedLikeTrunk: like !== '' };
}

export const textOfTrunk = (shared: SharedInputs, trunk: Trunk): JobText =>
  jobText(shared, trunk, trunkText(shared, trunk));

export function textOfDecay(shared: SharedInputs, trunk: Trunk, decay?: Decay): JobText {
  const before = trunkText(shared, trunk);
  const text = changedText(before, decay);
  return jobText(
    shared,
    trunk,
    text,
    text.valData || textKey(text) === textKey(before) ? '' : textKey(before),
  );
}

export const textOfStage = (shared: SharedInputs, trunk: Trunk, stage: Stage): JobText =>
  jobText(shared, trunk, changedText(trunkText(shared, trunk), stage));

/** Every text that a job of the sweep may read, the shared one first. Some may be alike. */
export function allTexts(
  shared: TrainingText,
  { trunks, decays = [], stages = [] }: Variants & { trunks: Trunk[] },
): TrainingText[] {
  const ofTrunks = [{}, ...trunks].map((trunk) => trunkText(shared, trunk));
  return ofTrunks.flatMap((text) => [{}, ...decays, ...stages].map((change) => changedText(text, change)));
}

/** The checkpoint that a trunk starts from, and the name of its copy. */
export function startOfTrunk(
  shared: SharedInputs,
  { values }: Pick<Trunk, 'values'>,
): { from: string; input: string } | null {
  const from = (values?.init_from as string | undefined) ?? shared.initFrom;
  return from === undefined ? null : { from, input: `init${suffixFor(from, shared.initFrom)}` };
}
