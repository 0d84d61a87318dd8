/** What the placeholders of a trunk's and of a branch's templates stand for. Pure. */
import type { Settings } from '../../train/settings/settings.ts';
import { rateText, sizeText } from '../design/lists.ts';
import type { Branch, Trunk } from '../record.ts';
import type { Values } from './template.ts';
import type { CommandTrainer } from './trainer.ts';

/** `{checkpoint}` and `{out}` are paths, so the machine that runs the command adds them. */
export const PATH_NAMES = ['checkpoint', 'out'];

export function runValues({ variables }: CommandTrainer, settings: Settings, trunk: Trunk): Values {
  return {
    ...variables,
    run: trunk.name,
    setting: sizeText(trunk.size),
    ...trunk.size,
    lr: rateText(trunk.lr),
    min_lr: rateText(settings.minLr),
    seed: trunk.seed,
    unit: settings.unit,
    warmup: settings.warmup,
  };
}

export function trunkValues(run: Values, points: number[]): Values {
  return { ...run, branches: points, last_branch: Math.max(...points) };
}

export function branchValues(run: Values, { tag, budget, branch, decay, decayType }: Branch): Values {
  return { ...run, tag, budget, branch, decay, decay_type: decayType };
}
