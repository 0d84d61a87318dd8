/** The settings that all trunks of a sweep share: their defaults, and which of them a later request may change. */
import { refusal } from '../../system/errors.ts';
import { presetSettings } from '../../train/settings/presets.ts';
import {
  SETTING_NAMES,
  withDefaults,
  type SettingName,
  type Settings,
} from '../../train/settings/settings.ts';
import { AXES } from './axes.ts';
import { keyOf, LISTED_KEYS, settingOf } from './keys.ts';
import { sweepMismatch } from './mismatch.ts';
import type { SweepRequest } from './schema.ts';
import type { Grid, Vary } from './vary.ts';

const AXIS_SETTINGS = AXES.flatMap(({ varies }) => varies);
/** Branches that differ in these can share a trunk. */
const BRANCH_SETTINGS: SettingName[] = ['decayRatio', 'minDecay', 'decayType'];
/** A later request may change these. The engine and the device are checked against those that were chosen. */
const CHANGEABLE: SettingName[] = [
  ...AXIS_SETTINGS,
  ...BRANCH_SETTINGS,
  'evalInterval',
  'saveInterval',
  'keep',
  'engine',
  'device',
];
/** These reach an external trainer's templates, or shape its plan. */
const EXTERNAL_SETTINGS: SettingName[] = [...BRANCH_SETTINGS, 'unit', 'minLr', 'warmup'];

/** Whether the user chooses this setting once, for all trunks. */
export const isSharedSetting = (name: SettingName, external: boolean): boolean =>
  external ? EXTERNAL_SETTINGS.includes(name) : name !== 'schedule' && !AXIS_SETTINGS.includes(name);

/**
 * Adds the defaults in which a sweep differs from a single run. Only a job's last checkpoint is ever needed, and an
 * external trainer's warmup is known only if it is given.
 */
export function withSweepDefaults(given: Partial<Settings>, external = false): Partial<Settings> {
  return { keep: 1, ...(external && { warmup: 0 }), ...given, schedule: 'wsd' };
}

/** The request with a run's preset under its own settings. The sweep's lists and schedule overrule the preset's. */
export function withPreset(request: SweepRequest, preset: string | undefined): SweepRequest {
  const listed = AXES.filter(({ list }) => list === 'budgets' || request[list]?.length).flatMap(
    ({ varies }) => varies,
  );
  const varied = Object.keys(request.vary ?? {}).flatMap((key) => settingOf(keyOf(key)) ?? []);
  const settings = presetSettings(preset, Boolean(request.initFrom ?? request.branchFrom), [
    ...listed,
    ...varied,
    'schedule',
  ]);
  return { ...request, settings: { ...settings, ...request.settings } };
}

/** In the place of the help of a single run's setting. */
export const SWEEP_HELP: Partial<Record<SettingName, string>> = {
  unit: 'What the budgets count.',
  decayRatio: 'The share of each budget that decays.',
  minDecay: 'The shortest decay, in the budgets’ unit.',
  decayType: 'How the rate falls in a branch.',
  minLr: 'The rate at which each decay ends.',
};

type Request = SweepRequest & { vary: Vary };

export function sharedSettings(
  { settings: all, vary }: Request,
  existing: Grid | null,
  external: boolean,
): Settings {
  // What is varied has its values in the trunks and branches.
  const isShared = ([name]: [string, unknown]) =>
    !existing || !(keyOf(name) in vary) || LISTED_KEYS.includes(keyOf(name));
  const given: Partial<Settings> = Object.fromEntries(Object.entries(all).filter(isShared));
  if (given.schedule === 'cosine') {
    throw refusal(
      'bad-setting',
      'A sweep branches off a constant rate, so {setting:schedule} cannot be cosine.',
      'Leave it out. For a cosine in the decay alone, use {setting:decayType=cosine}.',
    );
  }
  if (!existing) return withDefaults(withSweepDefaults(given, external));
  const fixed = SETTING_NAMES.filter((name) => !CHANGEABLE.includes(name) && given[name] !== undefined);
  const changed = fixed.find((name) => given[name] !== existing.settings[name]);
  if (changed)
    throw sweepMismatch(`{setting:${changed}}`, String(existing.settings[changed]), String(given[changed]));
  return { ...existing.settings, ...given };
}

export function overrideNotes(request: SweepRequest): string[] {
  const varied = Object.keys(request.vary ?? {}).flatMap((key) => settingOf(key) ?? []);
  const lists = AXES.filter(({ list }) => list === 'budgets' || request[list]?.length);
  return [...lists, { key: 'vary', varies: varied }].flatMap(({ key, varies }) => {
    const unused = varies
      .filter((name) => request.settings[name] !== undefined)
      .map((name) => `{setting:${name}}`);
    return unused.length > 0 ? `{setting:${key}} takes the place of ${unused.join(', ')}.` : [];
  });
}
