/** Answers in plain sentences how the variants of one key did against the control. */
import { greatest, groups, least } from 'd3-array';
import { formatList, plural } from '../../system/units.ts';
import type { Value } from '../design/schema.ts';
import { valueText } from '../design/value-text.ts';
import { hasResults, pairedDifference, type Arm, type Comparison, type Result } from './comparisons.ts';
import { describeLevels, levelsKey, levelsOf, levelText, type Factor } from './factors.ts';
import { FINAL_LOSS, formatMeasure, isLoss, measuredAt, type Measure } from './measures.ts';
import type { Difference } from './paired.ts';
import { listText, placeText } from './place-text.ts';

/** Of more variants than these, only the best gets a sentence. */
const MOST_TOLD = 4;
const OTHER_TEXT = 'The variants are validated on different texts, so their overall losses do not compare.';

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

const amountText = ({ mean, spread, isGain }: Difference) =>
  `${isGain ? 'lower' : 'higher'} by ${formatMeasure(FINAL_LOSS, Math.abs(mean), spread)}`;

function lossClause(difference: Difference, control: string): string {
  const { mean, spread, pairs, isGain, verdict } = difference;
  if (mean === 0 && !spread) return `has the same loss as ${control}`;
  const amount = amountText(difference);
  const [side, seeds] = [isGain ? 'better' : 'worse', plural(pairs, 'seed')];
  if (verdict === 'one_seed')
    return `has a ${isGain ? 'lower' : 'higher'} loss than ${control}, by ${formatMeasure(FINAL_LOSS, Math.abs(mean))}, but with one seed the spread is unknown`;
  if (verdict === 'within_spread')
    return `cannot be told from ${control}: its loss is ${amount}, which is within the spread over ${seeds}`;
  if (verdict === 'uncertain')
    return `may be ${side} than ${control}: its loss is ${amount}, but ${seeds} are too few to be certain`;
  return `is ${side} than ${control}: its loss is ${amount} over ${seeds}`;
}

/** A name is quoted, since "sums is better than control" is hard to read. */
function subject(key: string, level: Value): string {
  const text = levelText(key, level);
  return text === valueText(key, level) ? `“${text}”` : text;
}

function partVerdict({ verdict, isGain, mean }: Difference): string {
  const side = isGain ? 'better' : 'worse';
  if (verdict === 'one_seed') return mean === 0 ? 'equal' : `${side} with this seed`;
  if (verdict === 'within_spread') return 'within the spread';
  return verdict === 'uncertain' ? `perhaps ${side}` : side;
}

/** A sentence for the sources and one for the tasks. */
function partsSentences(results: Result[]): string[] {
  const told = results.flatMap(({ measure, difference }) => (difference ? { measure, difference } : []));
  return groups(told, ({ measure }) => isLoss(measure)).map(([ofLoss, some]) => {
    const clauses = groups(some, ({ difference }) => partVerdict(difference)).map(([words, own]) => {
      const names = groups(own, ({ measure }) => measure.part).map(([part, metrics]) => {
        const amounts = metrics.map(({ measure, difference }) => {
          const amount = differenceText(measure, { ...difference, spread: null });
          return ofLoss ? amount : `${measure.metric} ${amount} points`;
        });
        return `${part} (${amounts.join(', ')})`;
      });
      return `${words} on ${listText(names)}`;
    });
    return `By ${ofLoss ? 'source' : 'task'}, it is ${clauses.join('; ')}.`;
  });
}

/** What a stage has made of a certain gain. */
function fateText(before: Difference | null, after: Difference): string | undefined {
  if (before?.verdict !== 'better') return undefined;
  const loss = `the loss is ${amountText(after)}`;
  return {
    better: `the gain remains: ${loss}`,
    worse: `the gain is reversed: ${loss}`,
    within_spread: `the gain is gone: ${loss}, which is within the spread`,
    uncertain: `the gain is no longer certain: ${loss}`,
    one_seed: undefined,
  }[after.verdict];
}

/** The sources that a stage is validated on, if they are not its branch's. Its loss then measures something else. */
export function otherSources({ control }: Comparison, stage: string | null): string | null {
  const branch = control.branches.find((each) => measuredAt(each, stage)?.valLoss != null);
  if (!branch) return null;
  const [before, after] = [null, stage].map((at) =>
    Object.keys(measuredAt(branch, at)?.valBySource ?? {}).sort(),
  );
  return after.length === 0 || before.join() === after.join() ? null : formatList(after, 3);
}

