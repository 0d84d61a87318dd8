/**
 * `npm run bench -- gpu`: Anneal and PyTorch in turn on one card. It needs Node, the build, a plugin (the CUDA runtime's,
 * or ANNEAL_PJRT_PLUGIN) and a PyTorch for CUDA.
 */
import path from 'node:path';
import { Command, Option } from 'commander';
import type { Diagnosis } from '../../core/engines/doctor.ts';
import { anneal } from '../harness.ts';
import { count, partRunner } from '../parts.ts';
import { benchShakespeare, benchStart } from './runs.ts';
import { benchSteps, MODELS, type ModelName } from './steps.ts';

const PARTS = [...Object.keys(MODELS), 'start', 'run'];

const { only, python, shakespeare, rounds, steps } = new Command('npm run bench -- gpu')
  .addOption(new Option('--only <parts...>', 'the parts to run').choices(PARTS).default(PARTS))
  .option('--python <program>', 'a Python that has PyTorch for CUDA', 'python3')
  .option('--shakespeare <file>', "nanoGPT's tinyshakespeare text, for the whole run")
  .option('--rounds <n>', 'how often each is timed', count, 3)
  .option('--steps <n>', 'the length of every run, for a short trial', count)
  .parse()
  .opts<{ only: string[]; python: string; shakespeare?: string; rounds: number; steps?: number }>();

const { devices, engines } = await anneal<Diagnosis>('doctor');
const card = devices.gpu.cards.at(0);
if (!card || !devices.gpu.available || !engines.xla.available) {
  const { detail, remedy } = devices.gpu;
  console.error(`There is no NVIDIA GPU to time with XLA. ${detail.replace(/\.?$/, '.')} ${remedy ?? ''}`);
  console.error('`npm run bench -- webgpu` times any GPU through WebGPU.');
  process.exit(2);
}
// Both trainers are shown this card alone.
process.env.CUDA_VISIBLE_DEVICES = card.uuid;
console.log(`${card.name}\n`);

const part = partRunner(only);
for (const name of Object.keys(MODELS) as ModelName[])
  await part(name, () => benchSteps(name, { python, rounds, steps }));
await part('start', () => benchStart(rounds));
await part('run', async () =>
  shakespeare
    ? benchShakespeare(path.resolve(process.env.INIT_CWD ?? '', shakespeare), steps)
    : console.log("Skipped: nanoGPT's Shakespeare run, which needs its text as --shakespeare FILE."),
);
