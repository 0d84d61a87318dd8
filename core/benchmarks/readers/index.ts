/** The tools whose results Anneal knows. The first that recognises a record reads it. */
import { annealRun } from './anneal-run.ts';
import { aiperf, genaiPerf } from './genai-perf.ts';
import { googleBenchmark } from './google-benchmark.ts';
import { guidellm } from './guidellm.ts';
import { hyperfine, hyperfineRow } from './hyperfine.ts';
import { lab } from './lab.ts';
import { llamaBench } from './llama-bench.ts';
import { nvidiaSmi } from './nvidia-smi.ts';
import { pytestBenchmark } from './pytest-benchmark.ts';
import type { Reader } from './reader.ts';
import { sglang, vllmLatency, vllmServe, vllmThroughput } from './vllm.ts';

/** For one file. */
export const toolReaders = (): Reader[] => [
  lab,
  sglang,
  vllmServe,
  vllmLatency,
  vllmThroughput,
  llamaBench,
  hyperfine,
  hyperfineRow,
  googleBenchmark,
  pytestBenchmark,
  guidellm,
  aiperf,
  genaiPerf,
  annealRun,
  nvidiaSmi(),
];
