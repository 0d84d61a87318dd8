/** The sentence, table and charts of one varied number's optima. */
import { bisectRight, greatest, groups, sort } from 'd3-array';
import { PALETTE_SIZE, type Figure, type Line } from '../../charts/figure.ts';
import type { Block } from '../../report/document.ts';
import type { Table } from '../../report/table.ts';
import { formatInteger, formatLoss, plural } from '../../system/units.ts';
import { valueText } from '../design/value-text.ts';
import { describeLevels, type Factor } from './factors.ts';
import { scaleFor } from './grid.ts';
import type { Optimum } from './optima.ts';
import { budgetWithUnit, capitalised, columnLabel, keyedLevels, listText, placeText } from './place-text.ts';

/** The table has the optima of further recipes. */
const MOST_TOLD = 4;

/** A fitted value has no more digits than it deserves, and one that was tried keeps its own. */
function numberText({ key, points, scale }: Optimum, value: number): string {
  if (Number.isInteger(value) || points.some((point) => point.value === value)) return valueText(key, value);
  const rounded =
    scale === 'complement' ? 1 - Number((1 - value).toPrecision(2)) : Number(value.toPrecision(2));
  return valueText(key, Number(Math.abs(value) >= 10 ? value.toFixed(0) : rounded.toPrecision(12)));
}

const sideOf = ({ bestTried, points }: Optimum) =>
  points.some(({ value, loss, diverged }) => value < bestTried && (loss !== null || diverged > 0))
    ? 'upper'
    : 'lower';

function positionText(optimum: Optimum): string {
  const side = sideOf(optimum);
  return {
    inside: 'inside the grid',
    diverged: 'next to a value that diverged',
    edge: `at the ${side} edge`,
    limit: `at the ${side} edge, which cannot be extended`,
    unfinished: `at the ${side} edge of what has finished`,
  }[optimum.position];
}

function seedRangeText(optimum: Optimum): string | null {
  const ends = optimum.seedRange?.map((value) => numberText(optimum, value));
  return ends ? [...new Set(ends)].join(' to ') : null;
}

function optimumSentences(optimum: Optimum, unit: string): string[] {
  const { key, best, bestTried, position, choices, held, seeds, ties, obstacle } = optimum;
  const [place, value] = [placeText(optimum, { ...choices, ...held }, unit), numberText(optimum, best)];
  const alone = seedRangeText(optimum);
  const beyond = `, so the optimum may lie ${sideOf(optimum) === 'upper' ? 'above' : 'below'} it`;
  const tied = listText(ties.map((tie) => valueText(key, tie)));
  return [
    position === 'inside'
      ? [
          `The best ${key} is about ${value} (${place}).`,
          alone
            ? `Each of the ${seeds} seeds alone gives ${alone}.`
            : 'With one seed, its spread is unknown.',
        ]
      : [
          `The best ${key} that was tried is ${value} (${place}).`,
          `It is ${positionText(optimum)}${position === 'edge' ? beyond : ''}.`,
        ],
    obstacle ?? [],
    ties.length > 0
      ? `The loss at ${valueText(key, bestTried)} is within the spread of that at ${tied}.`
      : [],
  ].flat();
}

/** For the largest size and budget: the control's optimum, and then the other recipes'. */
export function optimumAnswer(optima: Optimum[], unit: string): string {
  const lasts = groups(optima, ({ choices }) => JSON.stringify(choices)).map(
    ([, own]) => own[own.length - 1],
  );
  const [main, ...others] = lasts.slice(0, MOST_TOLD);
  const brief = (each: Optimum) => {
    const [value, choices] = [numberText(each, each.best), keyedLevels(each.choices).join(', ')];
    return `With ${choices}, it is ${each.position === 'inside' ? `about ${value}` : `${value}, ${positionText(each)}`}.`;
  };
  const edges = optima.filter(
    (each) => each.position === 'edge' && each !== main && !others.includes(each),
  ).length;
  const more = `In ${plural(edges, 'other case')} of the sweep, it is at an edge of the grid.`;
  return [...optimumSentences(main, unit), ...others.map(brief), ...(edges > 0 ? [more] : [])].join(' ');
}

