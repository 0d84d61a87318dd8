/** Makes the rows of different tools comparable: whether a run failed, its metric family, and its metrics in common units. */
import { isMissingValue } from '../../formats/numbers.ts';
import type { Entry, Reader } from '../readers/reader.ts';
import { isFalse, isTrue, scaled } from '../reading/cell-values.ts';
import type { Cells } from '../reading/cells.ts';
import type { Profile } from './profile.ts';

const FAILURES: [string, (value: string) => boolean][] = [
  ['completed', isFalse],
  ['n_ok', isFalse],
  ['ok', isFalse],
  ['success', isFalse],
  ['exit_code', (value) => Number(value) !== 0],
  ['error_occurred', isTrue],
  ['error', (value) => Number.isNaN(Number(value)) && !isFalse(value) && !isMissingValue(value)],
  ['status', (value) => /^(?:fail|error|oom|timeout|crash)/i.test(value)],
];

export function hasFailed({ cells, failed }: Entry): boolean {
  if (failed) return true;
  for (const failure of FAILURES) {
    const value = cells.get(failure[0]);
    if (value !== undefined && failure[1](value)) return true;
  }
  return false;
}

const LAB_FAMILIES = { cer_median: 'accuracy_cer', doc_pages: 'doc_latency', audio_seconds: 'audio_latency' };
const WORKLOAD_FAMILIES = new Map(Object.entries({ embed: 'embedding', rerank: 'rerank', vision: 'vision' }));

/** Rows of one family have the same metrics, so an empty cell in another's column is not a missing value. */
export function familyOf(reader: Reader, { cells, repetition, family }: Entry, shared: Cells): string {
  if (family) return family;
  if (!reader.isLab && shared.get('workload') === 'unknown') return reader.format;
  for (const name in LAB_FAMILIES)
    if (cells.has(name) || shared.has(name)) return LAB_FAMILIES[name as keyof typeof LAB_FAMILIES];
  const byWorkload = WORKLOAD_FAMILIES.get(shared.get('workload') ?? '');
  return byWorkload ?? (repetition === null ? 'serving_aggregate' : 'serving_per_rep');
}

/** Each common metric comes with the name of the column that it was taken from, since a mean is not a median. */
export function commonMetrics({ metrics }: Profile): (entry: Entry, failed: boolean) => void {
  const rules = Object.entries(metrics).map(([common, factors]) => ({
    common,
    from: `${common}_from`,
    sources: Object.entries(factors),
    isSetting: common === 'common_concurrency',
  }));
  return ({ cells, metrics: own }, failed) => {
    for (const { common, from, sources, isSetting } of rules) {
      if (failed && !isSetting) continue;
      const given = own?.[common];
      for (const source of given === undefined ? sources : given ? [given] : []) {
        const name = source[0];
        const value = cells.has(name) ? scaled(cells.get(name), source[1]) : undefined;
        if (value === undefined) continue;
        cells.put(common, value, 'found');
        if (!isSetting) cells.put(from, name, 'found');
        break;
      }
    }
  };
}
