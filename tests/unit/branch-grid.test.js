import { expect, test } from 'vitest';
import { gridLayout, hasEnded } from '../../renderer/screens/sweep/grid-layout.ts';
import { reportWith, runWith } from '../support/sweep-report.js';

const decays = [
  { name: 'usual', settings: {} },
  { name: 'long', settings: { decayRatio: 0.5 } },
];

/** Each branch is in it once, and no cell has two. */
function layoutOf(request) {
  const report = reportWith(request, () => 1);
  const layout = gridLayout({ ...report, trunks: report.record.trunks });
  const cells = layout.trunks.flatMap(({ rows }) => rows.flatMap((row) => row.cells));
  expect(cells.map((cell) => cell.map(({ tag }) => tag).join()).sort()).toEqual(
    report.branches.map(({ tag }) => tag).sort(),
  );
  return layout;
}

test('a few variants are columns, with the control first', () => {
  const { columns, trunks } = layoutOf({ decays, seeds: [1, 2], vary: { weight_decay: [0.1, 0] } });
  expect(columns.map(({ variant }) => variant)).toEqual(['usual', 'long']);
  expect(columns[1].decay).toMatch(/decay over 500$/);
  expect(trunks.map(({ values }) => values.join(', ')).sort()).toEqual(
    ['0, seed 1', '0, seed 2', '0.1, seed 1', '0.1, seed 2'].map((end) => `weight_decay ${end}`),
  );
});

test('many variants are rows, and a column names no decay that only some have', () => {
  const { columns, trunks } = layoutOf({
    decays,
    budgets: [1000, 2000],
    vary: { decay_type: ['sqrt', 'linear'] },
  });
  expect(columns).toEqual([1000, 2000].map((budget) => ({ budget, variant: '', decay: '' })));
  expect(trunks[0].rows.map(({ variant }) => variant).sort()).toEqual([
    'long, linear',
    'long, sqrt',
    'usual, linear',
    'usual, sqrt',
  ]);
  expect(trunks[0].rows[0].variant).toBe('usual, sqrt');
});

test('a branch has ended when it and its stages are done or have diverged', () => {
  const ended = (...results) => {
    const [branch, ...stages] = results.map(runWith);
    return hasEnded({ ...branch, stages });
  };
  expect([ended(1), ended('diverged'), ended(1, 'diverged'), ended(null), ended(1, null)]).toEqual([
    true,
    true,
    true,
    false,
    false,
  ]);
});
