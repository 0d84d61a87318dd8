/** Google Benchmark. Repetitions and aggregates share one list, told apart by `run_type` or by the end of a name. */
import { listOf } from '../../formats/tables/json-layouts.ts';
import type { Cells } from '../reading/cells.ts';
import { hasAllFields, IN_MS, type Entry, type Reader } from './reader.ts';

const STATISTIC = /_(mean|median|stddev|cv|BigO|RMS)$/;

function entryOf(cells: Cells, counts: Map<string, number>): Entry {
  const [name = '', type] = [cells.get('name'), cells.get('run_type')];
  const statistic =
    type === 'iteration' ? undefined : (cells.get('aggregate_name') ?? STATISTIC.exec(name)?.[1]);
  const test = cells.get('run_name') ?? (statistic ? name.replace(STATISTIC, '') : name);
  cells.put('test_case', test, 'found').put('aggregate_name', statistic, 'found');
  const isAggregate = type === 'aggregate' || statistic !== undefined;
  if (!isAggregate) counts.set(test, (counts.get(test) ?? 0) + 1);
  // A deviation is no latency, and one aggregate has to stand for the rest.
  const factor = !isAggregate || statistic === 'mean' ? IN_MS[cells.get('time_unit') ?? 'ns'] : undefined;
  return {
    cells,
    repetition: isAggregate ? null : (counts.get(test) as number),
    family: 'google_benchmark',
    metrics: factor
      ? { common_latency_ms: ['real_time', factor] }
      : { common_latency_ms: null, common_items_per_s: null },
  };
}

export const googleBenchmark: Reader = {
  format: 'google-benchmark',
  recognises: ({ benchmarks }) => hasAllFields(listOf(benchmarks)[0], 'name', 'real_time'),
  read({ benchmarks, ...rest }, flat) {
    const counts = new Map<string, number>();
    return {
      meta: flat.cells(rest),
      entries: listOf(benchmarks).map((each) => entryOf(flat.cells(each), counts)),
    };
  },
};
