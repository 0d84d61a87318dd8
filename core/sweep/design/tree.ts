/** A design as a tree of trunks, decays and stages, and what it costs against a separate run for each branch. */
import { max, sum } from 'd3-array';
import { formatInteger } from '../../system/units.ts';
import type { Settings } from '../../train/settings/settings.ts';
import { rateText, sizeText } from './axes.ts';
import type { BranchPoint } from './budgets.ts';
import { branchesByTrunk, type Design } from './design.ts';
import { stageSettings } from './runs.ts';
import type { Variants } from './schema.ts';
import { describeValues } from './value-text.ts';

export interface BranchNode extends BranchPoint {
  tag: string;
  label: string;
  /** `steps` count in the stage's own `unit`, and `length` in the sweep's, where the one can be told from the other. */
  stages: { name: string; steps: number; unit: Settings['unit']; length: number | null }[];
}

export interface PlanTree {
  /** `length` is the trunk's last branch point. */
  trunks: { name: string; label: string; length: number; branches: BranchNode[] }[];
  /** Both in the sweep's unit, with the stages that have a length in it. */
  cost: number;
  costSeparate: number;
}

/** A stage's length in the sweep's unit. */
export function lengthIn(
  unit: Settings['unit'],
  { steps, unit: own, batchSize, blockSize }: Settings,
): number | null {
  if (unit === 'epochs' || own === 'epochs') return null;
  if (unit === own) return steps;
  return unit === 'tokens' ? steps * batchSize * blockSize : Math.ceil(steps / (batchSize * blockSize));
}

type Planned = Pick<Design, 'settings' | 'trunks' | 'wanted' | 'stages'>;

export const hasVariants = ({ vary, decays, stages }: Variants): boolean => Boolean(vary ?? decays ?? stages);

export function planTree({ settings, trunks: all, wanted, stages = [] }: Planned): PlanTree {
  const grouped = branchesByTrunk(all, wanted);
  const differs = (key: 'lr' | 'seed') => new Set(grouped.map(([trunk]) => trunk[key])).size > 1;
  const trunks = grouped.map(([trunk, own]) => {
    const later = stages.map((stage) => {
      const run = stageSettings(settings, trunk, stage);
      return { name: stage.name, steps: stage.steps, unit: run.unit, length: lengthIn(settings.unit, run) };
    });
    const branches = own.map(({ tag, budget, branch, decay, variant, values = {} }): BranchNode => {
      const label = [`budget ${formatInteger(budget)}`, variant ?? [], describeValues(values)]
        .flat()
        .join(', ');
      return { tag, label, budget, branch, decay, stages: later };
    });
    const label = [
      sizeText(trunk.size),
      describeValues(trunk.values ?? {}),
      differs('lr') ? `lr ${rateText(trunk.lr)}` : [],
      differs('seed') ? `seed ${trunk.seed}` : [],
    ];
    return {
      name: trunk.name,
      label: label.flat().join(', '),
      length: max(own, ({ branch }) => branch) ?? 0,
      branches,
    };
  });
  const branches = trunks.flatMap((trunk) => trunk.branches);
  const ofStages = sum(
    branches.flatMap((branch) => branch.stages),
    ({ length }) => length,
  );
  return {
    trunks,
    cost: sum(trunks, ({ length }) => length) + sum(branches, ({ decay }) => decay) + ofStages,
    costSeparate: sum(branches, ({ budget }) => budget) + ofStages,
  };
}
