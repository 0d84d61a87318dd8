/** Made-up results in the layout of each tool that the ingest knows. */

const served = (rate, more = {}) => ({
  ...{
    date: '20260105-101500',
    backend: 'openai',
    model_id: 'lab/small',
    request_rate: 'inf',
    max_concurrency: 8,
  },
  ...{
    duration: 12.5,
    completed: 100,
    request_throughput: 8.25,
    output_throughput: rate,
    mean_ttft_ms: 41.5,
    ...more,
  },
});
const llama = (n_prompt, n_gen, more) => ({
  ...{
    build_commit: '12345e7',
    gpu_info: 'NVIDIA GeForce RTX 4070 Ti SUPER',
    model_type: 'llama 1B',
    n_prompt,
    n_gen,
  },
  ...{ avg_ns: 2_000_000, avg_ts: 75.5, ...more },
});
const distribution = (mean) => ({
  successful: { mean, percentiles: { p95: 2 * mean } },
  errored: { mean: 0 },
});
const guided = {
  request_latency: distribution(0.75),
  time_to_first_token_ms: distribution(18.5),
  output_tokens_per_second: distribution(210.25),
};
const seconds = (value) => ({ value, unit: 'second' });

/** For each: its records or its rows, the format that it is known as, and some columns of the rows that it gives. */
export const RESULTS = {
  lab: {
    records: [
      {
        env: { gpu: 'NVIDIA_L40S', cuda: '12.10' },
        points: [{ concurrency: 2, reps: [{ tok_s: 5.5 }, { tok_s: 6.5 }] }],
      },
    ],
    expected: {
      gpu_name: ['NVIDIA L40S', 'NVIDIA L40S'],
      cuda: ['12.10', '12.10'],
      rep_index: ['1', '2'],
      common_tokens_per_s: ['5.5', '6.5'],
    },
  },
  'vllm-serve': {
    records: [served(950.5, { ttfts: [0.04, 0.05] }), served(0, { completed: 0, mean_ttft_ms: 0 })],
    expected: {
      model: ['lab/small', 'lab/small'],
      engine: ['vllm', 'vllm'],
      ttfts: ['0.04|0.05', ''],
      is_failed: ['0', '1'],
      common_ttft_ms: ['41.5', ''],
    },
  },
  sglang: {
    records: [
      served(700.5, {
        total_output_tokens_retokenized: 5,
        mean_e2e_latency_ms: 900.5,
        random_output_len: 64,
      }),
    ],
    expected: {
      engine: ['sglang'],
      output_len: ['64'],
      common_latency_ms: ['900.5'],
      common_tokens_per_s: ['700.5'],
    },
  },
  'vllm-offline': {
    records: [{ avg_latency: 2.5, latencies: [2.25, 2.75], percentiles: { 50: 2.5 } }],
    expected: {
      common_latency_ms: ['2250', '2750'],
      percentiles_50: ['2.5', '2.5'],
      is_aggregate: ['0', '0'],
    },
  },
  'llama-bench': {
    records: [llama(512, 0, { samples_ns: [1e6, 3e6], samples_ts: [900.5, 300.5] }), llama(0, 128)],
    expected: {
      metric_family: ['llama_prompt', 'llama_prompt', 'llama_generation'],
      common_tokens_per_s: ['900.5', '300.5', '75.5'],
      build_commit: ['12345e7', '12345e7', '12345e7'],
      is_aggregate: ['0', '0', '1'],
    },
  },
  hyperfine: {
    records: [
      {
        results: [
          {
            command: 'make -j2',
            mean: 1.5,
            times: [1.25, 1.75],
            exit_codes: [0, 2],
            parameters: { jobs: '2' },
          },
        ],
      },
      {
        schema_version: 2,
        results: [{ command: 'true', measurements: [{ time_wall_clock: seconds(0.002), exit_code: 0 }] }],
      },
    ],
    expected: {
      test_case: ['make -j2', 'make -j2', 'true'],
      parameters_jobs: ['2', '2', ''],
      common_latency_ms: ['1250', '', '2'],
      is_failed: ['0', '1', '0'],
    },
  },
  'google-benchmark': {
    records: [
      {
        context: { num_cpus: 2 },
        benchmarks: [
          { name: 'BM_sum', run_type: 'iteration', real_time: 20.5, time_unit: 'us' },
          { name: 'BM_sum_mean', real_time: 21.5, time_unit: 'us' },
          { name: 'BM_sum_stddev', run_type: 'aggregate', real_time: 0.5, time_unit: 'us' },
        ],
      },
    ],
    expected: {
      is_aggregate: ['0', '1', '1'],
      test_case: ['BM_sum', 'BM_sum', 'BM_sum'],
      common_latency_ms: ['0.0205', '0.0215', ''],
    },
  },
  'pytest-benchmark': {
    records: [
      {
        machine_info: { node: 'a' },
        benchmarks: [
          { name: 'test_a', stats: { mean: 0.5, data: [0.25, '…', 0.75] } },
          { name: 'test_b', stats: { mean: 2.5 } },
        ],
      },
    ],
    expected: { common_latency_ms: ['250', '750', '2500'], is_aggregate: ['0', '0', '1'] },
  },
  guidellm: {
    records: [
      {
        benchmarks: [
          {
            worker: { backend_model: 'old' },
            request_totals: { successful: 9 },
            metrics: guided,
            requests: { successful: [{ prompt: 'x' }] },
          },
        ],
      },
      {
        args: { backend_kwargs: { api_key: 'hunter2' } },
        benchmarks: [
          {
            config: { backend: { model: 'new' } },
            metrics: { ...guided, request_totals: { successful: 9 } },
          },
        ],
      },
    ],
    expected: {
      model: ['old', 'new'],
      common_latency_ms: ['750', '750'],
      common_ttft_ms: ['18.5', '18.5'],
      args_backend_kwargs_api_key: ['', '[secret]'],
    },
  },
  'genai-perf': {
    rows: [
      ['Metric', 'avg', 'p99'],
      ['Time To First Token (ms)', '1,200.25', '2,400.75'],
      ['Request Latency (ms)', 800.5, 900.5],
      [],
      ['Metric', 'Value'],
      ['Output Token Throughput (per sec)', 250.5],
    ],
    expected: {
      common_ttft_ms: ['1200.25'],
      time_to_first_token_ms_p99: ['2400.75'],
      common_tokens_per_s: ['250.5'],
    },
  },
  aiperf: {
    rows: [
      ['Metric', 'avg', 'sum'],
      ['Request Latency (ms)', 80.5, 805.5],
      [],
      ['Metric', 'Value'],
      ['Request Throughput (requests/sec)', 12.5],
    ],
    expected: { common_latency_ms: ['80.5'], common_items_per_s: ['12.5'] },
  },
  'nvidia-smi': {
    rows: [
      ['index', ' name', ' memory.used [MiB]', ' power.draw [W]'],
      [0, ' Quadro P1000', ' 512 MiB', ' [N/A]'],
      [1, ' Tesla P100', ' 64 MiB', ' 31.5 W'],
      [0, ' Quadro P1000', ' 640 MiB', ' [N/A]'],
    ],
    expected: {
      'memory.used': ['512', '64', '640'],
      'power.draw': ['', '31.5', ''],
      rep_index: ['1', '1', '2'],
      gpu_name: ['Quadro P1000', 'Tesla P100-SXM2-16GB', 'Quadro P1000'],
    },
  },
  'lab-csv': {
    rows: [
      ['gpu', 'model', 'rep', 'n_ok', 'tok_s', 'driver'],
      ['RTX_4090', 'modèle, été', 1, 4, 12.25, '580.10'],
      ['RTX_4090', 'say "hi"', 2, 4, -0.5, '580.10'],
    ],
    expected: {
      model: ['modèle, été', 'say "hi"'],
      tok_s: ['12.25', '-0.5'],
      driver: ['580.10', '580.10'],
      is_aggregate: ['0', '0'],
      workload_source: ['guess', 'guess'],
    },
  },
  csv: {
    rows: [
      ['score', 'name'],
      [1.5, 'a'],
      [2.5, 'b'],
    ],
    expected: { score: ['1.5', '2.5'], workload: ['unknown', 'unknown'] },
  },
  json: {
    records: [{ score: 1.5, set: { a: 1 } }, { score: 2.5 }],
    expected: { score: ['1.5', '2.5'], set_a: ['1', ''] },
  },
};

export function csvOf(rows, delimiter = ',', mark = '.') {
  const written = (cell) => (typeof cell === 'number' ? String(cell).replace('.', mark) : cell);
  const quoted = (text) =>
    text.includes(delimiter) || text.includes('"') ? `"${text.replaceAll('"', '""')}"` : text;
  return rows.map((row) => row.map(written).map(quoted).join(delimiter) + '\n').join('');
}

export const jsonOf = (records) => JSON.stringify(records.length > 1 ? records : records[0], null, 2);

/** A file for each tool. */
export const toolFiles = () =>
  Object.fromEntries(
    Object.entries(RESULTS).map(([name, { records, rows }]) =>
      rows ? [`${name}.csv`, csvOf(rows)] : [`${name}.json`, jsonOf(records)],
    ),
  );
