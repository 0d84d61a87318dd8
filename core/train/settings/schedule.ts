/** The learning rate at each step. The form draws the very curve that the trainer follows. */
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { MAX_STEPS, type Settings } from './settings.ts';

/** Steps count from 0, from the very start of the model's training. */
export interface Schedule {
  startStep: number;
  totalSteps: number;
  /** The first step of the warmup, and how many steps it takes. */
  warmupStart: number;
  warmup: number;
  /** The first step of the decay: the end of the warmup for a cosine, and the branch point for wsd. */
  decayStart: number;
  shape: Settings['decayType'];
  peak: number;
  floor: number;
}

const SHAPES: Record<Schedule['shape'], (progress: number) => number> = {
  cosine: (progress) => (1 + Math.cos(Math.PI * progress)) / 2,
  linear: (progress) => 1 - progress,
  sqrt: (progress) => 1 - Math.sqrt(progress),
};

export function learningRateAt(
  { warmupStart, warmup, decayStart, totalSteps, shape, peak, floor }: Schedule,
  step: number,
): number {
  if (step - warmupStart < warmup) return (peak * (step - warmupStart + 1)) / warmup;
  if (step < decayStart) return peak;
  return floor + (peak - floor) * SHAPES[shape]((step - decayStart) / Math.max(1, totalSteps - decayStart));
}

/** The tolerance keeps 0.07 × 100, which is a hair above 7 in floating point, from becoming 8. */
export function decayLength(budget: number, ratio: number, minimum: number): number {
  return Math.max(0, Math.ceil(Math.max(ratio * budget, minimum) - 1e-9));
}

export function toSteps(
  amount: number,
  settings: Pick<Settings, 'unit' | 'batchSize' | 'blockSize'>,
  trainingTokens: number,
): number {
  const tokensPerStep = settings.batchSize * settings.blockSize;
  if (settings.unit === 'epochs') return amount * Math.ceil(trainingTokens / tokensPerStep);
  return settings.unit === 'tokens' ? Math.ceil(amount / tokensPerStep) : amount;
}

/** How far into its schedule a run begins, whose checkpoint has trained for `startStep` steps. */
export const stepsIntoSchedule = (
  { newSchedule }: Pick<Settings, 'newSchedule'>,
  startStep: number,
): number => (newSchedule ? 0 : startStep);

export function makeSchedule(settings: Settings, startStep: number, trainingTokens: number): Schedule {
  const { steps: budget, unit, warmup, lr: peak, minLr: floor } = settings;
  const totalSteps = startStep + toSteps(budget, settings, trainingTokens);
  if (totalSteps > MAX_STEPS) {
    const message = `The run would take ${formatInteger(totalSteps)} steps, and the limit is ${formatInteger(MAX_STEPS)}.`;
    throw refusal('too-many-steps', message, 'Lower {setting:steps}, or check {setting:unit}.');
  }
  const warmupStart = startStep - stepsIntoSchedule(settings, startStep);
  const common = { startStep, totalSteps, warmupStart, warmup, peak, floor };
  if (settings.schedule === 'cosine') return { ...common, decayStart: warmupStart + warmup, shape: 'cosine' };

  const stable = budget - decayLength(budget, settings.decayRatio, settings.minDecay);
  // A checkpoint may be all of the stable part.
  if (stable < 0 || (stable === 0 && warmupStart === startStep)) {
    const message = `The decay would take all ${formatInteger(budget)} ${unit}, and leave no stable part.`;
    const hint = 'Raise {setting:steps}, or lower {setting:decayRatio} or {setting:minDecay}.';
    throw refusal('no-stable-part', message, hint);
  }
  const decayStart = startStep + toSteps(stable, settings, trainingTokens);
  const beforeDecay = decayStart - warmupStart;
  if (beforeDecay < warmup) {
    const message = `The decay would start at step ${beforeDecay}, inside the warmup of ${warmup} steps.`;
    const hint = `Raise {setting:steps}, or lower {setting:warmup} to ${beforeDecay} or less.`;
    throw refusal('decay-in-warmup', message, hint);
  }
  return { ...common, decayStart, shape: settings.decayType };
}
