/** The names of trunks and branches, which are those of their folders. */
import type { Settings } from '../../train/settings/settings.ts';
import { rateText, type ModelSize } from './axes.ts';
import type { BranchPoint } from './budgets.ts';
import type { Trunk, Values } from './schema.ts';
import { valueText } from './value-text.ts';

export const UNIT_ABBREVIATIONS: Record<Settings['unit'], string> = {
  steps: 'st',
  epochs: 'ep',
  tokens: 'tok',
};

/** Users' text as a part of a name. Underscores and plus signs are kept for setting the parts apart. */
export const slug = (text: string): string =>
  text
    .replace(/[^a-z\d.-]+/gi, '-')
    .slice(0, 24)
    .replace(/^-+(?!\d)|[-.]+$/g, '') || 'x';

/** As `_weight-decay0.1_optimizer-muon`. */
export function valuesSuffix(values: Values = {}): string {
  const parts = Object.entries(values).map(([key, value]) => {
    const text = slug(valueText(key, value));
    if (key === 'recipe' || key === 'preset') return `_${text}`;
    return `_${slug(key)}${/^\d/.test(text) ? '' : '-'}${text}`;
  });
  return parts.join('').slice(0, 70);
}

/** The first of `stem`, `stem_2`, `stem_3` and so on that is free. */
export function freeName(stem: string, isTaken: (name: string) => unknown): string {
  let name = stem;
  for (let copy = 2; isTaken(name); copy++) name = `${stem}_${copy}`;
  return name;
}

const sizeName = ({ hidden, depth, heads }: ModelSize) => `h${hidden}_d${depth}_n${heads}`;

/** As `h128_d24_n2_lr5e-4_s2`, with the rate and the seed only if the sweep has several. */
export function trunkName(
  { size, lr, seed, values }: Omit<Trunk, 'name'>,
  all: Omit<Trunk, 'name'>[],
): string {
  const rate = all.some((other) => other.lr !== lr) ? `_lr${rateText(lr)}` : '';
  const seeded = all.some((other) => other.seed !== seed) ? `_s${seed}` : '';
  return sizeName(size) + rate + seeded + valuesSuffix(values);
}

/** `h128_d24_n2_ep18_d2` leaves its trunk at epoch 18, and decays for 2. */
export function branchTag(trunk: Trunk, { branch, decay }: BranchPoint, unit: Settings['unit']): string {
  return trunk.name.replace(sizeName(trunk.size), `$&_${UNIT_ABBREVIATIONS[unit]}${branch}_d${decay}`);
}
