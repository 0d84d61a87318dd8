/**
 * Gives each trunk of a request a branch for every budget and variant, and adds what is new to the sweep that exists. It
 * reads no file, so the form can run it as the user types.
 */
import { cross, group } from 'd3-array';
import { refusal } from '../../system/errors.ts';
import { SETTING_NAMES, requireValidSettings, type Settings } from '../../train/settings/settings.ts';
import { sizeText } from './axes.ts';
import { allDecayPlan, planBudgets, type BudgetPlan } from './budgets.ts';
import { changeLabel, fingerprint, inVariant, joinChanges, variantWords, within } from './changes.ts';
import { keyOf, LISTED_KEYS, sharesTrunk } from './keys.ts';
import { branchTag, freeName, slug, trunkName, valuesSuffix } from './names.ts';
import { runSettings, stageSettings } from './runs.ts';
import type { Branch, Decay, SweepRequest, Trunk, Values } from './schema.ts';
import { overrideNotes, sharedSettings } from './shared-settings.ts';
import { checkCount, trunkKey, unlessEmpty, valueCounts, wantedTrunks } from './trunks.ts';
import {
  combinations,
  recordedVary,
  settingsFor,
  withCheckedVary,
  withNewKeys,
  type Grid,
  type Vary,
} from './vary.ts';

