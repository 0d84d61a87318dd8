/** Answers in plain sentences how the variants of one key did against the control. */
import { greatest, groups, least } from 'd3-array';
import { plural } from '../../system/units.ts';
import { hasResults, pairedDifference, type Arm, type Comparison, type Result } from './comparisons.ts';
import { describeLevels, levelsKey, levelsOf, levelText, type Factor } from './factors.ts';
import { FINAL_LOSS, formatMeasure, isLoss, measureLabel, type Measure } from './measures.ts';
import type { Difference } from './paired.ts';
import { listText, placeText } from './place-text.ts';

/** Of more variants than these, only the best gets a sentence. */
const MOST_TOLD = 4;

export function verdictText({ verdict, isGain }: Difference): string {
  const side = isGain ? 'better' : 'worse';
  return {
    ...{ better: side, worse: side },
    uncertain: `${side}, but not certain`,
    within_spread: 'within the spread',
    one_seed: 'spread unknown',
  }[verdict];
}

export function differenceText(measure: Measure, { mean, spread }: Difference): string {
  return (mean < 0 ? '−' : '+') + formatMeasure(measure, Math.abs(mean), spread);
}

function lossClause(difference: Difference, control: string): string {
  const { mean, spread, pairs, isGain, verdict } = difference;
  if (mean === 0 && !spread) return `has the same loss as ${control}`;
  const amount = `${isGain ? 'lower' : 'higher'} by ${formatMeasure(FINAL_LOSS, Math.abs(mean), spread)}`;
  const [side, seeds] = [isGain ? 'better' : 'worse', plural(pairs, 'seed')];
  if (verdict === 'one_seed')
    return `has a loss ${amount} than ${control}, but with one seed the spread is unknown`;
  if (verdict === 'within_spread')
    return `cannot be told from ${control}: its loss is ${amount}, which is within the spread over ${seeds}`;
  if (verdict === 'uncertain')
    return `may be ${side} than ${control}: its loss is ${amount}, but ${seeds} are too few to be certain`;
  return `is ${side} than ${control}: its loss is ${amount} over ${seeds}`;
}

/** The sources and tasks, sorted by what can be said of them. */
function partsSentence(results: Result[]): string[] {
  const told = results.flatMap(({ measure, difference }) => (difference ? { measure, difference } : []));
  const wording = ({ verdict, isGain, mean }: Difference) => {
    const side = isGain ? 'better' : 'worse';
    if (verdict === 'one_seed') return mean === 0 ? 'equal' : `${side} with this seed`;
    return verdict === 'within_spread'
      ? 'within the spread'
      : verdict === 'uncertain'
        ? `perhaps ${side}`
        : side;
  };
  const clauses = groups(told, ({ difference }) => wording(difference)).map(([words, own]) => {
    const names = own.map(({ measure, difference }) => {
      const amount =
        differenceText(measure, { ...difference, spread: null }) + (isLoss(measure) ? '' : ' points');
      const name = measureLabel({ ...measure, stage: null });
      return difference.verdict === 'within_spread' ? name : `${name} (${amount})`;
    });
    return `${words} in ${listText(names)}`;
  });
  return clauses.length > 0 ? [`It is ${clauses.join('; ')}.`] : [];
}

/** What became of a certain difference. */
function fateText(before: Difference | null, after: Difference): string {
  if (!before || before.verdict !== 'better') return '';
  if (after.verdict === 'better') return 'the gain remains, and ';
  if (after.verdict === 'worse') return 'the gain is reversed, and ';
  return after.verdict === 'within_spread' ? 'the gain is gone, and ' : '';
}

function armSentences(key: string, arm: Arm, control: Arm): string[] {
  const [name, baseline] = [arm, control].map(({ level }) => levelText(key, level));
  return groups(arm.results, ({ measure }) => measure.stage).flatMap(([stage, [loss, ...parts]]) => {
    const opening = stage === null ? '' : `After ${stage}, `;
    const theirs = control.results[arm.results.indexOf(loss)];
    const losses = [[name, loss] as const, [baseline, theirs] as const].flatMap(
      ([who, { diverged, seeds }]) =>
        diverged > 0
          ? `${who} diverged${seeds > 0 ? ` with ${diverged} of ${diverged + seeds} seeds` : ''}`
          : [],
    );
    // What diverged before a stage has been said already.
    const isNew =
      stage === null ||
      loss.diverged + theirs.diverged > arm.results[0].diverged + control.results[0].diverged;
    const divergence = losses.length > 0 && isNew ? [`${opening}${listText(losses)}.`] : [];
    if (!loss.difference) return [...divergence, ...partsSentence(parts)];
    const fate = stage === null ? '' : fateText(arm.results[0].difference, loss.difference);
    return [
      `${opening}${fate}${name} ${lossClause(loss.difference, baseline)}.`,
      ...partsSentence(parts),
      ...divergence,
    ];
  });
}