function optimaTable(optima: Optimum[], unit: string): Table {
  const [{ key, choices, held, scale }] = optima;
  const others = [...Object.keys(choices), ...Object.keys(held)];
  const hasSeeds = optima.some(({ seedRange }) => seedRange);
  const right = (label: string) => ({ label, align: 'right' as const });
  const axis = { linear: key, log: `log ${key}`, shifted: `log(${key} + c)`, complement: `log(1 − ${key})` }[
    scale
  ];
  const isThinned = optima.some(({ points }) =>
    points.some(({ loss, diverged }) => loss !== null && diverged > 0),
  );
  return {
    title: `The best ${key} at each size and budget`,
    columns: [
      ...[
        { label: 'Size' },
        right(capitalised(unit)),
        ...others.map((other) => ({ label: columnLabel(other) })),
      ],
      ...[
        right(`Best ${key}`),
        ...(hasSeeds ? [right('By seed')] : []),
        right('Loss'),
        { label: 'Position' },
      ],
    ],
    rows: optima.map((each) => {
      const values = { ...each.choices, ...each.held };
      return [
        each.setting,
        { text: formatInteger(each.budget), value: each.budget },
        ...others.map((other) => (other in values ? valueText(other, values[other]) : null)),
        { text: numberText(each, each.best), value: each.best },
        ...(hasSeeds ? [seedRangeText(each)] : []),
        { text: formatLoss(each.loss), value: each.loss },
        positionText(each),
      ];
    }),
    notes: [
      `Inside the grid, it is the lowest point of a parabola in ${axis} through the lowest loss and its two neighbours. Elsewhere it is the best value that was tried.`,
      ...(Object.keys(held).length > 0
        ? [`In each row, ${listText(Object.keys(held))} is held where the loss was lowest.`]
        : []),
      ...(isThinned
        ? ['Some values diverged with some seeds only. Those seeds are left out of their row.']
        : []),
    ],
  };
}

/** A chart's own scales are linear and logarithmic. On any other, the values that were tried are spaced evenly. */
function axisOf({
  key,
  levels,
}: Factor): Pick<Figure, 'logX' | 'categories'> & { at: (value: number) => number } {
  const values = sort(levels as number[]);
  const { name, to } = scaleFor(key, values);
  if (name === 'linear' || name === 'log') return { logX: name === 'log', at: Number };
  const at = (value: number) => {
    const i = bisectRight(values, value, 1, values.length - 1) - 1;
    return i + (to(value) - to(values[i])) / (to(values[i + 1]) - to(values[i]));
  };
  return { categories: values.map((value) => valueText(key, value)), at };
}

function optimaFigure(
  optima: Optimum[],
  labelOf: (optimum: Optimum) => string,
  factor: Factor,
  title: string,
): Figure {
  const { at, ...axis } = axisOf(factor);
  const lines = optima.flatMap((optimum, colour): Line[] => {
    const label = labelOf(optimum);
    const known = optimum.points.filter(({ loss }) => loss !== null);
    const shifted = (by: number) => known.map(({ loss, spread }) => (loss as number) + by * (spread ?? 0));
    const bars = optimum.seeds > 1 && {
      low: shifted(-1),
      high: shifted(1),
      eachPoint: 'the mean over seeds',
    };
    const curve = {
      x: optimum.curve.map(({ value }) => at(value)),
      y: optimum.curve.map(({ loss }) => loss),
    };
    const measured = { x: known.map(({ value }) => at(value)), y: shifted(0) };
    return [
      curve.x.length > 0
        ? { label: `${label}, fitted`, colour, unlisted: true, ...curve }
        : { label: `${label}, joined`, colour, unlisted: true, look: 'dashed', ...measured },
      { label, colour, look: 'points', ...measured, ...bars },
    ];
  });
  const fitted = sort(
    optima.filter(({ position }) => position === 'inside'),
    ({ best }) => best,
  );
  if (fitted.length > 0) {
    const lowest = { x: fitted.map(({ best }) => at(best)), y: fitted.map(({ loss }) => loss) };
    lines.push({ label: 'Optimum', colour: 'ink', look: 'points', ...lowest });
  }
  return { title, xLabel: factor.key, yLabel: 'Final loss', ...axis, lines };
}

/** One chart if it can tell all the curves apart. Otherwise one for the largest size, and one for the largest budget. */
function optimaFigures(optima: Optimum[], factor: Factor, unit: string): Figure[] {
  const aspects = [
    ({ setting }: Optimum) => setting,
    ({ budget }: Optimum) => budgetWithUnit(budget, unit),
    ({ choices }: Optimum) => describeLevels(choices).join(', '),
  ];
  const figureOf = (shown: Optimum[], title: string) => {
    const varied = aspects.filter((aspect) => new Set(shown.map(aspect)).size > 1);
    const labelOf = (each: Optimum) =>
      (varied.length > 0 ? varied : aspects.slice(0, 2)).map((aspect) => aspect(each)).join(', ');
    return optimaFigure(shown, labelOf, factor, `Final loss against ${factor.key}${title}`);
  };
  if (optima.length <= PALETTE_SIZE) return [figureOf(optima, '')];
  const [[, first]] = groups(optima, aspects[2]);
  const [last, longest] = [first[first.length - 1], greatest(first, ({ budget }) => budget) as Optimum];
  return [
    {
      shown: first.filter(({ setting }) => setting === last.setting),
      at: [aspects[0](last), aspects[2](last)],
    },
    { shown: optima.filter(({ budget }) => budget === longest.budget), at: [aspects[1](longest)] },
  ].flatMap(({ shown, at }) =>
    shown.length > 1 ? figureOf(shown, ` at ${at.filter(Boolean).join(', ')}`) : [],
  );
}

export const optimumBlocks = (optima: Optimum[], factor: Factor, unit: string): Block[] => [
  { table: optimaTable(optima, unit) },
  ...optimaFigures(optima, factor, unit).map((figure) => ({ figure })),
];
