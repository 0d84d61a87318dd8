/** vLLM's benchmarks, and SGLang's, which grew out of them. A served run is one flat object. */
import { listOf } from '../../formats/tables/json-layouts.ts';
import { alias, hasAllFields, latencyInSeconds, repetitions, samples, type Reader } from './reader.ts';

/** The lists of `--save-detailed` are of requests, not of repetitions, and each stays one cell. */
const served = (format: string, engine: string, isOwn: Reader['recognises']): Reader => ({
  format,
  engine,
  recognises: (record) => hasAllFields(record, 'output_throughput', 'completed') && isOwn(record),
  read(record, flat) {
    const cells = alias(flat.cells(record), 'output_len', 'random_output_len');
    alias(alias(cells, 'input_len', 'random_input_len'), 'test_case', 'dataset_name');
    const run = cells.get('run_number');
    return {
      entries: [{ cells, repetition: run === undefined ? null : Number(run) + 1, family: 'llm_serving' }],
    };
  },
});

export const sglang = served('sglang', 'sglang', (record) => 'total_output_tokens_retokenized' in record);
export const vllmServe = served('vllm-serve', 'vllm', () => true);

export const vllmLatency: Reader = {
  format: 'vllm-offline',
  engine: 'vllm',
  recognises: (record) => hasAllFields(record, 'avg_latency', 'latencies'),
  read({ latencies, ...rest }, flat) {
    const from = latencyInSeconds('llm_offline_latency');
    return {
      entries: repetitions(
        flat.cells(rest),
        samples('latency', listOf(latencies), flat),
        from('latency'),
        from('avg_latency'),
      ),
    };
  },
};

export const vllmThroughput: Reader = {
  format: 'vllm-offline',
  engine: 'vllm',
  recognises: (record) => hasAllFields(record, 'elapsed_time', 'num_requests', 'total_num_tokens'),
  // Its tokens a second count the prompts too, so they do not compare with the other tools'.
  read: (record, flat) => ({
    entries: [
      {
        cells: flat.cells(record),
        repetition: null,
        family: 'llm_offline_throughput',
        metrics: { common_tokens_per_s: null },
      },
    ],
  }),
};
