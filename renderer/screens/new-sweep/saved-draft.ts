/** The sweep form's content as it is kept over a reload. A part that is missing or damaged is left out, and the rest opens. */
import { z } from 'zod';
import { QUESTION_IDS } from '../../../core/sweep/design/questions.ts';
import { TAKES } from '../../../core/sweep/external/trainer.ts';
import { SETTING_NAMES } from '../../../core/train/settings/settings.ts';
import { attempt } from '../../lib/attempt.ts';

const text = z.string();
const paths = z.array(text);
const shares = z.record(text, text);
const texts = <Key extends string>(...keys: Key[]) =>
  Object.fromEntries(keys.map((key) => [key, text])) as Record<Key, typeof text>;
const source = z.object({
  how: z.enum(['', 'series', 'pattern', 'csv', 'number']),
  ...texts('text', 'column'),
  take: z.enum(TAKES).default('last'),
});
const named = z.array(source.extend({ name: text }));

const changes = z.array(
  z.object({
    ...texts('name', 'steps', 'field', 'encoding', 'variables', 'command', 'finalCheckpoint'),
    settings: z.array(z.object({ name: z.enum(SETTING_NAMES), text })),
    ...{ data: paths, valData: paths, shares, loss: source },
  }),
);

const PARTS = {
  ...texts('valDataThere', 'field', 'encoding', 'name', 'out', 'initFrom', 'candidate', 'gpus', 'nodes'),
  ...{ data: paths, valData: paths, tasks: paths, shares },
  ...{ own: z.boolean(), uploadsCode: z.boolean(), isTrunk: z.boolean() },
  only: z.enum(['', 'trunk', 'decay']),
  asked: z.enum(QUESTION_IDS),
  texts: z.object(texts(...SETTING_NAMES)).partial(),
  lists: z.object(texts('budgets', 'sizes', 'rates', 'seeds')),
  command: z.object({
    ...texts('dir', 'decay', 'checkpoint', 'trunk', 'trunkResume', 'finalCheckpoint', 'variables'),
    ...{ logs: text.default(''), trunkLogs: text.default('') },
    ...{ loss: source, params: source, tokens: source, valBySource: named, scores: named },
  }),
  variants: z.object({
    vary: z.array(z.object({ key: text, text, paths: z.array(paths) })),
    ...{ recipe: changes, decay: changes, stage: changes },
  }),
  where: z.object({
    ...texts('place', 'gpu', 'paths'),
    ...{ noData: z.boolean(), textThere: z.boolean(), serverOfSize: shares },
  }),
};
export type SavedDraft = { [Key in keyof typeof PARTS]?: z.infer<(typeof PARTS)[Key]> };

/** The parts that `value` has, as plain data. */
export function savedParts(value: unknown): SavedDraft {
  return Object.fromEntries(
    Object.entries(PARTS).flatMap(([key, schema]) => {
      const { data } = schema.safeParse((Object(value) as Record<string, unknown>)[key]);
      return data === undefined ? [] : [[key, data]];
    }),
  );
}

export const readSavedDraft = (json: string | null): SavedDraft =>
  savedParts(attempt(() => JSON.parse(json ?? '') as unknown).value);