export interface Design extends Omit<Grid, 'trainer'> {
  /** The branches that this request is for, whether new or not, trunk by trunk. */
  wanted: Branch[];
  /** For the first trunk and variant. Null if the request names no budgets, and only resumes. */
  budgets: BudgetPlan | null;
  notes: string[];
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

/** One way to decay, which every trunk and budget gets. */
interface Variant {
  values: Values;
  decay?: Decay;
  settings: Partial<Settings>;
}

function variantsOf(vary: Vary, decays: Decay[], external: boolean, isAllDecay?: boolean): Variant[] {
  const named = decays.length > 0 ? decays : [undefined];
  return cross(named, combinations(vary), (decay, values) => {
    const varied = settingsFor(values, [], external);
    const both = Object.keys(varied).find((name) => decay && name in decay.settings);
    if (both && decay) {
      const message = `{setting:vary} has ${keyOf(both)}, and so has ${changeLabel('decay', decay)}.`;
      throw refusal('bad-variant', message, 'Set it in only one place.');
    }
    const settings = { ...varied, ...decay?.settings };
    if (isAllDecay && (settings.decayRatio ?? settings.minDecay) !== undefined) {
      const message =
        'With {setting:branchFrom} each budget is all decay, so a variant has no length of its own.';
      throw refusal('bad-variant', message, 'Give the lengths as {setting:budgets}.');
    }
    return { values, decay, settings };
  });
}

/** The plain branches of a sweep that gains decays are those of the first decay that changes nothing. */
function withPlainDecay(branches: Branch[], existing: Grid | null, decays: Decay[]): Branch[] {
  const isPlain = (decay: Decay) => fingerprint(decay) === fingerprint({ name: decay.name, settings: {} });
  const plain = existing?.decays?.length ? undefined : decays.find(isPlain);
  return plain ? branches.map((branch) => ({ ...branch, variant: plain.name })) : branches;
}

const branchKey = ({ trunk, budget, branch, decayType, variant, values = {} }: Branch) =>
  fingerprint([trunk, budget, branch, decayType, variant, values]);

/** Trunks and branches that exist keep their names. */
export function designSweep(
  given: SweepRequest,
  existing: Grid | null,
  external = given.trainer !== undefined,
  naming = USUAL_NAMES,
): Design {
  // Each by itself first, since heads and rates can be checked only trunk by trunk.
  for (const name of SETTING_NAMES.filter(
    (each) => each in given.settings && each !== 'lr' && each !== 'minLr',
  ))
    requireValidSettings({ [name]: given.settings[name] }, true);
  const stored = existing?.trainer && 'command' in existing.trainer ? existing.trainer.command : undefined;
  const trainer = given.trainer ?? stored;
  const request = withCheckedVary(given, existing, trainer);
  const settings = sharedSettings(request, existing, external);
  const { recipes, decays, stages } = joinChanges(request, existing, settings, external);
  const isAllDecay = existing ? existing.isAllDecay : request.branchFrom !== undefined || undefined;
  const { trunks, branches: labelled } = withNewKeys(existing, request.vary, trainer);
  const branches = withPlainDecay(labelled, existing, decays);

  // A key stays with the trunks or the branches that have it, even if the trainer's commands have changed since.
  const isOfBranch = (key: string) =>
    trunks.length > 0 ? !(key in (trunks[0].values ?? {})) : sharesTrunk(key, trainer);
  const varied = Object.entries({ ...existing?.vary, ...request.vary }).filter(
    ([key]) => !LISTED_KEYS.includes(key),
  );
  const ofBranches = Object.fromEntries(varied.filter(([key]) => isOfBranch(key)));
  const ofTrunks = Object.fromEntries(varied.filter(([key]) => !isOfBranch(key)));
  const askedDecays = request.decays?.length ? request.decays : decays;
  const perTrunk = {
    budgets: new Set(request.budgets).size || 1,
    decays: askedDecays.length || 1,
    ...valueCounts(ofBranches),
  };
  const asked = wantedTrunks({ request, settings, recipes, external, vary: ofTrunks, perTrunk }, trunks);
  checkCount(perTrunk);
  const variants = variantsOf(ofBranches, askedDecays, external, isAllDecay);
  const asksForBranches =
    request.budgets || request.decays?.length || Object.keys(request.vary).some((key) => key in ofBranches);

  const names = new Set(
    [...trunks.map(({ name }) => name), ...branches.map(({ tag }) => tag)].map((name) => name.toLowerCase()),
  );
  function unique(stem: string): string {
    // Some disks do not tell capitals from small letters.
    const name = freeName(stem, (each) => names.has(each.toLowerCase()));
    names.add(name.toLowerCase());
    return name;
  }
  const add = <T>(list: T[], item: T) => list[list.push(item) - 1];
  const known = new Map(branches.map((branch) => [branchKey(branch), branch]));
  const earlier = [...branches];
  const plans: BudgetPlan[] = [];

  /** With no budgets named, a trunk gets those that the sweep has at its size, or else at any. */
  function budgetsOf({ size }: Trunk): number[] {
    const alike = trunks.filter((trunk) => sizeText(trunk.size) === sizeText(size)).map(({ name }) => name);
    const own = earlier.filter(({ trunk }) => alike.includes(trunk));
    return request.budgets ?? (own.length > 0 ? own : earlier).map(({ budget }) => budget);
  }

  function branchesOf(trunk: Trunk, { values, decay, settings: own }: Variant): Branch[] {
    const run = { ...runSettings(settings, trunk), ...own };
    requireValidSettings(run, true);
    const plan = add(
      plans,
      isAllDecay ? allDecayPlan(budgetsOf(trunk)) : runnableBudgets(budgetsOf(trunk), run),
    );
    const { decayType } = run;
    const isShapeNew =
      !own.decayType && !trunk.settings?.decayType && earlier.some((each) => each.decayType !== decayType);
    const suffix =
      (isShapeNew ? `_${decayType}` : '') + valuesSuffix(values) + (decay ? `_${slug(decay.name)}` : '');
    return plan.branches.map((point) => {
      const { decayRatio, minDecay } = isAllDecay ? { decayRatio: 0, minDecay: point.budget } : run;
      const branch: Branch = {
        ...{ tag: branchTag(trunk, point, settings.unit) + suffix, trunk: trunk.name, ...point },
        ...{ decayRatio, minDecay, decayType },
        ...{ values: unlessEmpty(values), variant: decay?.name, settings: unlessEmpty(own) },
      };
      const named = () => add(branches, { ...branch, tag: unique(naming.branch(branch, trunk)) });
      return known.get(branchKey(branch)) ?? named();
    });
  }

  const wanted = asked.flatMap((axes) => {
    // Only Anneal's own attention needs heads that divide the width.
    inVariant(variantWords(axes.values), () =>
      requireValidSettings(runSettings(settings, axes), external || Boolean(request.initFrom ?? isAllDecay)),
    );
    const same = trunks.find((trunk) => trunkKey(trunk) === trunkKey(axes));
    const usual = { name: trunkName(axes, [...trunks, ...asked]), ...axes };
    const trunk = same ?? add(trunks, { ...usual, name: unique(naming.trunk(usual)) });
    for (const stage of external ? [] : stages)
      within(changeLabel('stage', stage), () =>
        requireValidSettings(stageSettings(settings, trunk, stage), true),
      );
    if (same && !asksForBranches) return branches.filter((branch) => branch.trunk === trunk.name);
    return variants.flatMap((variant) =>
      inVariant(variantWords(axes.values, variant.values, variant.decay?.name), () =>
        branchesOf(trunk, variant),
      ),
    );
  });
  checkCount({ branches: branches.length });
  const budgets = request.budgets ? plans[0] : null;
  const skipped = request.budgets ? plans.flatMap((plan) => plan.skipped.map(({ reason }) => reason)) : [];
  return {
    ...{ settings, trunks, branches, wanted, budgets, isAllDecay },
    vary: unlessEmpty(recordedVary(existing, request.vary, trunks, branches)),
    ...{ recipes: unlessEmpty(recipes), decays: unlessEmpty(decays), stages: unlessEmpty(stages) },
    notes: [...new Set([...overrideNotes(given), ...skipped])],
  };
}

/** The trunks that have some of these branches, each with its own in the order in which they leave it. */
export function branchesByTrunk(trunks: Trunk[], branches: Branch[]): [Trunk, Branch[]][] {
  const sorted = branches.toSorted((a, b) => a.branch - b.branch || a.budget - b.budget);
  const own = group(sorted, ({ trunk }) => trunk);
  return trunks.filter(({ name }) => own.has(name)).map((trunk) => [trunk, own.get(trunk.name) as Branch[]]);
}
