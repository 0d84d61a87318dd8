/**
 * Crosses a request's budgets with its sizes, rates and seeds, and adds what is new to the sweep that exists. It reads
 * no file, so the form can run it as the user types.
 */
import { cross, group } from 'd3-array';
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import { presetSettings } from '../../train/settings/presets.ts';
import {
  SETTING_NAMES,
  requireValidSettings,
  withDefaults,
  type SettingName,
  type Settings,
} from '../../train/settings/settings.ts';
import { AXES, parseSize, rateText, sizeText, type ModelSize } from './axes.ts';
import { planBudgets, type BranchPoint, type BudgetPlan } from './budgets.ts';
import type { Branch, SweepRequest, Trunk } from './schema.ts';

const MAX_BRANCHES = 500;
export const UNIT_ABBREVIATIONS: Record<Settings['unit'], string> = {
  steps: 'st',
  epochs: 'ep',
  tokens: 'tok',
};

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
  const settings = presetSettings(preset, Boolean(request.initFrom), [...listed, 'schedule']);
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

interface Grid {
  settings: Settings;
  trunks: Trunk[];
  branches: Branch[];
}

export interface Design extends Grid {
  /** The branches that this request is for, whether new or not, trunk by trunk. */
  wanted: Branch[];
  /** For one trunk. Null if the request names no budgets, and only resumes. */
  budgets: BudgetPlan | null;
  notes: string[];
}

