/** hyperfine: `times` in seconds beside lists such as `exit_codes`, or in its second schema `measurements`. */
import { fieldsOf, listOf, type Fields } from '../../formats/tables/json-layouts.ts';
import type { Flattener } from '../reading/cells.ts';
import { alias, hasAllFields, latencyInSeconds, repetitions, type Entry, type Reader } from './reader.ts';

const from = latencyInSeconds('hyperfine');

function readResult(
  { times, exit_codes, memory_usage_byte, measurements, ...rest }: Fields,
  flat: Flattener,
): Entry[] {
  const common = alias(flat.cells(rest), 'test_case', 'command');
  if (measurements)
    return repetitions(
      common,
      listOf(measurements).map((each) => flat.cells(each)),
      from('time_wall_clock_value'),
    );
  const runs = listOf(times).map((time, i) =>
    // A run that a signal ended has a null for its code.
    flat.cells({
      time,
      exit_code: listOf(exit_codes)[i] === null ? 'signal' : listOf(exit_codes)[i],
      memory_usage_byte: listOf(memory_usage_byte)[i],
    }),
  );
  return repetitions(common, runs, from('time'), from('mean'));
}

export const hyperfine: Reader = {
  format: 'hyperfine',
  recognises({ results }) {
    const [first] = listOf(results);
    return (
      hasAllFields(first, 'command', 'measurements') ||
      hasAllFields(first, 'command', 'times') ||
      hasAllFields(first, 'command', 'mean', 'median')
    );
  },
  read: ({ results, ...rest }, flat) => ({
    meta: flat.cells(rest),
    entries: listOf(results).flatMap((result) => readResult(fieldsOf(result), flat)),
  }),
};

/** What `--export-csv` writes. */
export const hyperfineRow: Reader = {
  format: 'hyperfine',
  recognises: (record) => hasAllFields(record, 'command', 'mean', 'stddev', 'median', 'user', 'system'),
  read: (record, flat) => ({ entries: readResult(record, flat) }),
};
