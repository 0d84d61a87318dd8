/** A sweep's report on its real design, with results that a test makes up. */
import { sizeText } from '../../core/sweep/design/axes.ts';
import { designSweep } from '../../core/sweep/design/design.ts';
import { valuesOf } from '../../core/sweep/design/vary.ts';

const NOTHING = { valLoss: null, valBySource: {}, scores: {}, checkpoint: null, diverged: false };

/** A number is a final loss, "diverged" a run that diverged, and null one that has not finished. */
export function runWith(result) {
  if (result === null) return { ...NOTHING, job: { state: 'queued' } };
  if (result === 'diverged') return { ...NOTHING, diverged: true, job: { state: 'failed' } };
  return {
    ...NOTHING,
    job: { state: 'done' },
    ...(typeof result === 'number' ? { valLoss: result } : result),
  };
}

/** `resultOf` gets each branch, with its varied values beside its own keys. */
export function reportWith(given, resultOf) {
  const request = { data: ['text'], budgets: [1000], sizes: ['16-1-2'], settings: {}, ...given };
  const design = designSweep(request, null);
  const record = {
    ...design,
    name: 'test',
    createdAt: '2026-01-02T03:04:05Z',
    trainer: { own: { data: ['text'], startStep: 0 } },
  };
  const branches = design.branches.map((branch) => {
    const trunk = design.trunks.find(({ name }) => name === branch.trunk);
    const row = {
      ...{
        ...branch,
        setting: sizeText(trunk.size),
        lr: trunk.lr,
        seed: trunk.seed,
        variant: branch.variant ?? null,
      },
      values: valuesOf(Object.keys(design.vary ?? {}), trunk, branch),
      ...{ params: 12 * trunk.size.depth * trunk.size.hidden ** 2, tokens: 4096 * branch.budget },
      ...{ stages: [], stableLoss: null, notes: [] },
    };
    return { ...row, ...runWith(resultOf({ ...row, ...row.values })) };
  });
  return {
    id: 'test',
    folder: '/sweep',
    state: 'done',
    record,
    request,
    trunks: [],
    branches,
    leftOut: [],
    predictions: { made: [], notes: [] },
  };
}
