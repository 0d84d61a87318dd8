/** The tables and charts of one key's variants against the control. */
import { groups, sort } from 'd3-array';
import { PALETTE_SIZE, type Figure, type Line } from '../../charts/figure.ts';
import type { Block } from '../../report/document.ts';
import type { Cell, Table } from '../../report/table.ts';
import { formatInteger, formatList } from '../../system/units.ts';
import { valueText } from '../design/value-text.ts';
import { bestVariant, caveats, differenceText, otherSources, verdictText } from './comparison-text.ts';
import { hasResults, sizeOrder, type Arm, type Comparison, type Result } from './comparisons.ts';
import { factorName, levelText, type Factor } from './factors.ts';
import { formatMeasure, isLoss, measureLabel, shownValue, type Measure } from './measures.ts';
import type { Difference, Verdict } from './paired.ts';
import { capitalised, columnLabel, placeText } from './place-text.ts';

/** Past these, a table keeps to what matters most, and says so. */
const MOST_ROWS = 40;
const REST = 'The exported comparisons and the JSON have all.';

const left = (label: string) => ({ label });
const right = (label: string) => ({ label, align: 'right' as const });

function meanCell({ measure, mean, spread, diverged }: Result): Cell {
  if (mean === null) return diverged > 0 ? { text: 'diverged', value: null } : null;
  return numberCell(measure, formatMeasure(measure, mean, spread), mean, spread);
}

const numberCell = (measure: Measure, text: string, value: number, spread: number | null): Cell => ({
  text,
  value: shownValue(measure, value),
  spread: spread === null ? null : shownValue(measure, spread),
});

function whyNoDifference(own: Result, control: Result): string {
  if (own.diverged > 0) return 'diverged';
  if (control.diverged > 0) return 'the control diverged';
  if (own.seeds > 0 && control.seeds > 0) return 'no seed in common';
  if (own.seeds === 0) return own.lack ?? 'not finished';
  return control.lack === 'failed' ? 'the control failed' : (control.lack ?? 'not finished');
}

function differenceCells(own: Result, control: Result): Cell[] {
  const { measure, difference, diverged, seeds } = own;
  if (!difference) return [null, whyNoDifference(own, control)];
  const lost = diverged > 0 ? `; ${diverged} of ${diverged + seeds} seeds diverged` : '';
  const { mean, spread } = difference;
  return [
    numberCell(measure, differenceText(measure, difference), mean, spread),
    verdictText(difference) + lost,
  ];
}

function spreadNote(results: Result[]): string {
  const counts = sort(new Set(results.flatMap(({ difference }) => difference?.pairs ?? [])));
  const most = counts.at(-1) ?? 1;
  if (most === 1) return 'With one seed the spread is unknown, so any difference may be chance.';
  const seeds = counts.length > 1 ? `${counts[0]} to ${most}` : most;
  return `± is the standard deviation over ${seeds} seeds. Differences from the control are taken seed by seed.`;
}

function stageNotes(main: Comparison): string[] {
  return [...new Set(main.control.results.map(({ measure }) => measure.stage))].flatMap((stage) => {
    const sources = otherSources(main, stage);
    return sources
      ? `The loss after ${stage} is on ${sources}, and does not compare with that before it.`
      : [];
  });
}

function mainTable(main: Comparison, { isNumber }: Factor, unit: string): Table {
  const { key, control, variants } = main;
  const isCut = isNumber && variants.length * control.results.length > MOST_ROWS / 2;
  const [best, isAlone] = [bestVariant(main), variants.length === 1];
  const shown = control.results.flatMap((theirs, i) =>
    (isCut && i > 0 ? [best] : variants).map((arm) => ({ arm, own: arm.results[i], theirs })),
  );
  const hasScores = shown.some(({ own }) => !isLoss(own.measure));
  return {
    title: `Each ${factorName(key)} against the control at ${placeText(main, main.others, unit)}`,
    columns: [
      left('Measure'),
      ...(isAlone ? [] : [left(columnLabel(key))]),
      right(isAlone ? levelText(key, best.level) : 'Result'),
      right(controlName(main)),
      right('Difference'),
      left('Verdict'),
    ],
    rows: shown.map(({ arm, own, theirs }) => [
      measureLabel(own.measure),
      ...(isAlone ? [] : [valueText(key, arm.level)]),
      meanCell(own),
      meanCell(theirs),
      ...differenceCells(own, theirs),
    ]),
    notes: [
      spreadNote(shown.map(({ own }) => own)),
      ...(hasScores ? ['Scores are in percent. acc_norm is normalized by the length of each choice.'] : []),
      ...(isCut && control.results.length > 1
        ? [`Past the final loss, only the best value is listed. ${REST}`]
        : []),
      ...stageNotes(main),
      ...caveats(main),
    ],
  };
}

function controlName({ key, control }: Comparison): string {
  const name = levelText(key, control.level);
  return /control/i.test(name) ? name : `${name} (control)`;
}

const hasOthersOf = (main: Comparison) => (each: Comparison) =>
  JSON.stringify(each.others) === JSON.stringify(main.others);

