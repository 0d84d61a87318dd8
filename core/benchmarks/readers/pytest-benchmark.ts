/** pytest-benchmark. The rounds are in `stats.data`, in seconds, if they were saved. */
import { fieldsOf, listOf } from '../cells.ts';
import { alias, hasAll, repetitions, samples, type Entry, type Reader } from './reader.ts';

const from = (column: string): Partial<Entry> => ({
  family: 'pytest_benchmark',
  metrics: { common_latency_ms: [column, 1000] },
});

export const pytestBenchmark: Reader = {
  format: 'pytest-benchmark',
  recognises: ({ benchmarks }) => hasAll(listOf(benchmarks)[0], 'name', 'stats'),
  read: ({ benchmarks, ...rest }, flat) => ({
    meta: flat.cells(rest),
    entries: listOf(benchmarks).flatMap((benchmark) => {
      const { data, ...stats } = fieldsOf(fieldsOf(benchmark).stats);
      const common = alias(flat.cells({ ...fieldsOf(benchmark), stats }), 'test_case', 'name');
      return repetitions(common, samples('time', listOf(data), flat), from('time'), from('stats_mean'));
    }),
  }),
};
