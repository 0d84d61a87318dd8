/** Runs benchmarks by name. Each compares side by side, since timings from different runs do not compare. */
import os from 'node:os';
import { cpuModel } from '../core/system/processes.ts';
import { benchBpe } from './bpe.ts';
import { benchCorpus } from './corpus.ts';
import { benchFit } from './fit.ts';
import { benchIngest, benchIngestInputs } from './ingest.ts';
import { benchLaunch } from './launch.ts';
import { benchProbe } from './probe.ts';
import { benchMemory, benchStart } from './run.ts';
import { benchScale } from './scale.ts';
import { benchStep } from './step.ts';
import { benchPack, benchStudy } from './weights.ts';

const BENCHMARKS = new Map([
  ['step', benchStep],
  ['start', benchStart],
  ['memory', benchMemory],
  ['bpe', benchBpe],
  ['corpus', benchCorpus],
  ['fit', benchFit],
  ['probe', benchProbe],
  ['launch', benchLaunch],
  ['study', benchStudy],
  ['pack', benchPack],
  ['ingest', benchIngest],
  ['ingest-inputs', benchIngestInputs],
  ['scale', benchScale],
]);

const names = process.argv.length > 2 ? process.argv.slice(2) : [...BENCHMARKS.keys()];
if (!names.every((name) => BENCHMARKS.has(name))) {
  console.error(`The benchmarks are: ${[...BENCHMARKS.keys()].join(', ')}; and by itself, gpu.`);
  process.exit(2);
}
console.log(`${cpuModel()}, ${os.availableParallelism()} cores, load ${os.loadavg()[0].toFixed(2)}\n`);
for (const name of names) await BENCHMARKS.get(name)?.();
