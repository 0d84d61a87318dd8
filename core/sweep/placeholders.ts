/** The templates of an external trainer's trunks, decays and stages, and the values of their placeholders. */
import type { Settings } from '../train/settings/settings.ts';
import { rateText, sizeText } from './design/axes.ts';
import { isVariable } from './design/keys.ts';
import { decayOf, runSettings } from './design/runs.ts';
import type { Branch, Stage, Trunk, Values, Variants } from './design/schema.ts';
import { usesPlaceholder, type TemplateValues } from './external/template.ts';
import type { CommandTrainer, MetricSource } from './external/trainer.ts';

/** A sweep's record, or its design. */
export type Described = Variants & { settings: Settings };

function variablesAmong(values: Values = {}): TemplateValues {
  const own = Object.entries(values).filter(([key]) => isVariable(key, true));
  return Object.fromEntries(
    own.map(([key, value]) => [key, typeof value === 'number' ? value : String(value)]),
  );
}

export function trunkValues(sweep: Described, trainer: CommandTrainer, trunk: Trunk): TemplateValues {
  const { name, size, seed, values } = trunk;
  const { lr, minLr, unit, warmup } = runSettings(sweep.settings, trunk);
  const recipe = sweep.recipes?.find((each) => each.name === values?.recipe);
  return {
    ...{ ...trainer.variables, ...recipe?.variables, ...variablesAmong(values) },
    ...{
      run: name,
      setting: sizeText(size),
      ...size,
      lr: rateText(lr),
      min_lr: rateText(minLr),
      seed,
      unit,
      warmup,
    },
  };
}

export function branchValues(
  sweep: Described,
  trainer: CommandTrainer,
  trunk: Trunk,
  branch: Branch,
): TemplateValues {
  const { tag, budget, decay, decayType, variant, values } = branch;
  return {
    ...(variant !== undefined && { variant }),
    ...trunkValues(sweep, trainer, trunk),
    ...{ ...variablesAmong(values), ...decayOf(sweep, branch)?.variables },
    min_lr: rateText(runSettings(sweep.settings, trunk, branch).minLr),
    ...{ tag, budget, branch: branch.branch, decay, decay_type: decayType },
  };
}

/** Without what its decay sets, so that all variants get the same stage. */
export function stageValues(
  sweep: Described,
  trainer: CommandTrainer,
  trunk: Trunk,
  branch: Branch,
  stage: Stage,
): TemplateValues {
  const { name, steps, settings, variables } = stage;
  const { decayType: shape } = runSettings({ ...sweep.settings, ...stage.inherited }, trunk);
  const ofBranch = branchValues({ ...sweep, decays: [] }, trainer, trunk, {
    ...branch,
    settings: undefined,
    decayType: shape,
  });
  const { lr, minLr, warmup, decayType, unit } = settings;
  const own = {
    lr: lr && rateText(lr),
    min_lr: minLr === undefined ? minLr : rateText(minLr),
    warmup,
    decay_type: decayType,
    unit,
  };
  const given = Object.entries(own).filter(
    (entry): entry is [string, string | number] => entry[1] !== undefined,
  );
  return { ...ofBranch, ...variables, ...Object.fromEntries(given), stage: name, steps };
}

export function decayTrainer(
  sweep: Variants,
  trainer: CommandTrainer,
  branch: Pick<Branch, 'variant'>,
): CommandTrainer {
  return { ...trainer, decay: decayOf(sweep, branch)?.command ?? trainer.decay };
}

/** A stage's results are read as a decay's are, unless that would find the decay's own file again. */
export function stageTrainer(
  trainer: CommandTrainer,
  { command, loss, finalCheckpoint }: Stage,
): CommandTrainer {
  const isOwn = (source: MetricSource | string | undefined) =>
    source !== undefined &&
    (typeof source === 'string'
      ? usesPlaceholder([source], 'out')
      : !('csv' in source) || usesPlaceholder([source.csv], 'out'));
  const ownOf = (sources?: Record<string, MetricSource>) =>
    sources && Object.fromEntries(Object.entries(sources).filter(([, source]) => isOwn(source)));
  return {
    ...{
      dir: trainer.dir,
      variables: trainer.variables,
      checkpoint: trainer.checkpoint,
      decay: command as string[],
    },
    ...(isOwn(trainer.logs) && { logs: trainer.logs }),
    loss: loss ?? (isOwn(trainer.loss) ? trainer.loss : undefined),
    finalCheckpoint:
      finalCheckpoint ?? (isOwn(trainer.finalCheckpoint) ? trainer.finalCheckpoint : undefined),
    valBySource: ownOf(trainer.valBySource),
    scores: ownOf(trainer.scores),
  };
}