function armSentences(main: Comparison, arm: Arm, unit: string): string[] {
  const { key, control, others } = main;
  const [name, baseline] = [arm, control].map(({ level }) => subject(key, level));
  const place = ` (${placeText(main, others, unit)})`;
  let divergedBefore = 0;
  return groups(arm.results, ({ measure }) => measure.stage).flatMap(([stage, [loss, ...parts]]) => {
    const theirs = control.results[arm.results.indexOf(loss)];
    const divergences = [[name, loss] as const, [baseline, theirs] as const].flatMap(
      ([who, { diverged, seeds }]) =>
        diverged > 0
          ? `${who} diverged${seeds > 0 ? ` with ${diverged} of ${diverged + seeds} seeds` : ''}`
          : [],
    );
    const isNew = loss.diverged + theirs.diverged > divergedBefore;
    divergedBefore = loss.diverged + theirs.diverged;
    const { difference } = loss;
    const sources = otherSources(main, stage);
    const opening = `After ${stage}, ${sources ? `which is validated on ${sources}, ` : ''}`;
    const fate = stage !== null && !sources && difference && fateText(arm.results[0].difference, difference);
    const claims = [
      ...(difference ? [fate || `${name} ${lossClause(difference, baseline)}`] : []),
      ...(isNew ? [listText(divergences)] : []),
    ].map((claim, i) => (i > 0 ? `${claim}.` : stage === null ? `${claim}${place}.` : `${opening}${claim}.`));
    return [...claims, ...partsSentences(parts)];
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
  const summary =
    counts.length === 1 ? `${wording(found[0])} in ${found.length === 2 ? 'both' : 'all'}` : listText(counts);
  return [`Of its ${found.length} comparisons in the sweep, the final loss is ${summary}.`];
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
    `${subject(main.key, level)} (${describeLevels(levelsOf(first, numbers)).join(', ')})`;
  return [`With each at its best ${listText(numbers)}, ${at(own)} ${lossClause(difference, at(control))}.`];
}

/** Where the losses of a comparison do not measure the same thing, or were not bought at the same price. */
export function caveats({ control, variants }: Comparison): string[] {
  const firsts = [control, ...variants].flatMap(
    ({ branches }) => branches.find(({ valLoss }) => valLoss !== null) ?? [],
  );
  const differs = (pick: (branch: (typeof firsts)[0]) => unknown) => new Set(firsts.map(pick)).size > 1;
  const apart = (key: 'tokens' | 'params') => {
    const counts = firsts.flatMap((branch) => branch[key] ?? []);
    return Math.max(...counts) > 1.02 * Math.min(...counts);
  };
  return [
    differs(({ valBySource }) => Object.keys(valBySource).sort().join()) && OTHER_TEXT,
    apart('tokens') && 'The variants train on different numbers of tokens.',
    apart('params') && 'The variants have different numbers of parameters.',
  ].filter((note) => note !== false);
}

/** The variant with the lowest final loss. */
export const bestVariant = ({ variants }: Comparison): Arm =>
  greatest(variants, ({ results: [{ difference, mean }] }) => -(difference?.mean ?? mean ?? Infinity)) as Arm;

/**
 * A paragraph for each variant. Of a number's values, or of many variants, only the best gets one. Where other keys are
 * varied too, a number gets one sentence.
 */
export function comparisonAnswers(
  main: Comparison,
  all: Comparison[],
  factors: Factor[],
  unit: string,
): string[] {
  const { key, variants } = main;
  const { isNumber } = factors.find((factor) => factor.key === key) as Factor;
  const isPicked = variants.length > (isNumber ? 1 : MOST_TOLD);
  const paragraphs = (isPicked ? [bestVariant(main)] : variants).flatMap((arm) => {
    const sentences = armSentences(main, arm, unit);
    if (sentences.length === 0) return [];
    const picked =
      isPicked && !isNumber && arm.results[0].mean !== null
        ? `Of the ${variants.length} that are compared with the control, ${subject(key, arm.level)} has the lowest loss.`
        : [];
    if (isNumber && factors.length > 1) return sentences[0];
    const tuned = isNumber ? [] : tunedSentence(arm, main, all, factors);
    return [picked, sentences, tuned, elsewhereSentence(arm, all.filter(hasResults))].flat().join(' ');
  });
  const warnings = caveats(main).filter((caveat) => caveat === OTHER_TEXT || !isNumber);
  return paragraphs.map((text, i) => (i === paragraphs.length - 1 ? [text, ...warnings].join(' ') : text));
}
