/** guidellm, in both of its schemas: a row for each benchmark, with the distributions of its metrics. */
import { fieldsOf, listOf } from '../../formats/tables/json-layouts.ts';
import type { Flattener } from '../reading/cells.ts';
import { alias, hasAllFields, type Entry, type Reader } from './reader.ts';

const mean = (metric: string, factor = 1): [string, number] => [`metrics_${metric}_successful_mean`, factor];

/** Newer versions have dozens of metrics, each for four groups of requests, which would be thousands of columns. */
function ofSuccesses(value: unknown, flat: Flattener, depth = 0): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value) || depth > 3) return value;
  const { successful } = fieldsOf(value);
  if (!hasAllFields(successful, 'mean'))
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => [key, ofSuccesses(inner, flat, depth + 1)]),
    );
  flat.warnings.note(
    'The statistics are those of the successful requests. The rest, and the single requests, stay in the file.',
  );
  return { successful: { ...fieldsOf(successful), cumulative_distribution_function: null, pdf: null } };
}

function entryOf(benchmark: unknown, flat: Flattener): Entry {
  const { metrics, ...rest } = fieldsOf(benchmark);
  const cells = flat.cells({
    ...rest,
    requests: null,
    request_samples: null,
    metrics: ofSuccesses(metrics, flat),
  });
  alias(cells, 'model', 'worker_backend_model', 'config_backend_model');
  alias(cells, 'test_case', 'args_strategy_type_', 'config_strategy_type_');
  alias(cells, 'concurrency', 'args_strategy_streams', 'config_strategy_streams');
  return {
    cells,
    repetition: null,
    family: 'llm_serving',
    failed:
      (cells.get('request_totals_successful') ?? cells.get('metrics_request_totals_successful')) === '0',
    metrics: {
      common_tokens_per_s: mean('output_tokens_per_second'),
      common_items_per_s: mean('requests_per_second'),
      common_ttft_ms: mean('time_to_first_token_ms'),
      common_latency_ms: mean('request_latency', 1000),
    },
  };
}

export const guidellm: Reader = {
  format: 'guidellm',
  recognises: ({ benchmarks }) => hasAllFields(fieldsOf(listOf(benchmarks)[0]).metrics, 'request_latency'),
  read: ({ benchmarks, ...rest }, flat) => ({
    meta: flat.cells(rest),
    entries: listOf(benchmarks).map((benchmark) => entryOf(benchmark, flat)),
  }),
};
