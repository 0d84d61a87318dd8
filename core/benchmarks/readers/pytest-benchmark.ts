/** pytest-benchmark. The rounds are in `stats.data`, in seconds, if they were saved. */
import { fieldsOf, listOf } from '../../formats/tables/json-layouts.ts';
import { alias, hasAllFields, latencyInSeconds, repetitions, samples, type Reader } from './reader.ts';

const from = latencyInSeconds('pytest_benchmark');

export const pytestBenchmark: Reader = {
  format: 'pytest-benchmark',
  recognises: ({ benchmarks }) => hasAllFields(listOf(benchmarks)[0], 'name', 'stats'),
  read: ({ benchmarks, ...rest }, flat) => ({
    meta: flat.cells(rest),
    entries: listOf(benchmarks).flatMap((benchmark) => {
      const { data, ...stats } = fieldsOf(fieldsOf(benchmark).stats);
      const common = alias(flat.cells({ ...fieldsOf(benchmark), stats }), 'test_case', 'name');
      return repetitions(common, samples('time', listOf(data), flat), from('time'), from('stats_mean'));
    }),
  }),
};
