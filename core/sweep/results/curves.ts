/** The loss curves of a sweep's trunks and branches, from the metrics of its jobs. */
import { mean, pairs, range, sum } from 'd3-array';
import type { MetricsRow } from '../../metrics/log.ts';
import { describeLevels, levelsOf, variedKeys } from './factors.ts';
import type { SweepReport } from './report.ts';

export interface LossCurve {
  step: number[];
  loss: number[];
}

export type CurvePair = Record<'training' | 'validation', LossCurve>;

export interface TrunkCurves {
  trunk: string;
  stable: CurvePair;
  /** Each begins where it leaves the trunk. `labels` say what sets it apart from the trunk's others of its budget. */
  branches: ({ tag: string; budget: number; labels: string[] } & CurvePair)[];
}

export interface DrawnPoints {
  x: number[];
  y: number[];
  /** What a point is, if they may not be every value that was measured. */
  eachPoint?: string;
}

/** One measure of a trunk and its branches, as it is drawn. */
export interface BranchingCurves {
  trunk: string;
  stable: DrawnPoints;
  /** `start` is the x of its branch point. */
  branches: { tag: string; budget: number; labels: string[]; start: number; curve: DrawnPoints }[];
}

const TRUNK_POINTS = 250;
const BRANCH_POINTS = 32;

/** Mean training losses over about `stride` steps each, placed at their last step. */
function averaged(rows: MetricsRow[], stride: number): LossCurve {
  const count = rows.length && Math.max(1, Math.round(rows.length / stride));
  const edges = range(count + 1).map((index) => Math.round((index * rows.length) / count));
  const bins = pairs(edges, (start, end) => rows.slice(start, end));
  return {
    step: bins.map((bin) => bin[bin.length - 1].step),
    loss: bins.map((bin) => mean(bin, ({ loss }) => loss) as number),
  };
}

function evaluated(rows: MetricsRow[]): LossCurve {
  const measured = rows.filter((row) => row.val_loss !== undefined);
  const stride = Math.ceil(measured.length / TRUNK_POINTS);
  const kept = measured.filter((_, i) => (measured.length - 1 - i) % stride === 0);
  return { step: kept.map(({ step }) => step), loss: kept.map((row) => row.val_loss as number) };
}

function describePoints(loss: keyof CurvePair, { step }: LossCurve): string | undefined {
  if (loss === 'training') return 'the mean of the steps since the point before';
  return step.length > TRUNK_POINTS / 2 ? `one evaluation, of at most ${TRUNK_POINTS} a job` : undefined;
}

export function lossCurves(curves: TrunkCurves[], loss: keyof CurvePair): BranchingCurves[] {
  const drawn = ({ [loss]: curve }: CurvePair) => ({
    x: curve.step,
    y: curve.loss,
    eachPoint: describePoints(loss, curve),
  });
  return curves.map(({ trunk, stable, branches }) => ({
    trunk,
    stable: drawn(stable),
    branches: branches.map(({ tag, budget, labels, ...pair }) => ({
      tag,
      budget,
      labels,
      start: pair.training.step[0],
      curve: drawn(pair),
    })),
  }));
}

const joined = (curves: LossCurve[]): LossCurve => ({
  step: curves.flatMap(({ step }) => step),
  loss: curves.flatMap(({ loss }) => loss),
});

export function sweepCurves(
  { trunks, branches }: SweepReport,
  rowsOf: (job: string) => MetricsRow[],
): TrunkCurves[] {
  return trunks.map(({ name, jobs }) => {
    // A segment that was replayed for a later budget repeats steps that another job has too.
    let reached = 0;
    const segments = jobs.map(({ folder }) => {
      const rows = rowsOf(folder).filter(({ step }) => step > reached);
      reached = rows.at(-1)?.step ?? reached;
      return rows;
    });
    const steps = sum(segments, (rows) => rows.length);
    const stride = Math.max(1, steps / (TRUNK_POINTS / 2));
    const stable = {
      training: joined(segments.map((rows) => averaged(rows, stride))),
      validation: joined(segments.map(evaluated)),
    };
    const offTrunk = branches.filter(({ trunk }) => trunk === name);
    const keys = variedKeys(offTrunk);
    const own = offTrunk.flatMap((branch) => {
      const { tag, budget, job } = branch;
      const rows = job ? rowsOf(job.folder) : [];
      if (rows.length === 0) return [];
      const from = (parent: LossCurve, curve: LossCurve) => {
        const at = parent.step.indexOf(rows[0].step - 1);
        return at < 0 ? curve : joined([{ step: [parent.step[at]], loss: [parent.loss[at]] }, curve]);
      };
      const branchStride = Math.max(1, Math.min(stride, rows.length / 2), rows.length / BRANCH_POINTS);
      const training = from(stable.training, averaged(rows, branchStride));
      const labels = describeLevels(levelsOf(branch, keys));
      return { tag, budget, labels, training, validation: from(stable.validation, evaluated(rows)) };
    });
    return { trunk: name, stable, branches: own };
  });
}
