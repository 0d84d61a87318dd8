/** Fits a law to each recipe in a table, and compares the others with the control. */
import { groups } from 'd3-array';
import { PALETTE_SIZE } from '../charts/figure.ts';
import { errorCode, refusal } from '../system/errors.ts';
import { formatInteger, formatList } from '../system/units.ts';
import { compareLaws, type LawComparison, type NamedFit } from './compare.ts';
import { fitLaw } from './fit.ts';
import type { Point } from './law.ts';

export interface GroupedFits {
  /** The control first. */
  fits: NamedFit[];
  comparisons: LawComparison[];
  /** Which recipes have no law. */
  notes: string[];
}

/** `names` has the recipe of each point. The control is the first of them that has a law. */
export function fitGroups(points: Point[], names: string[]): GroupedFits {
  const recipes = groups(points, (_, i) => names[i]);
  if (recipes.length > PALETTE_SIZE) {
    throw refusal(
      'too-many-groups',
      `The column of {setting:by} has ${formatInteger(recipes.length)} values, and the limit is ${PALETTE_SIZE}.`,
      'Choose the column that names the recipe, or take fewer rows with {setting:where}.',
    );
  }
  const notes: string[] = [];
  const fits = recipes.flatMap(([name, own]): NamedFit[] => {
    try {
      return [{ name, fit: fitLaw(own), points: own }];
    } catch (error) {
      if (errorCode(error) !== 'too-few-points') throw error;
      notes.push(`"${name}" has no law. ${(error as Error).message}`);
      return [];
    }
  });
  if (fits.length < 2) {
    const found = `These rows have ${recipes.length === 1 ? 'only ' : ''}${formatList(recipes.map(([name]) => `"${name}"`)) || 'nothing'} in the column of {setting:by}.`;
    throw refusal(
      'too-few-points',
      ['A comparison takes two laws.', found, ...notes].join(' '),
      'Each recipe takes at least 4 runs of one size, or 6 runs over 3 sizes and 3 lengths.',
    );
  }
  return { fits, comparisons: fits.slice(1).map((other) => compareLaws(fits[0], other)), notes };
}
