/**
 * The WebGPU engine on a second driver, Mesa's lavapipe, which unlike Chromium's has f16: the tests of f16, a whole training
 * run, and published models, each against the native engine.
 */
import fs from 'node:fs';
import path from 'node:path';
import { exampleText } from '../../core/data/example-text.ts';
import type { Evaluation } from '../../core/infer/evaluate.ts';
import type { Sample } from '../../core/infer/sample.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import { anneal, scratch } from '../harness.ts';
import { pythonWith } from '../peers.ts';
import { passes, VITEST } from './tests.ts';

const WAYS = {
  native: ['--engine', 'native'],
  fp32: ['--engine', 'webgpu', '--precision', 'fp32'],
  f16: ['--engine', 'webgpu'],
};

async function lavapipe(): Promise<string> {
  const folder = path.join(await pythonWith('lavapipe', 'mesa-lavapipe'), '../../share/vulkan/icd.d');
  return path.join(folder, fs.readdirSync(folder)[0]);
}

/** A row with each way's figure. f16 must differ from fp32, or it was not used. */
async function trained(label: string, flags: (string | number)[], figureOf: (summary: Summary) => number) {
  const figures = { native: NaN, fp32: NaN, f16: NaN };
  for (const [way, engine] of Object.entries(WAYS)) {
    const out = path.join(fs.mkdtempSync(path.join(scratch, 'webgpu-')), 'run');
    figures[way as keyof typeof WAYS] = figureOf(
      await anneal<Summary>('train', ...flags, ...engine, '--out', out),
    );
  }
  const { native, fp32, f16 } = figures;
  return {
    label,
    ...figures,
    passes: Math.abs(fp32 - native) < 2e-3 && Math.abs(f16 - native) < 0.02 && f16 !== fp32,
  };
}

async function inferred(model: string, data: string) {
  const on = async (engine: string) => {
    const greedy = ['--prompt', 'One, two, three,', '--temperature', 0, '--max-tokens', 4];
    const { loss } = await anneal<Evaluation>(
      'eval',
      model,
      '--data',
      data,
      '--block-size',
      64,
      '--engine',
      engine,
    );
    return { loss, text: (await anneal<Sample>('sample', model, ...greedy, '--engine', engine)).completion };
  };
  const [native, fp32] = [await on('native'), await on('webgpu')];
  const isSame = Math.abs(fp32.loss - native.loss) < 1e-4 && fp32.text === native.text;
  return {
    label: `evaluated, and sampled "${fp32.text}"`,
    native: native.loss,
    fp32: fp32.loss,
    passes: isSame,
  };
}

export async function verifyWebGpu(models: string[]): Promise<boolean> {
  const driver = process.env.ANNEAL_TEST_VULKAN_DRIVER ?? (await lavapipe());
  const testsPass = passes([...VITEST, 'tests/engine/webgpu', '--testNamePattern', 'f16'], {
    ...process.env,
    ANNEAL_TEST_VULKAN_DRIVER: driver,
  });

  process.env.VK_ICD_FILENAMES = driver;
  const [long, short] = [100_000, 2000].map((characters) => {
    const file = path.join(scratch, `webgpu-${characters}.txt`);
    fs.writeFileSync(file, exampleText(characters));
    return file;
  });
  const small = ['--n-layer', 2, '--n-embd', 64, '--n-head', 2, '--block-size', 64, '--batch-size', 8];
  const fresh = ['--data', long, ...small, '--steps', 200, '--warmup', 20, '--lr', 3e-3, '--eval-iters', 4];
  const finalLoss = ({ last_val: loss }: Summary) => loss as number;
  const rows: { passes: boolean }[] = [
    await trained('GPT-2, AdamW, 200 steps', fresh, finalLoss),
    await trained('Qwen3, Muon, 200 steps', [...fresh, '--arch', 'qwen3', '--optimizer', 'muon'], finalLoss),
  ];
  for (const model of models) {
    const brief = [
      '--steps',
      2,
      '--warmup',
      1,
      '--lr',
      1e-4,
      '--batch-size',
      1,
      '--block-size',
      32,
      '--eval-iters',
      1,
    ];
    rows.push(
      await inferred(model, short),
      await trained('fine-tuned, 2 steps', ['--init-from', model, '--data', long, ...brief], finalLoss),
    );
  }
  delete process.env.VK_ICD_FILENAMES;
  console.log('Validation losses on the native engine, and on WebGPU in fp32 and in f16.');
  console.table(rows);
  return testsPass && rows.every((row) => row.passes);
}
