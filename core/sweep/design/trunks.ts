/** Crosses a request's sizes, rates, seeds and varied values into the trunks that it asks for. */
import { cross, sort } from 'd3-array';
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';
import type { Settings } from '../../train/settings/settings.ts';
import { AXES, parseSize, sizeText, type ModelSize } from './axes.ts';
import { fingerprint } from './changes.ts';
import type { Recipe, SweepRequest, Trunk } from './schema.ts';
import { combinations, distinctValues, recipeName, settingsFor, type Vary } from './vary.ts';

const MAX_BRANCHES = 500;

/** `factors` has the length of each list that is crossed. */
export function checkCount(factors: Record<string, number>): void {
  const branches = Object.values(factors).reduce((product, count) => product * count, 1);
  if (branches <= MAX_BRANCHES) return;
  const crossed = Object.entries(factors).flatMap(([name, count]) =>
    count > 1 ? `${formatInteger(count)} ${name}` : [],
  );
  throw refusal(
    'sweep-too-large',
    `The sweep would have ${formatInteger(branches)} branches, and the limit is ${MAX_BRANCHES}.${crossed.length > 1 ? ` It crosses ${crossed.join(' × ')}.` : ''}`,
    'Use fewer budgets, model sizes, rates, seeds or variants, or split it into several sweeps.',
  );
}

export const valueCounts = (vary: Vary): Record<string, number> =>
  Object.fromEntries(Object.entries(vary).map(([key, values]) => [`values of ${key}`, values.length]));

export type TrunkAxes = Omit<Trunk, 'name'>;
export const trunkKey = ({ size, lr, seed, values = {} }: TrunkAxes): string =>
  `${sizeText(size)} ${lr} ${seed} ${fingerprint(values)}`;

/** Undefined if it is empty, so that a sweep that varies nothing stores nothing. */
export const unlessEmpty = <T extends object>(value: T): T | undefined =>
  Object.keys(value).length > 0 ? value : undefined;

interface Crossing {
  request: SweepRequest & { vary: Vary };
  settings: Settings;
  recipes: Recipe[];
  external: boolean;
  /** The values to take of each key that has trunks of its own. */
  vary: Vary;
  /** How many branches each trunk gets, as `checkCount` takes them. */
  perTrunk: Record<string, number>;
}

const SIZE_KEYS = { n_embd: 'hidden', n_layer: 'depth', n_head: 'heads' } as const;

/** A list that the request leaves out has the values of the sweep that exists, or else the default. */
export function wantedTrunks(crossing: Crossing, existing: Trunk[]): TrunkAxes[] {
  const { request, settings, recipes, external, vary, perTrunk } = crossing;
  const given = AXES.filter(
    ({ list, varies }) =>
      list !== 'budgets' &&
      (request[list]?.length || varies.some((name) => request.settings[name] !== undefined)),
  ).map(({ list }) => list);
  const sizeParts = Object.fromEntries(
    Object.entries(SIZE_KEYS).flatMap(([key, part]) =>
      key in request.vary ? [[part, request.vary[key]]] : [],
    ),
  );
  const isVaried = Object.keys(request.vary).some((key) => key in vary || key in SIZE_KEYS);
  if (existing.length > 0 && given.length === 0 && !isVaried) return existing;
  const counts = { ...perTrunk, ...valueCounts({ ...vary, ...sizeParts }) };
  const listed = { 'model sizes': request.sizes, rates: request.rates, seeds: request.seeds };
  const lengths = Object.entries(listed).map(
    ([name, list]) => [name, new Set<unknown>(list).size || 1] as const,
  );
  checkCount({ ...counts, ...Object.fromEntries(lengths) });

  const trunks = combinations(vary).flatMap((values) => {
    const { nEmbd, nLayer, nHead, lr, ...own } = settingsFor(values, recipes, external);
    const single: TrunkAxes = {
      size: {
        hidden: nEmbd ?? settings.nEmbd,
        depth: nLayer ?? settings.nLayer,
        heads: nHead ?? settings.nHead,
      },
      lr: lr ?? settings.lr,
      seed: settings.seed,
    };
    const siblings = existing.filter((trunk) => recipeName(trunk.values) === recipeName(values));
    function unlisted(list: 'sizes' | 'rates' | 'seeds', ofRecipe?: number): TrunkAxes[] {
      if (existing.length === 0 || given.includes(list)) return [single];
      return siblings.length > 0 ? siblings : ofRecipe === undefined ? existing : [single];
    }
    const distinct = <T>(list: T[] | undefined, otherwise: T[]) =>
      distinctValues(list?.length ? list : otherwise);

    const bases = distinct(
      request.sizes?.map(parseSize),
      unlisted('sizes', nEmbd ?? nLayer ?? nHead).map(({ size }) => size),
    );
    const sizes = distinctValues(
      cross(bases, combinations(sizeParts), (size, parts): ModelSize => ({ ...size, ...parts })),
    );
    const rates = distinct(
      request.rates,
      unlisted('rates', lr).map((trunk) => trunk.lr),
    );
    const seeds = distinct(
      request.seeds,
      unlisted('seeds').map(({ seed }) => seed),
    );
    checkCount({
      ...perTrunk,
      ...valueCounts(vary),
      'model sizes': sizes.length,
      rates: rates.length,
      seeds: seeds.length,
    });
    return cross(seeds, rates).flatMap(([seed, rate]) =>
      sizes.map((size) => ({
        size,
        lr: rate,
        seed,
        values: unlessEmpty(values),
        settings: unlessEmpty(own),
      })),
    );
  });
  // Seed by seed, so that a whole comparison is there early.
  const order = distinctValues(trunks.map(({ seed }) => seed));
  return sort(trunks, ({ seed }) => order.indexOf(seed));
}
