/** All that a sweep compares, and what follows each branch, as the form holds it. */
import { withCheckedVary } from '../../../core/sweep/design/vary.ts';
import type { Kind } from '../../../core/sweep/design/changes.ts';
import type { Recipe, Stage, SweepRequest, Variants } from '../../../core/sweep/design/schema.ts';
import type { Problem } from '../../../core/system/errors.ts';
import { withDefaults, type SettingName } from '../../../core/train/settings/settings.ts';
import { attempt } from '../../lib/attempt.ts';
import {
  changeTexts,
  readChange,
  type ChangeTexts,
  type ReadChange,
  type Surroundings,
} from './change-texts.ts';
import { readVaryRow, varyRow, type VaryRow } from './vary-texts.ts';

export type VariantTexts = Record<Kind, ChangeTexts[]> & { vary: VaryRow[] };

export const noVariants = (): VariantTexts => ({ vary: [], recipe: [], decay: [], stage: [] });

/** The settings of a recipe that a request's own list overrules, where it has that list. */
export const OVERRULED = { rates: ['lr'], sizes: ['nEmbd', 'nLayer', 'nHead'] } satisfies Record<
  string,
  SettingName[]
>;

/**
 * The recipes that the request runs, with the settings that count. Varied presets become recipes, since the form gives
 * every setting a value, and that would overrule all of a preset's.
 */
function recipesOf(request: SweepRequest): Recipe[] | undefined {
  const { value } = attempt(() => withCheckedVary(request, null, request.trainer));
  if (!value) return undefined;
  const names = value.vary.recipe ?? (request.trainer ? [] : value.vary.preset) ?? [];
  const overruled: string[] = (['rates', 'sizes'] as const).flatMap((list) =>
    request[list]?.length ? OVERRULED[list] : [],
  );
  return names
    .flatMap((name) => value.recipes?.find((recipe) => recipe.name === name) ?? [])
    .map((recipe) => ({
      ...recipe,
      settings: Object.fromEntries(
        Object.entries(recipe.settings).filter(([name]) => !overruled.includes(name)),
      ),
    }));
}

/** A stage keeps the decay that the sweep had when it was added. Where that has changed since, it becomes its own. */
function withOwnDecay(stage: Stage, { settings, trainer }: SweepRequest): Stage {
  const now = withDefaults(settings);
  const earlier = Object.entries((!trainer && stage.inherited) || {});
  const changed = earlier.filter(([name, value]) => value !== now[name as SettingName]);
  return { ...stage, settings: { ...Object.fromEntries(changed), ...stage.settings } };
}

export function variantTexts(request: SweepRequest, trunkPaths: string[]): VariantTexts {
  const external = request.trainer !== undefined;
  const recipes = recipesOf(request);
  const isRecipes = (key: string) => recipes && (key === 'recipe' || (key === 'preset' && !external));
  const varied = Object.entries(request.vary ?? {}).filter(([key]) => !isRecipes(key));
  const texts = (changes: Recipe[] = []) => changes.map((change) => changeTexts(change, trunkPaths));
  return {
    vary: varied.map(([key, values]) => varyRow(key, values, external)),
    recipe: texts(recipes ?? request.recipes),
    decay: texts(request.decays),
    stage: texts(request.stages?.map((stage) => withOwnDecay(stage, request))),
  };
}

export interface ReadVariants extends Record<Kind, ReadChange['problems'][]> {
  variants: Variants;
  /** For each row, as `recipe`, `decay` and `stage` have the problems of each of theirs. */
  vary: (Problem | undefined)[];
  /** The first of them all. */
  problem?: Problem;
}

export function readVariants(texts: VariantTexts, surroundings: Surroundings): ReadVariants {
  const rows = texts.vary.map((row, at) =>
    attempt(() => readVaryRow(row, texts.vary.slice(0, at), surroundings.external)),
  );
  const [recipe, decay, stage] = (['recipe', 'decay', 'stage'] as const).map((kind) =>
    texts[kind].map((each, at) => readChange(kind, each, texts[kind].slice(0, at), surroundings)),
  );
  const changes = (read: ReadChange[]) => (read.length > 0 ? read.map(({ change }) => change) : undefined);
  const problems = (read: ReadChange[]) => read.map((each) => each.problems);
  const vary = rows.map(({ problem }) => problem);
  return {
    variants: {
      vary:
        rows.length > 0 ? Object.fromEntries(rows.flatMap(({ value }) => (value ? [value] : []))) : undefined,
      recipes: changes(recipe),
      decays: changes(decay),
      stages: changes(stage) as Stage[] | undefined,
    },
    ...{ vary, recipe: problems(recipe), decay: problems(decay), stage: problems(stage) },
    problem: [
      ...vary,
      ...[...recipe, ...decay, ...stage].flatMap((each) => Object.values(each.problems)),
    ].find(Boolean),
  };
}