function sharedSettings(given: Partial<Settings>, existing: Grid | null, external: boolean): Settings {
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

/** The refusal of a request that contradicts the sweep that exists. */
export function sweepMismatch(what: string, stored: string, given: string): Error {
  return refusal(
    'sweep-mismatch',
    `The sweep in this folder has ${what} ${stored}, not ${given}, and its trunks cannot serve both.`,
    'Leave that out to add to the sweep, or choose another {setting:out} for a new one.',
  );
}

function checkCount(branches: number): void {
  if (branches <= MAX_BRANCHES) return;
  throw refusal(
    'sweep-too-large',
    `The sweep would have ${formatInteger(branches)} branches, and the limit is ${MAX_BRANCHES}.`,
    'Use fewer budgets, model sizes, rates or seeds, or split it into several sweeps.',
  );
}

type TrunkAxes = Pick<Trunk, 'size' | 'lr' | 'seed'>;
const keyOf = ({ size, lr, seed }: TrunkAxes) => `${sizeText(size)} ${lr} ${seed}`;
const sizeName = ({ hidden, depth, heads }: ModelSize) => `h${hidden}_d${depth}_n${heads}`;

/** As `h128_d24_n2_lr5e-4_s2`, with the rate and the seed only if the sweep has several. */
function trunkName({ size, lr, seed }: TrunkAxes, all: TrunkAxes[]): string {
  const rate = all.some((other) => other.lr !== lr) ? `_lr${rateText(lr)}` : '';
  return sizeName(size) + rate + (all.some((other) => other.seed !== seed) ? `_s${seed}` : '');
}

/** `h128_d24_n2_ep18_d2` leaves its trunk at epoch 18, and decays for 2. */
function branchTag(trunk: Trunk, { branch, decay }: BranchPoint, unit: Settings['unit']): string {
  return trunk.name.replace(sizeName(trunk.size), `$&_${UNIT_ABBREVIATIONS[unit]}${branch}_d${decay}`);
}

/** An axis that the request leaves out has the values of the sweep that exists, or else the default. */
function wantedTrunks(request: SweepRequest, settings: Settings, existing: Trunk[]): TrunkAxes[] {
  const given = AXES.filter(
    ({ list, varies }) =>
      request[list]?.length || varies.some((name) => request.settings[name] !== undefined),
  ).map(({ list }) => list);
  if (existing.length > 0 && given.every((list) => list === 'budgets')) return existing;
  const { nEmbd: hidden, nLayer: depth, nHead: heads } = settings;
  const single: TrunkAxes = { size: { hidden, depth, heads }, lr: settings.lr, seed: settings.seed };
  const unlisted = (list: (typeof given)[0]) =>
    existing.length === 0 || given.includes(list) ? [single] : existing;
  const distinct = <T>(listed: T[] | undefined, otherwise: T[]) => [
    ...new Set(listed?.length ? listed : otherwise),
  ];

  const listedSizes = request.sizes?.map((size) => sizeText(parseSize(size)));
  const sizes = distinct(
    listedSizes,
    unlisted('sizes').map(({ size }) => sizeText(size)),
  );
  const rates = distinct(
    request.rates,
    unlisted('rates').map(({ lr }) => lr),
  );
  const seeds = distinct(
    request.seeds,
    unlisted('seeds').map(({ seed }) => seed),
  );
  checkCount(sizes.length * rates.length * seeds.length);
  return cross(seeds, rates).flatMap(([seed, lr]) =>
    sizes.map((size) => ({ size: parseSize(size), lr, seed })),
  );
}

/** The settings of the single wsd run that a branch equals. */
export function runSettings(shared: Settings, { size, lr, seed }: TrunkAxes, branch?: Branch): Settings {
  const model = { ...shared, nEmbd: size.hidden, nLayer: size.depth, nHead: size.heads, lr, seed };
  if (!branch) return model;
  const { budget: steps, decayRatio, minDecay, decayType } = branch;
  return { ...model, steps, decayRatio, minDecay, decayType };
}

function overrideNotes(request: SweepRequest): string[] {
  return AXES.filter(({ list }) => list === 'budgets' || request[list]?.length).flatMap(({ key, varies }) => {
    const unused = varies
      .filter((name) => request.settings[name] !== undefined)
      .map((name) => `{setting:${name}}`);
    return unused.length > 0 ? `{setting:${key}} takes the place of ${unused.join(', ')}.` : [];
  });
}

function runnableBudgets(budgets: number[], settings: Settings): BudgetPlan {
  const plan = planBudgets(budgets, settings);
  if (plan.branches.length === 0) {
    const hint = 'Give larger {setting:budgets}, or lower {setting:decayRatio} or {setting:minDecay}.';
    throw refusal('no-stable-part', `No budget is left. ${plan.skipped[0].reason}`, hint);
  }
  if (plan.branches[0].decay > 0) return plan;
  const hint = 'Raise {setting:decayRatio} or {setting:minDecay} above 0.';
  throw refusal('no-decay', 'The branches would have no decay.', hint);
}

/** Given a new trunk or branch under its usual name, it returns the name that it gets. */
export interface Naming {
  trunk(trunk: Trunk): string;
  branch(branch: Branch, trunk: Trunk): string;
}
const USUAL_NAMES: Naming = { trunk: ({ name }) => name, branch: ({ tag }) => tag };

/** Trunks and branches that exist keep their names. */
export function designSweep(
  request: SweepRequest,
  existing: Grid | null,
  external = request.trainer !== undefined,
  naming = USUAL_NAMES,
): Design {
  // Each by itself first, since heads and rates can be checked only trunk by trunk.
  for (const name of SETTING_NAMES.filter((each) => !['lr', 'minLr'].includes(each)))
    requireValidSettings({ [name]: request.settings[name] }, true);
  const settings = sharedSettings(request.settings, existing, external);
  const trunks = [...(existing?.trunks ?? [])];
  const branches = [...(existing?.branches ?? [])];
  // With no budgets named, a new trunk gets those that the sweep has.
  const plan = runnableBudgets(request.budgets ?? branches.map(({ budget }) => budget), settings);
  const budgets = request.budgets ? plan : null;
  const asked = wantedTrunks(request, settings, trunks);
  checkCount(asked.length * (budgets?.branches.length ?? 1));
  // Only Anneal's own attention needs heads that divide the width.
  for (const trunk of asked)
    requireValidSettings(runSettings(settings, trunk), external || Boolean(request.initFrom));

  const { unit, decayRatio, minDecay, decayType } = settings;
  const suffix = branches.some((branch) => branch.decayType !== decayType) ? `_${decayType}` : '';
  const add = <T>(list: T[], item: T) => list[list.push(item) - 1];
  const wanted = asked.flatMap((axes) => {
    const known = trunks.find((trunk) => keyOf(trunk) === keyOf(axes));
    const usual = { name: trunkName(axes, [...trunks, ...asked]), ...axes };
    const trunk = known ?? add(trunks, { ...usual, name: naming.trunk(usual) });
    const own = branches.filter((branch) => branch.trunk === trunk.name);
    if (known && !budgets) return own;
    return plan.branches.map((point) => {
      const same = own.find(
        (each) =>
          each.budget === point.budget && each.branch === point.branch && each.decayType === decayType,
      );
      const tag = branchTag(trunk, point, unit) + suffix;
      const branch = { tag, trunk: trunk.name, ...point, decayRatio, minDecay, decayType };
      return same ?? add(branches, { ...branch, tag: naming.branch(branch, trunk) });
    });
  });
  checkCount(branches.length);
  const notes = [...overrideNotes(request), ...(budgets?.skipped.map(({ reason }) => reason) ?? [])];
  return { settings, trunks, branches, wanted, budgets, notes };
}

/** The trunks that have some of these branches, each with its own in the order in which they leave it. */
export function branchesByTrunk(trunks: Trunk[], branches: Branch[]): [Trunk, Branch[]][] {
  const sorted = branches.toSorted((a, b) => a.branch - b.branch || a.budget - b.budget);
  const own = group(sorted, ({ trunk }) => trunk);
  return trunks.filter(({ name }) => own.has(name)).map((trunk) => [trunk, own.get(trunk.name) as Branch[]]);
}
