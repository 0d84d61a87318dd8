/** The learning rate for a new run, from the trend of a sweep's best rates over size and length. */
import { extent, least, mean, sum } from 'd3-array';
import type { Interval } from '../../scaling/law.ts';
import type { Target } from '../../scaling/predict.ts';
import { rateText } from '../design/axes.ts';
import { optimaOf } from '../results/optima.ts';
import type { SweepReport } from '../results/report.ts';
import { seedGroups } from '../results/summary.ts';

/** The trend is followed to this factor beyond the best rates that were found. */
const REACH = 4;
/** A rate this near to one of the sweep's is taken as that one, whose trunk may then serve. */
const SAME_RATE = 0.1;
/** Keeps the slopes defined where size or length was not varied, or only with the other. */
const RIDGE = 1e-3;

interface BestRate extends Target {
  lr: number;
}

/** Least squares of log rate on log size and log length. */
function trendAt(rates: BestRate[], target: Target): number {
  const centred = (key: keyof BestRate) => {
    const centre = mean(rates, (rate) => Math.log(rate[key])) as number;
    return { centre, values: rates.map((rate) => Math.log(rate[key]) - centre) };
  };
  const [n, d, r] = [centred('params'), centred('tokens'), centred('lr')];
  const dot = (a: typeof n, b: typeof n) => sum(a.values, (value, i) => value * b.values[i]);
  const [nn, dd, nd] = [dot(n, n) + RIDGE, dot(d, d) + RIDGE, dot(n, d)];
  const bySize = (dd * dot(n, r) - nd * dot(d, r)) / (nn * dd - nd ** 2);
  const byLength = (nn * dot(d, r) - nd * dot(n, r)) / (nn * dd - nd ** 2);
  return Math.exp(
    r.centre +
      bySize * (Math.log(target.params) - n.centre) +
      byLength * (Math.log(target.tokens) - d.centre),
  );
}

/** `report` has the branches of one law. */
export function rateFor(report: SweepReport, target: Target): { lr: number; notes: string[] } {
  const finished = seedGroups(report.branches).flatMap(({ first }) => {
    const { params, tokens } = first;
    return params && tokens ? { ...first, params, tokens } : [];
  });
  const tried = [...new Set(finished.map(({ lr }) => lr))];
  if (tried.length === 1) {
    const note = `The rate is the sweep's own, ${rateText(tried[0])}, since no other has finished. Larger models and longer runs often do better at a lower one, which a sweep with several rates would show.`;
    return { lr: tried[0], notes: [note] };
  }
  const optima = optimaOf(report).filter(({ key }) => key === 'lr');
  const compared = optima.flatMap(({ setting, budget, best }) => {
    const run = finished.find((each) => each.setting === setting && each.budget === budget);
    return run ? { ...run, lr: best } : [];
  });
  const rates: BestRate[] = compared.length > 0 ? compared : finished;
  const [lowest, highest] = extent(rates, ({ lr }) => lr) as Interval;
  const trend = Math.min(REACH * highest, Math.max(lowest / REACH, trendAt(rates, target)));
  const gap = (lr: number) => Math.abs(Math.log(lr / trend));
  const nearest = least(tried, gap) as number;
  const lr = gap(nearest) < SAME_RATE ? nearest : Number(trend.toPrecision(2));

  const notes = [
    compared.length > 0
      ? `The rate follows the trend of the best rates over size and length, from ${compared.length} of the sweep's comparisons.`
      : 'The rate follows the trend of the rates that the sweep gave its runs. No two were compared at one size and budget.',
  ];
  if (
    compared.length > 0 &&
    compared.every(({ setting }) => setting === compared[0].setting) &&
    target.params !== compared[0].params
  )
    notes.push(
      `Rates were compared only at ${compared[0].setting}, so the trend says nothing of other sizes.`,
    );
  const atEdge = optima.filter((optimum) => optimum.atEdge).length;
  if (atEdge > 0)
    notes.push(
      `In ${atEdge} of ${optima.length} comparisons the best rate is at the edge of the grid, so a better one may lie beyond it.`,
    );
  return { lr, notes };
}
