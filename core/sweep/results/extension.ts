/** The request that adds a value past the edge of a varied number's grid. */
import { groups } from 'd3-array';
import { AnnealError } from '../../system/errors.ts';
import { wordFor } from '../../system/wording.ts';
import { toSteps } from '../../train/settings/schedule.ts';
import { designSweep, type Design } from '../design/design.ts';
import { keyOf } from '../design/keys.ts';
import { runSettings } from '../design/runs.ts';
import type { Trunk } from '../design/schema.ts';
import { valueText } from '../design/value-text.ts';
import type { SweepRecord } from '../record.ts';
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

/** Why the sweep does not take the value at all its sizes, rates and budgets. Null if it does. */
function obstacleTo({ record }: SweepReport, key: string, value: number): string | null {
  const next = `The next value would be ${valueText(key, value)}.`;
  try {
    const request = { data: [], settings: {}, vary: { [key]: [value] } };
    const design = designSweep(request, record, 'command' in record.trainer);
    const isWarm = record.isAllDecay || ('own' in record.trainer && record.trainer.own.startStep > 0);
    if (!isWarm && branchesInWarmup(design, record))
      return `${next} A branch would then start inside the warmup.`;
    return design.branches.length > record.branches.length ? null : `${next} That adds no branch.`;
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    // These sentences are the same in the window and the terminal, so they name settings by their keys.
    return `${next} ${wordFor('terminal', error.message, keyOf)}`;
  }
}

/** The optima of a key mostly ask for the same value, and a design of many branches takes milliseconds. */
const obstacles = new WeakMap<SweepReport, Map<string, string | null>>();

/** `value` is null where the setting's range has ended. */
export function extensionTo(report: SweepReport, key: string, value: number | null) {
  if (value === null) return { extension: null, obstacle: null };
  const known = obstacles.get(report) ?? new Map<string, string | null>();
  const name = `${key}=${value}`;
  if (!known.has(name)) obstacles.set(report, known.set(name, obstacleTo(report, key, value)));
  const obstacle = known.get(name) ?? null;
  return { extension: obstacle ? null : { vary: { [key]: [value] } }, obstacle };
}

/** All the values that these optima ask for. Null if none can be extended. */
export function joinExtensions(optima: { extension?: Extension | null }[]): Extension | null {
  const wanted = optima.flatMap(({ extension }) => Object.entries(extension?.vary ?? {}));
  const vary = groups(wanted, ([key]) => key).map(
    ([key, own]) => [key, [...new Set(own.flatMap(([, values]) => values))].sort((a, b) => a - b)] as const,
  );
  return vary.length > 0 ? { vary: Object.fromEntries(vary) } : null;
}

/** Such as "lr 3e-4 and 0.03". */
export const extensionText = ({ vary }: Extension): string =>
  Object.entries(vary)
    .map(([key, values]) => `${key} ${values.map((value) => valueText(key, value)).join(' and ')}`)
    .join(', ');
