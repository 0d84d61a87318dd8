/** The four questions that the form starts from, each as a design with a control and seeds. */
import { sum } from 'd3-array';
import type { Settings } from '../../train/settings/settings.ts';
import type { Decay, SweepRequest } from './schema.ts';

export const QUESTION_IDS = ['length', 'rate', 'data', 'recipe'] as const;
export type QuestionId = (typeof QUESTION_IDS)[number];

type Comparison = Pick<SweepRequest, 'rates' | 'seeds' | 'recipes' | 'decays'>;

export interface Question {
  name: string;
  description: string;
  /** For new models on Anneal's trainer. They are small enough for two cores. */
  design: Comparison & Required<Pick<SweepRequest, 'budgets' | 'sizes' | 'seeds' | 'settings'>>;
  /** For a model and budgets that are given: those of a checkpoint, or of an external trainer. */
  around(given: { lr: number; external: boolean }): Comparison;
}

/** As in Marin's test of a data set. */
export const CANDIDATE_SHARE = 0.3;
const CONTROL: Decay = { name: 'control', settings: {} };
const CANDIDATE: Decay = { name: 'with candidate', settings: {} };

/** Two seeds give a curve its spread. A verdict on one difference is seldom certain without a third. */
const [TWO_SEEDS, THREE_SEEDS] = [
  [1, 2],
  [1, 2, 3],
];

const SMALL: Partial<Settings> = {
  ...{ batchSize: 16, blockSize: 32, dropout: 0, beta2: 0.99 },
  ...{ warmup: 20, decayRatio: 0.2, evalInterval: 250, evalIters: 50 },
};
const MODERN: Partial<Settings> = { arch: 'qwen3', optimizer: 'muon', momentum: 0.8 };

export const QUESTIONS: Record<QuestionId, Question> = {
  length: {
    name: 'How far does more training go?',
    description: 'Budgets that double, the law of their losses, and its floor.',
    design: {
      budgets: [250, 500, 1000, 2000, 4000],
      sizes: ['40-1-2'],
      rates: [0.03],
      seeds: TWO_SEEDS,
      settings: { ...SMALL, ...MODERN },
    },
    around: () => ({ seeds: TWO_SEEDS }),
  },
  rate: {
    name: 'Which rate?',
    description: 'Five learning rates, and the optimum of a curve through them.',
    design: {
      budgets: [200, 400],
      sizes: ['32-2-2'],
      rates: [0.01, 3e-3, 0.03, 0.1, 0.3],
      seeds: TWO_SEEDS,
      settings: { ...SMALL, ...MODERN },
    },
    around: ({ lr }) => ({
      rates: [1, 1 / 4, 1 / 2, 2, 4].map((factor) => Number((lr * factor).toPrecision(12))),
      seeds: TWO_SEEDS,
    }),
  },
  data: {
    name: 'Is this data worth it?',
    description: 'A decay with 30 % of a candidate text, against one without.',
    design: {
      budgets: [1000],
      sizes: ['64-2-4'],
      rates: [0.01],
      seeds: THREE_SEEDS,
      decays: [CONTROL, CANDIDATE],
      settings: { ...SMALL, ...MODERN, decayRatio: 0.5, decayType: 'linear' },
    },
    around: ({ external }) => ({
      seeds: THREE_SEEDS,
      decays: external
        ? [
            { ...CONTROL, variables: { candidate_share: '0' } },
            { ...CANDIDATE, variables: { candidate_share: String(CANDIDATE_SHARE) } },
          ]
        : [CONTROL, CANDIDATE],
    }),
  },
  recipe: {
    name: 'Which recipe is better?',
    description: 'Two recipes’ laws, and the compute that one saves.',
    design: {
      budgets: [250, 500, 1000, 2000],
      sizes: ['40-1-2'],
      seeds: THREE_SEEDS,
      recipes: [
        { name: 'AdamW', settings: { optimizer: 'adamw', lr: 0.01 } },
        { name: 'Muon', settings: { optimizer: 'muon', lr: 0.03, momentum: 0.8 } },
      ],
      settings: { ...SMALL, arch: 'qwen3', lr: 0.01 },
    },
    around: ({ external }) => ({
      seeds: THREE_SEEDS,
      recipes: external
        ? ['control', 'new'].map((name) => ({ name, settings: {}, variables: { config: `${name}.yaml` } }))
        : [
            { name: 'control', settings: {} },
            { name: 'no weight decay', settings: { weightDecay: 0 } },
          ],
    }),
  },
};

/**
 * The shares of the trunk, which has none of the candidate, and of the decay that tries it. The candidate is among the
 * trunk's paths all the same, so that the tokenizer covers it and some of it is held out for validation. The other
 * paths keep the proportions of their `weights`.
 */
export function candidateMixes(weights: number[], candidate: number): Record<'trunk' | 'decay', number[]> {
  const usual = sum(weights.toSpliced(candidate, 1));
  const mixWith = (share: number) =>
    weights.map((weight, at) => {
      const part = usual > 0 ? weight / usual : 1 / (weights.length - 1);
      return at === candidate ? share : Number(((1 - share) * part).toPrecision(3));
    });
  return { trunk: mixWith(0), decay: mixWith(CANDIDATE_SHARE) };
}
