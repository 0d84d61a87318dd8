/** Runs benchmarks by name, with the files that are named beside them. Each compares side by side, since timings from different runs do not compare. */
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { cpuModel } from '../core/system/processes.ts';
import { benchBpe } from './bpe.ts';
import { benchCorpus } from './corpus.ts';
import { benchFit } from './fit.ts';
import { benchIngest, benchIngestInputs } from './ingest.ts';
import { benchLaunch } from './launch.ts';
import { benchModernStep, benchRecipes } from './modern.ts';
import { benchProbe } from './probe.ts';
import { benchRealPack } from './real-pack.ts';
import { benchMemory, benchStart } from './run.ts';
import { benchScale } from './scale.ts';
import { benchSeries } from './series.ts';
import { benchShards } from './shards.ts';
import { benchStep } from './step.ts';
import { benchWebGpu } from './webgpu/launch.ts';
import { benchPack, benchStudy } from './weights.ts';

const BENCHMARKS = new Map<string, (files: string[]) => Promise<void>>([
  ['step', benchStep],
  ['modern-step', benchModernStep],
  ['webgpu', benchWebGpu],
  ['recipes', benchRecipes],
  ['start', benchStart],
  ['memory', benchMemory],
  ['bpe', benchBpe],
  ['corpus', benchCorpus],
  ['shards', benchShards],
  ['fit', benchFit],
  ['probe', benchProbe],
  ['launch', benchLaunch],
  ['study', benchStudy],
  ['pack', benchPack],
  ['real-pack', benchRealPack],
  ['ingest', benchIngest],
  ['ingest-inputs', benchIngestInputs],
  ['scale', benchScale],
  ['series', benchSeries],
]);

const words = process.argv.slice(2);
const named = words.filter((word) => BENCHMARKS.has(word));
const names = named.length > 0 ? named : [...BENCHMARKS.keys()];
const files = words
  .filter((word) => !BENCHMARKS.has(word))
  .map((word) => path.resolve(process.env.INIT_CWD ?? '', word));
if (!files.every((file) => fs.existsSync(file))) {
  console.error(`The benchmarks are: ${[...BENCHMARKS.keys()].join(', ')}; and by itself, gpu.`);
  process.exit(2);
}
console.log(`${cpuModel()}, ${os.availableParallelism()} cores, load ${os.loadavg()[0].toFixed(2)}\n`);
for (const name of names) await BENCHMARKS.get(name)?.(files);
