/** The loss curves of a sweep's trunks and branches, from the metrics of its jobs. */
import { mean } from 'd3-array';
import type { MetricsRow } from '../../metrics/log.ts';
import type { SweepReport } from './report.ts';

export interface LossCurve {
  step: number[];
  loss: number[];
}

export type CurvePair = Record<'training' | 'validation', LossCurve>;

export interface TrunkCurves {
  trunk: string;
  stable: CurvePair;
  /** Each begins where it leaves the trunk. */
  branches: ({ tag: string; budget: number } & CurvePair)[];
}

const TRUNK_POINTS = 250;
const BRANCH_POINTS = 8;

/** Means over equal stretches, each placed at its end. */
function averaged(rows: MetricsRow[], stride: number): LossCurve {
  const curve: LossCurve = { step: [], loss: [] };
  const parts = Math.max(1, Math.round(rows.length / stride));
  for (let part = 0; part < parts && rows.length > 0; part++) {
    const group = rows.slice(
      Math.round((part * rows.length) / parts),
      Math.round(((part + 1) * rows.length) / parts),
    );
    curve.step.push(group[group.length - 1].step);
    curve.loss.push(mean(group, ({ loss }) => loss) as number);
  }
  return curve;
}

function evaluated(rows: MetricsRow[]): LossCurve {
  const measured = rows.filter((row) => row.val_loss !== undefined);
  const stride = Math.ceil(measured.length / TRUNK_POINTS);
  const kept = measured.filter((_, i) => (measured.length - 1 - i) % stride === 0);
  return { step: kept.map(({ step }) => step), loss: kept.map((row) => row.val_loss as number) };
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
    // A stretch that was replayed for a later budget repeats steps that another job has too.
    let reached = 0;
    const stretches = jobs.map(({ folder }) => {
      const rows = rowsOf(folder).filter(({ step }) => step > reached);
      reached = rows.at(-1)?.step ?? reached;
      return rows;
    });
    const stride = Math.max(
      1,
      stretches.reduce((total, rows) => total + rows.length, 0) / (TRUNK_POINTS / 2),
    );
    const stable = {
      training: joined(stretches.map((rows) => averaged(rows, stride))),
      validation: joined(stretches.map(evaluated)),
    };
    const own = branches.flatMap(({ trunk, tag, budget, job }) => {
      const rows = trunk === name && job ? rowsOf(job.folder) : [];
      if (rows.length === 0) return [];
      const from = (parent: LossCurve, curve: LossCurve) => {
        const at = parent.step.indexOf(rows[0].step - 1);
        return at < 0 ? curve : joined([{ step: [parent.step[at]], loss: [parent.loss[at]] }, curve]);
      };
      const training = averaged(
        rows,
        Math.max(1, Math.min(stride, rows.length / 2), rows.length / BRANCH_POINTS / 4),
      );
      return {
        tag,
        budget,
        training: from(stable.training, training),
        validation: from(stable.validation, evaluated(rows)),
      };
    });
    return { trunk: name, stable, branches: own };
  });
}
