/** Scores a multiple-choice task by the likelihood of each choice, as lm-evaluation-harness's `multiple_choice` does. */
import { deviation, groups, maxIndex, mean } from 'd3-array';
import { countCharacters } from '../../data/tokenizers/char.ts';
import type { Tokenizer } from '../../data/tokenizers/tokenizer.ts';
import type { BatchShape } from '../../engines/interface/engine.ts';
import type { Model } from '../../engines/interface/model.ts';
import { failure } from '../../system/errors.ts';
import { plural } from '../../system/units.ts';
import { packCounted } from '../windows.ts';
import { encodeTask, type EncodedChoice } from './encode.ts';
import type { Task, TaskScore } from './task.ts';

type Shape = Pick<BatchShape, 'sequences' | 'length'>;
/** Is told the share that is done, after each batch. It may throw, to stop the work. */
type OnProgress = (done: number) => unknown;

export function cutContextNotes(name: string, length: number, questions: EncodedChoice[][]): string[] {
  const cut = questions.filter((choices) => choices.some(({ isCut }) => isCut)).length;
  const seen = `the model saw only the last ${plural(length, 'token')}`;
  return cut > 0
    ? [`Task ${name}: In ${plural(cut, 'question')}, the context is too long, and ${seen}.`]
    : [];
}

/** Throws what `scoreTask` would refuse, without a model. It gives notes for the user. */
export const checkTask = (tokenizer: Tokenizer, length: number, task: Task): string[] =>
  cutContextNotes(task.name, length, [...encodeTask(tokenizer, length, task)]);

/**
 * In nats. A choice takes a whole sequence, since attention would reach across two in one, and a batch is filled across
 * questions. Choices with the same tokens are computed once, which also makes their tie exact.
 */
export async function logLikelihoods(
  model: Pick<Model, 'losses'>,
  shape: Shape,
  choices: EncodedChoice[],
  onProgress?: OnProgress,
): Promise<Map<EncodedChoice, number>> {
  const distinct = groups(choices, ({ tokens, scored }) => `${scored} ${tokens.join()}`).map(
    ([, same]) => same,
  );
  const found = new Map<EncodedChoice, number>();
  for (let first = 0; first < distinct.length; first += shape.sequences) {
    const rows = distinct.slice(first, first + shape.sequences);
    const windows = rows.map(([{ tokens, scored }]) => ({
      tokens,
      counts: new Uint8Array(tokens.length).fill(1, -scored),
    }));
    const losses = await model.losses(packCounted(windows, shape));
    rows.forEach((same, row) => {
      const end = row * shape.length + same[0].tokens.length - 1;
      const loss = losses.subarray(end - same[0].scored, end).reduce((total, each) => total + each, 0);
      if (Number.isNaN(loss))
        throw failure(
          'nan-loss',
          'The model gives NaN as the likelihood of a choice.',
          'Use an earlier checkpoint.',
        );
      for (const choice of same) found.set(choice, -loss);
    });
    await onProgress?.((first + rows.length) / distinct.length);
  }
  return found;
}

/** The first of equal choices wins. `acc_norm` divides by a choice's characters, without the delimiter. */
export function scoreOf({ items }: Task, likelihoods: number[][]): TaskScore {
  const accuracy = (measure: (likelihood: number, choice: string) => number) => {
    const right = items.map(({ choices, answer }, at) =>
      Number(maxIndex(choices, (choice, index) => measure(likelihoods[at][index], choice)) === answer),
    );
    const spread = deviation(right);
    return { share: mean(right) ?? 0, error: spread === undefined ? null : spread / Math.sqrt(right.length) };
  };
  const plain = accuracy((likelihood) => likelihood);
  const normalized = accuracy((likelihood, choice) => likelihood / countCharacters(choice));
  return {
    acc: plain.share,
    acc_stderr: plain.error,
    acc_norm: normalized.share,
    acc_norm_stderr: normalized.error,
    items: items.length,
    chance: mean(items, ({ choices }) => 1 / choices.length),
  };
}

export async function scoreTask(
  model: Pick<Model, 'losses'>,
  tokenizer: Tokenizer,
  shape: Shape,
  task: Task,
  onProgress?: OnProgress,
): Promise<TaskScore> {
  const questions = [...encodeTask(tokenizer, shape.length, task)];
  const found = await logLikelihoods(model, shape, questions.flat(), onProgress);
  return scoreOf(
    task,
    questions.map((choices) => choices.map((choice) => found.get(choice) as number)),
  );
}
