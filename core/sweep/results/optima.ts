/** The best value of each varied number at each size and budget, from a parabola through the lowest losses. */
import { deviation, extent, groups, least, mean, minIndex, range, sort } from 'd3-array';
import type { Interval } from '../../scaling/law.ts';
import type { Values } from '../design/schema.ts';
import { pairedDifference, sizeOrder } from './comparisons.ts';
import { extensionTo, type Extension } from './extension.ts';
import {
  factorsOf,
  isControlIn,
  isSizeKey,
  levelOf,
  levelsKey,
  levelsOf,
  rankIn,
  sizeBesides,
  type Factor,
} from './factors.ts';
import { nextValue, rangeOf, scaleFor, type Scale } from './grid.ts';
import { FINAL_LOSS, readMeasure } from './measures.ts';
import type { BranchRow, SweepReport } from './report.ts';
import { seedSets } from './summary.ts';

const CURVE_POINTS = 25;

export interface GridPoint {
  value: number;
  /** The mean over seeds. Null until one has finished. */
  loss: number | null;
  spread: number | null;
  /** How many of its seeds have diverged. */
  diverged: number;
}

/**
 * - `inside`: there is a higher loss on both sides.
 * - `diverged`: on one side the next value diverged, which bounds the grid.
 * - `edge`: no value was tried beyond it, and the grid can be extended.
 * - `limit`: no value beyond it can be added.
 * - `unfinished`: a value beyond it has no result yet.
 */
export type Position = 'inside' | 'diverged' | 'edge' | 'limit' | 'unfinished';

export interface Optimum {
  key: string;
  setting: string;
  budget: number;
  /** The varied choices, such as the recipe, that it is the optimum of. */
  choices: Values;
  isControl: boolean;
  /** The other varied numbers, which are held where the lowest loss was measured. */
  held: Values;
  /** The parabola's lowest point, or without one the best value that was tried. */
  best: number;
  loss: number;
  bestTried: number;
  /** The other values whose loss is within the spread of its loss. */
  ties: number[];
  /** The lowest and highest of the optima that each seed gives alone. */
  seedRange: Interval | null;
  seeds: number;
  position: Position;
  atEdge: boolean;
  /** For `sweeps.start`, with `out` and `adds`. Null unless the position is `edge`. */
  extension: Extension | null;
  /** At a `limit` that is not the end of the setting's range: why the next value cannot be added. */
  obstacle: string | null;
  scale: Scale['name'];
  /** Ascending. */
  points: GridPoint[];
  /** The parabola between the outer two of its three points. */
  curve: { value: number; loss: number }[];
}

const lossOf = (branch: BranchRow) => readMeasure(branch, FINAL_LOSS);
const seedsWithLoss = (set: BranchRow[]) =>
  set.flatMap((branch) => (lossOf(branch) === null ? [] : branch.seed));

/** A seed also decides the validation text, so means compare only over the same seeds. Empty if the sets share none. */
function commonSeeds(sets: BranchRow[][]): number[] {
  const [first = [], ...rest] = sets.map(seedsWithLoss).filter((seeds) => seeds.length > 0);
  return first.filter((seed) => rest.every((seeds) => seeds.includes(seed)));
}

const lossesAt = (set: BranchRow[], seeds: number[]) =>
  set.flatMap((branch) => (seeds.length === 0 || seeds.includes(branch.seed) ? (lossOf(branch) ?? []) : []));

/** The lowest point, its neighbours with a result of either kind, and the parabola if both have a loss. */
function lowestOf(points: GridPoint[], { to, from }: Scale) {
  const known = points.filter(({ loss, diverged }) => loss !== null || diverged > 0);
  const at = minIndex(known, ({ loss }) => loss);
  const [below, lowest, above] = [known[at - 1] as GridPoint | undefined, known[at], known.at(at + 1)];
  const measured = { below, lowest, above, best: lowest.value, loss: lowest.loss as number, curve: [] };
  if (below?.loss == null || above?.loss == null) return measured;
  const [x0, x1, x2] = [below, lowest, above].map(({ value }) => to(value));
  const [y0, y1, y2] = [below.loss, measured.loss, above.loss];
  const slope = (y1 - y0) / (x1 - x0);
  // Above 0, since the first of equal losses counts as the lowest.
  const bend = ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0);
  const pointAt = (x: number) => ({ value: from(x), loss: y0 + (x - x0) * (slope + bend * (x - x1)) });
  const { value: best, loss } = pointAt((x0 + x1) / 2 - slope / (2 * bend));
  const curve = range(CURVE_POINTS).map((i) => pointAt(x0 + ((x2 - x0) * i) / (CURVE_POINTS - 1)));
  return { ...measured, best, loss, curve };
}

