/**
 * Crosses a request's budgets with its sizes, rates and seeds, and adds what is new to the sweep that exists.
 * Names that were given once stay. Pure, so the form refuses and counts as the user types.
 */
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import {
  SETTING_NAMES,
  requireSound,
  withDefaults,
  type SettingName,
  type Settings,
} from '../../train/settings/settings.ts';
import type { Branch, SweepRecord, Trunk } from '../record.ts';
import { planBudgets, type BudgetPlan } from './budgets.ts';
import { parseSize, sizeText } from './lists.ts';
import { branchTag, trunkName } from './names.ts';
import type { SweepRequest } from './request.ts';

export const MAX_BRANCHES = 500;

/** Settings that differ from trunk to trunk or from branch to branch, or that change no result. */
const FREE: SettingName[] = [
  ...(['nEmbd', 'nLayer', 'nHead', 'lr', 'seed', 'steps', 'decayRatio', 'minDecay', 'decayType'] as const),
  ...(['evalInterval', 'saveInterval', 'keep', 'engine', 'device'] as const),
];

export type Grid = Pick<SweepRecord, 'settings' | 'trunks' | 'branches'>;

export interface Design extends Grid {
  /** The branches that this request is for, whether new or not, trunk by trunk. */
  wanted: Branch[];
  /** For one trunk. Null if the request names no budgets, and only resumes. */
  budgets: BudgetPlan | null;
  notes: string[];
}

function sharedSettings({ settings: given, trainer }: SweepRequest, existing: Grid | null): Settings {
  if (given.schedule === 'cosine') {
    throw refusal(
      'bad-setting',
      'A sweep branches off a constant rate, so {setting:schedule} cannot be cosine.',
      'Leave it out. For a cosine in the decay alone, use {setting:decayType=cosine}.',
    );
  }
  // Only a job's last checkpoint is ever needed. Another trainer's warmup is known only if it is given.
  if (!existing) return withDefaults({ keep: 1, ...(trainer && { warmup: 0 }), ...given, schedule: 'wsd' });
  const fixed = SETTING_NAMES.filter((name) => !FREE.includes(name) && given[name] !== undefined);
  const changed = fixed.find((name) => given[name] !== existing.settings[name]);
  if (changed)
    throw mismatch(`{setting:${changed}}`, String(existing.settings[changed]), String(given[changed]));
  return { ...existing.settings, ...given };
}

export function mismatch(what: string, stored: string, given: string): Error {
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
    'Use fewer budgets, settings, rates or seeds, or split it into several sweeps.',
  );
}

type Unnamed = Omit<Trunk, 'name'>;
const keyOf = ({ size, lr, seed }: Unnamed) => `${sizeText(size)} ${lr} ${seed}`;

/** An axis that the request leaves out has the values of the sweep that exists, or else the default. */
function wantedTrunks(request: SweepRequest, settings: Settings, existing: Trunk[]): Unnamed[] {
  const given = request.settings;
  const ownSize = sizeText({ hidden: settings.nEmbd, depth: settings.nLayer, heads: settings.nHead });
  const axis = <T>(list: T[] | undefined, single: unknown, own: T, pick: (trunk: Trunk) => T) => {
    const asked = list?.length ? list : single !== undefined || existing.length === 0 ? [own] : null;
    return { asked: asked !== null, values: [...new Set(asked ?? existing.map(pick))] };
  };
  const listedSizes = request.sizes?.map((size) => sizeText(parseSize(size)));
  const sizes = axis(listedSizes, given.nEmbd ?? given.nLayer ?? given.nHead, ownSize, ({ size }) =>
    sizeText(size),
  );
  const rates = axis(request.rates, given.lr, settings.lr, ({ lr }) => lr);
  const seeds = axis(request.seeds, given.seed, settings.seed, ({ seed }) => seed);
  if (![sizes, rates, seeds].some(({ asked }) => asked)) return existing;
  checkCount(sizes.values.length * rates.values.length * seeds.values.length);
  return seeds.values.flatMap((seed) =>
    rates.values.flatMap((lr) => sizes.values.map((size) => ({ size: parseSize(size), lr, seed }))),
  );
}

/** The settings of the single wsd run that a branch equals. */
export function runSettings(shared: Settings, { size, lr, seed }: Unnamed, branch?: Branch): Settings {
  const model = { ...shared, nEmbd: size.hidden, nLayer: size.depth, nHead: size.heads, lr, seed };
  if (!branch) return model;
  const { budget: steps, decayRatio, minDecay, decayType } = branch;
  return { ...model, steps, decayRatio, minDecay, decayType };
}

