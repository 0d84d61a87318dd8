/** The request that adds a value past the edge of a varied number's grid. */
import { groups } from 'd3-array';
import { AnnealError } from '../../system/errors.ts';
import { toSteps } from '../../train/settings/schedule.ts';
import { designSweep, type Design } from '../design/design.ts';
import { runSettings } from '../design/runs.ts';
import type { Trunk } from '../design/schema.ts';
import type { SweepRecord } from '../record.ts';
import { nextValue, type Range, type Scale } from './grid.ts';
import type { SweepReport } from './report.ts';

/** Part of a `SweepRequest`. */
export interface Extension {
  vary: Record<string, number[]>;
}

function branchesInWarmup({ settings, trunks, wanted }: Design, record: SweepRecord): boolean {
  const tokensTrain = record.trunks[0].model?.tokensTrain;
  // An external trainer's steps are known only if the budgets count them.
  if (tokensTrain === undefined && settings.unit !== 'steps') return false;
  return wanted.some((branch) => {
    const trunk = trunks.find(({ name }) => name === branch.trunk) as Trunk;
    const run = runSettings(settings, trunk, branch);
    return toSteps(branch.branch, run, tokensTrain ?? 0) < run.warmup;
  });
}

/** Whether the sweep takes the value at all its sizes, rates and budgets, and stays within the limit of branches. */
function accepts({ record }: SweepReport, key: string, value: number): boolean {
  try {
    const request = { data: [], settings: {}, vary: { [key]: [value] } };
    const design = designSweep(request, record, 'command' in record.trainer);
    const isWarm = record.isAllDecay || ('own' in record.trainer && record.trainer.own.startStep > 0);
    return design.branches.length > record.branches.length && (isWarm || !branchesInWarmup(design, record));
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}

/** The optima of a key mostly ask for the same value, and a design of many branches takes milliseconds. */
const answers = new WeakMap<SweepReport, Map<string, boolean>>();

export function extensionBeyond(
  report: SweepReport,
  key: string,
  inner: number,
  edge: number,
  scale: Scale,
  range: Range,
): Extension | null {
  const value = nextValue(inner, edge, scale, range);
  if (value === null) return null;
  const known = answers.get(report) ?? new Map<string, boolean>();
  const name = `${key}=${value}`;
  answers.set(report, known.set(name, known.get(name) ?? accepts(report, key, value)));
  return known.get(name) ? { vary: { [key]: [value] } } : null;
}

/** One request for all that these optima ask for. Null if none can be extended. */
export function joinExtensions(optima: { extension: Extension | null }[]): Extension | null {
  const wanted = optima.flatMap(({ extension }) => Object.entries(extension?.vary ?? {}));
  const vary = groups(wanted, ([key]) => key).map(
    ([key, own]) => [key, [...new Set(own.flatMap(([, values]) => values))].sort((a, b) => a - b)] as const,
  );
  return vary.length > 0 ? { vary: Object.fromEntries(vary) } : null;
}