/** How the verdict on the final loss goes at the other sizes, budgets and values. */
function elsewhereSentence(arm: Arm, all: Comparison[]): string[] {
  const found = all.flatMap(({ variants }) =>
    variants.flatMap(({ level, results }) => (level === arm.level && results[0].difference) || []),
  );
  if (found.length < 2) return [];
  const wording = (difference: Difference) =>
    difference.verdict === 'one_seed'
      ? difference.mean === 0
        ? 'equal'
        : difference.isGain
          ? 'lower'
          : 'higher'
      : difference.verdict === 'uncertain'
        ? 'not certain'
        : verdictText(difference);
  const counts = groups(found, wording).map(([words, own]) => `${words} in ${own.length}`);
  const summary = counts.length === 1 ? `${wording(found[0])} in all` : listText(counts);
  return [`Of the ${found.length} comparisons in the sweep, its loss is ${summary}.`];
}

/** Recipes may want different rates, so at equal rates one of them is at a disadvantage. */
function tunedSentence(arm: Arm, main: Comparison, all: Comparison[], factors: Factor[]): string[] {
  const keysOf = (isNumber: boolean) =>
    factors.filter((each) => each.isNumber === isNumber && each.key in main.others).map(({ key }) => key);
  const [numbers, choices] = [keysOf(true), keysOf(false)];
  const choicesOf = ({ control }: Comparison) => levelsKey(control.branches[0], choices);
  const rivals = all.filter(
    (each) =>
      each.setting === main.setting && each.budget === main.budget && choicesOf(each) === choicesOf(main),
  );
  const bestOf = (arms: Arm[]) =>
    least(
      arms.filter(({ results }) => results[0].mean !== null),
      ({ results }) => results[0].mean,
    );
  const own = bestOf(rivals.flatMap(({ variants }) => variants.filter(({ level }) => level === arm.level)));
  const control = bestOf(rivals.map((each) => each.control));
  const difference = own && control && pairedDifference(own.branches, control.branches, FINAL_LOSS);
  if (!difference || levelsKey(own.branches[0], numbers) === levelsKey(arm.branches[0], numbers)) return [];
  const at = ({ level, branches: [first] }: Arm) =>
    `${levelText(main.key, level)} (${describeLevels(levelsOf(first, numbers)).join(', ')})`;
  return [`With each at its best ${listText(numbers)}, ${at(own)} ${lossClause(difference, at(control))}.`];
}

/** The variant with the lowest final loss. */
export const bestVariant = ({ variants }: Comparison): Arm =>
  greatest(variants, ({ results: [{ difference, mean }] }) => -(difference?.mean ?? mean ?? Infinity)) as Arm;

/** A paragraph for each variant. Of a number's values, or of many variants, only the best gets one. */
export function comparisonAnswers(
  main: Comparison,
  all: Comparison[],
  factors: Factor[],
  unit: string,
): string[] {
  const { key, control, variants } = main;
  const { isNumber } = factors.find((factor) => factor.key === key) as Factor;
  const isPicked = variants.length > (isNumber ? 1 : MOST_TOLD);
  const told = isPicked ? [bestVariant(main)] : variants;
  return told.flatMap((arm) => {
    const [first, ...rest] = armSentences(key, arm, control);
    if (!first) return [];
    const picked = `No other of the ${variants.length} that were compared with the control has a lower loss.`;
    return [
      `At ${placeText(main, main.others, unit)}, ${first}`,
      ...(isPicked && arm.results[0].mean !== null ? [picked] : []),
      ...rest,
      ...(isNumber ? [] : tunedSentence(arm, main, all, factors)),
      ...elsewhereSentence(arm, all.filter(hasResults)),
    ].join(' ');
  });
}