function overridden({ settings, sizes, rates, seeds }: SweepRequest): string[] {
  const overrides = [
    ['{setting:budgets}', true, ['steps']],
    ['{setting:settings}', sizes?.length, ['nEmbd', 'nLayer', 'nHead']],
    ['{setting:lrs}', rates?.length, ['lr']],
    ['{setting:seeds}', seeds?.length, ['seed']],
  ] as const;
  return overrides.flatMap(([flag, listed, names]) => {
    const unused = names.filter((name) => listed && settings[name] !== undefined);
    return unused.length > 0
      ? `${flag} takes the place of ${unused.map((key) => `{setting:${key}}`).join(', ')}.`
      : [];
  });
}

function runnable(budgets: number[], settings: Settings): BudgetPlan {
  const plan = planBudgets(budgets, settings);
  if (plan.branches.length === 0) {
    const hint = 'Give larger {setting:budgets}, or lower {setting:decayRatio} or {setting:minDecay}.';
    throw refusal('no-stable-part', `No budget is left. ${plan.skipped[0].reason}`, hint);
  }
  if (plan.branches[0].decay === 0)
    throw refusal(
      'no-decay',
      'The branches would have no decay.',
      'Raise {setting:decayRatio} or {setting:minDecay} above 0.',
    );
  return plan;
}

export function designSweep(request: SweepRequest, existing: Grid | null): Design {
  // Each by itself first, since heads and rates can be judged only trunk by trunk.
  for (const name of SETTING_NAMES.filter((each) => !['nEmbd', 'nHead', 'lr', 'minLr'].includes(each)))
    requireSound({ [name]: request.settings[name] });
  const settings = sharedSettings(request, existing);
  const budgets = request.budgets || !existing ? runnable(request.budgets ?? [], settings) : null;
  const trunks = [...(existing?.trunks ?? [])];
  const branches = [...(existing?.branches ?? [])];
  const asked = wantedTrunks(request, settings, trunks);
  // With no budgets named, a new trunk gets those that the sweep has.
  const points = (
    budgets ??
    runnable(
      branches.map(({ budget }) => budget),
      settings,
    )
  ).branches;
  checkCount(asked.length * (budgets ? points.length : 1));
  // Only Anneal's own attention needs heads that divide the width.
  for (const trunk of asked)
    requireSound({ ...runSettings(settings, trunk), ...(request.trainer && { nHead: 1 }) });

  const differs = (pick: (trunk: Unnamed) => number) => new Set([...trunks, ...asked].map(pick)).size > 1;
  const varies = { lr: differs(({ lr }) => lr), seed: differs(({ seed }) => seed) };
  const { unit, decayRatio, minDecay, decayType } = settings;
  const shape = branches.some((branch) => branch.decayType !== decayType) ? decayType : undefined;
  const add = <T>(list: T[], item: T) => list[list.push(item) - 1];
  const wanted = asked.flatMap((unnamed) => {
    const known = trunks.find((trunk) => keyOf(trunk) === keyOf(unnamed));
    const trunk = known ?? add(trunks, { name: trunkName(unnamed, varies), ...unnamed });
    const own = branches.filter((branch) => branch.trunk === trunk.name);
    if (known && !budgets) return own;
    return points.map(
      (point) =>
        own.find(
          (each) =>
            each.budget === point.budget && each.branch === point.branch && each.decayType === decayType,
        ) ??
        add(branches, {
          tag: branchTag(trunk, point, unit, shape),
          trunk: trunk.name,
          ...point,
          decayRatio,
          minDecay,
          decayType,
        }),
    );
  });
  checkCount(branches.length);
  const notes = [...overridden(request), ...(budgets?.skipped.map(({ reason }) => reason) ?? [])];
  return { settings, trunks, branches, wanted, budgets, notes };
}

/** The trunks that have some of these branches, each with its own in the order in which they leave it. */
export function byTrunk(trunks: Trunk[], branches: Branch[]): [Trunk, Branch[]][] {
  return trunks
    .map((trunk): [Trunk, Branch[]] => [
      trunk,
      branches
        .filter((each) => each.trunk === trunk.name)
        .sort((a, b) => a.branch - b.branch || a.budget - b.budget),
    ])
    .filter(([, own]) => own.length > 0);
}