function optimaOfKey(report: SweepReport, { key, levels }: Factor, factors: Factor[]): Optimum[] {
  const others = factors.filter((factor) => factor.key !== key && !isSizeKey(factor.key));
  const choices = others.filter(({ isNumber }) => !isNumber);
  const [choiceKeys, numberKeys] = [choices, others.filter(({ isNumber }) => isNumber)].map((some) =>
    some.map((factor) => factor.key),
  );
  const values = sort(levels as number[]);
  const [scale, valid] = [scaleFor(key, values), rangeOf(key, values)];
  const rounded = (value: number) => (valid.whole ? Math.round(value) : value);
  const valueOf = ([first]: BranchRow[]) => levelOf(first, key) as number;

  function optimumIn(cell: BranchRow[][]): Optimum | [] {
    const shared = commonSeeds(cell);
    const winner = least(cell, (set) => mean(lossesAt(set, shared)));
    if (!winner || seedsWithLoss(winner).length === 0) return [];
    const [first] = winner;
    const slice = cell.filter(([each]) => levelsKey(each, numberKeys) === levelsKey(first, numberKeys));
    const pointsAt = (seeds: number[]) =>
      sort(slice, valueOf).map((set): GridPoint => {
        const losses = lossesAt(set, seeds);
        const diverged = set.filter((branch) => branch.diverged).length;
        return {
          value: valueOf(set),
          loss: mean(losses) ?? null,
          spread: deviation(losses) ?? null,
          diverged,
        };
      });
    if (slice.length < 2) return [];
    const seeds = commonSeeds(slice);
    const points = pointsAt(seeds);
    const { below, lowest, above, best, loss, curve } = lowestOf(points, scale);
    const atEdge = !below || !above;
    const at = points.indexOf(lowest);
    const isUnfinished = (!below && at > 0) || (!above && at < points.length - 1);
    const inner = points[at === 0 ? 1 : at - 1].value;
    const next = atEdge && !isUnfinished ? nextValue(inner, lowest.value, scale, valid) : null;
    const { extension, obstacle } = extensionTo(report, key, next);
    const ofLowest = slice.find((set) => valueOf(set) === lowest.value) as BranchRow[];
    const ties = slice.filter(
      (set) => set !== ofLowest && pairedDifference(set, ofLowest, FINAL_LOSS)?.verdict === 'within_spread',
    );
    const outer = isUnfinished ? 'unfinished' : extension ? 'edge' : 'limit';
    const bySeed = seeds.map((seed) => rounded(lowestOf(pointsAt([seed]), scale).best));
    return {
      ...{ key, setting: first.setting, budget: first.budget },
      choices: levelsOf(first, choiceKeys),
      isControl: isControlIn(first, choices),
      held: levelsOf(first, numberKeys),
      ...{ best: rounded(best), loss, bestTried: lowest.value },
      seedRange: seeds.length > 1 ? (extent(bySeed) as Interval) : null,
      seeds: Math.max(1, seeds.length),
      position: atEdge ? outer : curve.length > 0 ? 'inside' : 'diverged',
      ...{ atEdge, extension, obstacle, ties: sort(ties.map(valueOf)), scale: scale.name, points, curve },
    };
  }

  const sets = sort(
    seedSets(report.branches).filter((set) => valueOf(set) !== undefined),
    ([first]) => rankIn(first, choices),
    ([first]) => sizeOrder(first),
    ([first]) => first.budget,
  );
  return groups(sets, ([first]) =>
    [sizeBesides(first, key), first.budget, levelsKey(first, choiceKeys)].join(),
  ).flatMap(([, cell]) => optimumIn(cell));
}

/** Key by key: the control's first, and each by size and budget. */
export function optimaOf(report: SweepReport): Optimum[] {
  const factors = factorsOf(report);
  return factors.flatMap((factor) => (factor.isNumber ? optimaOfKey(report, factor, factors) : []));
}
