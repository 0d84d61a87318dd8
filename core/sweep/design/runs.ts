/** The settings and the text of the single run that a trunk, a branch or a stage equals. */
import { decayLength } from '../../train/settings/schedule.ts';
import { textOf, type TrainingText } from '../../train/settings/schema.ts';
import { hasDefault, withDefaults, type Settings } from '../../train/settings/settings.ts';
import type { Branch, Decay, Stage, Trunk, Variants } from './schema.ts';

/** Of the wsd run that a branch equals, or without one, of the trunk. */
export function runSettings(shared: Settings, trunk: Omit<Trunk, 'name'>, branch?: Branch): Settings {
  const { size, lr, seed } = trunk;
  const model = {
    ...shared,
    ...trunk.settings,
    nEmbd: size.hidden,
    nLayer: size.depth,
    nHead: size.heads,
    lr,
    seed,
  };
  if (!branch) return model;
  const { budget: steps, decayRatio, minDecay, decayType } = branch;
  return { ...model, ...branch.settings, steps, decayRatio, minDecay, decayType };
}

/**
 * A stage has its trunk's settings under its own, and none of its decay's, so that it treats all variants alike. A warmup
 * that it inherits and has no room for becomes a tenth of what comes before its decay.
 */
export function stageSettings(shared: Settings, trunk: Trunk, stage: Stage): Settings {
  const { settings: own, steps } = stage;
  const base = runSettings({ ...shared, ...stage.inherited }, trunk);
  const inherited = {
    ...base,
    ...(hasDefault(base, 'minLr') && { minLr: undefined }),
    ...(base.unit !== (own.unit ?? 'steps') && { minDecay: undefined }),
  };
  const settings = withDefaults({ ...inherited, unit: 'steps', ...own, steps, newSchedule: true });
  const { schedule, unit, decayRatio, minDecay, warmup, batchSize, blockSize } = settings;
  if (own.warmup !== undefined || unit === 'epochs') return settings;
  const stable = steps - (schedule === 'wsd' ? decayLength(steps, decayRatio, minDecay) : 1);
  const room = Math.max(0, unit === 'tokens' ? stable / (batchSize * blockSize) : stable);
  return warmup <= room ? settings : { ...settings, warmup: Math.floor(room / 10) };
}

export const decayOf = ({ decays }: Variants, { variant }: Pick<Branch, 'variant'>): Decay | undefined =>
  decays?.find(({ name }) => name === variant);

export function trunkText(shared: TrainingText, { values = {} }: Pick<Trunk, 'values'>): TrainingText {
  const data = 'data' in values ? ([values.data].flat() as string[]) : shared.data;
  const mix = 'mix' in values ? (values.mix as number[]) : shared.mix;
  return textOf({ ...shared, data, mix });
}

/** The text of a decay or a stage. One with its own `data` inherits no mix. */
export function changedText(ofTrunk: TrainingText, change: Partial<TrainingText> = {}): TrainingText {
  const {
    data = ofTrunk.data,
    valData = ofTrunk.valData,
    field = ofTrunk.field,
    encoding = ofTrunk.encoding,
  } = change;
  return textOf({
    data,
    valData,
    mix: change.mix ?? (change.data ? undefined : ofTrunk.mix),
    field,
    encoding,
  });
}

/** Equal for texts that have the same files and tokens, whatever their shares. */
export const textKey = ({ data, valData, mix, field, encoding }: TrainingText): string =>
  JSON.stringify([data, valData, mix !== undefined, field, encoding]);
