/** What the form draws of a design: its learning rates, and its tree. */
import { groups, transpose } from 'd3-array';
import type { Figure } from '../../../core/charts/figure.ts';
import { type Design } from '../../../core/sweep/design/design.ts';
import { runSettings } from '../../../core/sweep/design/runs.ts';
import type { Branch, Trunk } from '../../../core/sweep/design/schema.ts';
import type { PlanTree } from '../../../core/sweep/design/tree.ts';
import { planFigure } from '../../../core/sweep/results/figures.ts';
import { formatList } from '../../../core/system/units.ts';
import { stepsIntoSchedule } from '../../../core/train/settings/schedule.ts';

export type TrunkGroup = PlanTree['trunks'];

/** Trunks that have the same branches and stages are drawn once. */
export const alikeTrunks = ({ trunks }: PlanTree): TrunkGroup[] =>
  groups(trunks, ({ branches }) => JSON.stringify(branches.map((branch) => ({ ...branch, tag: '' })))).map(
    ([, alike]) => alike,
  );

/** As "Each of 4 trunks: 32-2-2 · lr 0.01, lr 0.03 · seed 1, seed 2". */
export function describeTrunks(alike: TrunkGroup): string {
  const parts = alike.map(({ label }) => label.split(', '));
  // A name may have a comma of its own.
  const isTable = parts.every(({ length }) => length === parts[0].length);
  const lists = isTable ? transpose<string>(parts) : [alike.map(({ label }) => `(${label})`)];
  const text = lists.map((list) => formatList([...new Set(list)], 6)).join(' · ');
  return alike.length > 1 ? `Each of ${alike.length} trunks: ${text}` : text;
}

/** Of the first trunk. Decays that differ in nothing that the rate shows have one line. */
export function scheduleFigure(
  design: Design,
  { trunks: [first] }: PlanTree,
  inUnit: (steps: number) => number,
  startStep: number,
): Figure {
  const trunk = design.trunks.find(({ name }) => name === first.name) as Trunk;
  const settings = runSettings(design.settings, trunk);
  const branches = first.branches.map(({ tag, label }) => {
    const branch = design.wanted.find((each) => each.tag === tag) as Branch;
    return { label, branch, run: runSettings(design.settings, trunk, branch) };
  });
  const drawn = groups(branches, ({ branch, run }) =>
    [branch.budget, branch.branch, run.decayType, run.minLr].join(),
  ).map(([, [one]]) => one);
  const figure = planFigure(
    drawn.map(({ branch }) => branch),
    settings,
    inUnit(settings.warmup),
    inUnit(stepsIntoSchedule(settings, startStep)),
  );
  const [ofTrunk, ...decays] = figure.lines;
  const isByBudget = new Set(drawn.map(({ branch }) => branch.budget)).size === drawn.length;
  const lines = drawn.map(({ label, branch, run }, at) => {
    const { x, y } = planFigure([branch], run, 0).lines[1];
    return { ...decays[at], x, y, ...(!isByBudget && { label, unlisted: drawn.length > 4 }) };
  });
  return { ...figure, lines: design.isAllDecay ? lines : [ofTrunk, ...lines] };
}
