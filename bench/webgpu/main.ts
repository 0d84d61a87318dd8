/**
 * `npm run bench -- webgpu`: what a step of the WebGPU engine costs, and on a real GPU its time beside TensorFlow.js's and
 * PyTorch's. It needs Node, the build and the package `webgpu`.
 */
import { Command, Option } from 'commander';
import { usableAdapters } from '../../core/engines/choose-adapter.ts';
import { adapterVariables } from '../../core/engines/interface/adapter-variables.ts';
import { listAdapters } from '../../core/engines/webgpu/adapter.ts';
import { presetSettings } from '../../core/train/settings/presets.ts';
import { SOFTWARE_ADAPTER } from '../../tests/support/software-adapter.js';
import { count, partRunner } from '../parts.ts';
import { baselineOn, oursOn } from './contenders.ts';
import { benchCalls, benchPlans } from './costs.ts';
import { benchTimes, type TimingOptions } from './times.ts';
import { workloadOf } from './trainer.ts';

const MODELS = { default: presetSettings('defaults'), shakespeare: presetSettings('nanogpt-gpu') };
const TINY = { nLayer: 1, nHead: 2, nEmbd: 32, blockSize: 16, batchSize: 4 };
const PARTS = ['plan', 'calls', ...Object.keys(MODELS)];

const { only, nullBackend, trial, ...timing } = new Command('npm run bench -- webgpu')
  .addOption(new Option('--only <parts...>', 'the parts to run').choices(PARTS).default(PARTS))
  .option(
    '--python <program>',
    'a Python that has PyTorch for this GPU',
    process.platform === 'win32' ? 'python' : 'python3',
  )
  .option('--rounds <n>', 'how often each is timed', count, 3)
  .option('--seconds <n>', 'how long each is timed in a round', count, 5)
  .option('--null-backend', "count the calls on Dawn's null backend, which takes seconds")
  .option('--trial', 'try every part with a tiny model, even on a software adapter')
  .parse()
  .opts<TimingOptions & { only: string[]; nullBackend?: boolean; trial?: boolean }>();
const part = partRunner(only);
const sized = (name: keyof typeof MODELS) =>
  [trial ? `tiny ${name}` : name, workloadOf({ ...MODELS[name], ...(trial && TINY) })] as const;

await part('plan', benchPlans);

// Beside the system's own drivers, so a real GPU is still preferred.
if (SOFTWARE_ADAPTER.isThere)
  process.env.VK_ADD_DRIVER_FILES ??= SOFTWARE_ADAPTER.environment.VK_ICD_FILENAMES;
const request = { engine: 'webgpu', device: 'auto' } as const;
const search = await listAdapters();
const { usable, lack } = usableAdapters(search, request, adapterVariables());
const adapter = usable.at(0);
const isGpu = adapter?.software === false;
if (adapter)
  console.log(`The ${isGpu ? '' : 'software '}adapter is ${adapter.name}, with ${adapter.driver}.\n`);
else console.log(`There is no adapter: ${lack?.reason}. ${lack?.remedy}\n`);

// A software adapter takes minutes for Anneal's steps, and the baseline is slower still.
const timedOn = isGpu || trial ? adapter : undefined;
const counted = nullBackend ? [...oursOn(), baselineOn()] : [...oursOn(adapter), baselineOn(timedOn)];
if (!search.fault) await part('calls', () => benchCalls(counted, ...sized('default')));
if (timedOn)
  for (const name of ['default', 'shakespeare'] as const)
    await part(name, () => benchTimes(timedOn, ...sized(name), timing));
if (!isGpu)
  console.log("There is no GPU, so the ratios to TensorFlow.js's and PyTorch's times are unmeasured.\n");
// Dawn would keep the process alive while it has a device.
process.exit();