function overviewTable(main: Comparison, all: Comparison[], unit: string): Table | null {
  const isCut = all.flatMap(({ variants }) => variants).length > MOST_ROWS && !all.every(hasOthersOf(main));
  const shown = isCut ? all.filter(hasOthersOf(main)) : all;
  if (shown.length < 2) return null;
  const { key } = main;
  const others = isCut ? [] : Object.keys(main.others);
  const arms = shown.flatMap((each) => each.variants.map((arm) => ({ ...each, arm })));
  const named = ({ results }: Arm, verdict: Verdict) =>
    formatList(
      results
        .slice(1)
        .flatMap(({ measure, difference }) => (difference?.verdict === verdict ? measureLabel(measure) : [])),
      3,
    );
  const sides = (['better', 'worse'] as const).filter((side) => arms.some(({ arm }) => named(arm, side)));
  return {
    title: `Final loss by ${factorName(key)} at each size and budget, against ${controlName(main)}`,
    columns: [
      ...[left('Size'), right(capitalised(unit)), ...[...others, key].map((each) => left(columnLabel(each)))],
      ...[right('Loss'), right('Difference'), left('Verdict')],
      ...sides.map((side) => left(`${capitalised(side)} in`)),
    ],
    rows: arms.map(({ setting, budget, others: values, control, arm }) => [
      setting,
      { text: formatInteger(budget), value: budget },
      ...others.map((other) => (other in values ? valueText(other, values[other]) : null)),
      valueText(key, arm.level),
      meanCell(arm.results[0]),
      ...differenceCells(arm.results[0], control.results[0]),
      ...sides.map((side) => named(arm, side) || null),
    ]),
    notes: [
      spreadNote(arms.map(({ arm }) => arm.results[0])),
      ...(isCut ? [`The other varied keys are as in the table before. ${REST}`] : []),
    ],
  };
}

type Marked = { x: number; measure: Measure; difference: Difference | null };

function differenceLine(label: string, colour: number, marked: Marked[]): Line {
  const known = marked.flatMap(({ difference, ...rest }) => (difference ? { ...rest, ...difference } : []));
  const shifted = (by: number) =>
    known.map(({ measure, mean, spread }) => shownValue(measure, mean + by * (spread ?? 0)));
  const bars = known.some(({ spread }) => spread !== null) && {
    ...{ low: shifted(-1), high: shifted(1) },
    eachPoint: 'the mean difference over seeds',
  };
  return { label, colour, x: known.map(({ x }) => x), y: shifted(0), ...bars };
}

function differenceLabel(lines: Line[], ofLoss: boolean): string {
  const bars = lines.some(({ low }) => low) ? ' ± SD' : '';
  return ofLoss
    ? `Difference in loss${bars} (lower is better)`
    : `Difference in points${bars} (higher is better)`;
}

function withControl(main: Comparison, lines: Line[], x: number[]): Line[] {
  const drawn = lines.filter((line) => line.x.length > 0);
  const zero: Line = { label: controlName(main), colour: 'ink', look: 'dashed', x, y: [0, 0] };
  return drawn.length > 0 ? [zero, ...drawn] : [];
}

/** The measures side by side, or the variants if there is one measure. */
function measuresFigure(main: Comparison, ofLoss: boolean): Figure {
  const { key, control, variants } = main;
  const pick = ({ results }: Arm) => results.filter(({ measure }) => isLoss(measure) === ofLoss);
  const measures = pick(control).map(({ measure }) => measure);
  const isOne = measures.length === 1;
  const nameOf = ({ level, results: [{ seeds, diverged }] }: Arm) =>
    valueText(key, level) + (seeds === 0 && diverged > 0 ? ' (diverged)' : '');
  const categories = isOne ? variants.map(nameOf) : measures.map(measureLabel);
  const gap = Math.min(0.15, 0.6 / variants.length);
  const lines = variants.map((arm, at): Line => {
    const offset = gap * (at - (variants.length - 1) / 2);
    const marked = pick(arm).map((result, i) => ({ ...result, x: isOne ? at : i + offset }));
    return { ...differenceLine(levelText(key, arm.level), at, marked), look: 'points', unlisted: isOne };
  });
  return {
    title: `${ofLoss ? 'Loss' : 'Task scores'} by ${factorName(key)}, against the control`,
    xLabel: isOne ? columnLabel(key) : 'Measure',
    yLabel: differenceLabel(lines, ofLoss),
    categories,
    lines: withControl(main, lines, [-0.5, categories.length - 0.5]),
  };
}

function budgetsFigure(main: Comparison, all: Comparison[], unit: string): Figure {
  const alike = all.filter(hasOthersOf(main));
  const sizes = new Set(alike.map(({ setting }) => setting)).size;
  const bySize = sizes > 1 && sizes * main.variants.length <= PALETTE_SIZE;
  const shown = alike.filter(({ setting }) => bySize || setting === main.setting);
  const budgets = sort(new Set(shown.map(({ budget }) => budget)));
  const marked = shown.flatMap(({ setting, budget, variants }) =>
    variants.map(({ level, results }) => ({
      label: levelText(main.key, level) + (sizes > 1 ? `, ${setting}` : ''),
      x: budget,
      ...results[0],
    })),
  );
  const lines = groups(marked, ({ label }) => label).map(([label, own], colour) => ({
    ...differenceLine(label, colour, own),
    sparse: true,
  }));
  return {
    title: `Final loss by ${factorName(main.key)} and budget, against the control`,
    xLabel: capitalised(unit),
    yLabel: differenceLabel(lines, true),
    logX: true,
    lines: budgets.length > 1 ? withControl(main, lines, [budgets[0], budgets[budgets.length - 1]]) : [],
  };
}

export function comparisonBlocks(
  main: Comparison,
  comparisons: Comparison[],
  factor: Factor,
  unit: string,
): Block[] {
  const all = sort(
    comparisons.filter(hasResults),
    ({ control }) => sizeOrder(control.branches[0]),
    ({ budget }) => budget,
  );
  const overview = overviewTable(main, all, unit);
  const figures = [measuresFigure(main, true), measuresFigure(main, false), budgetsFigure(main, all, unit)];
  return [
    { table: mainTable(main, factor, unit) },
    ...figures.filter(({ lines }) => lines.length > 0).map((figure) => ({ figure })),
    ...(overview ? [{ table: overview }] : []),
  ];
}
