/** Published models, each taken by its name through every command that takes a model. */
import fs from 'node:fs';
import path from 'node:path';
import { exampleText } from '../../core/data/example-text.ts';
import type { FetchedModel } from '../../core/hub/fetch.ts';
import type { Evaluation } from '../../core/infer/evaluate.ts';
import type { Sample } from '../../core/infer/sample.ts';
import { remove } from '../../core/system/files.ts';
import type { Summary } from '../../core/train/worker/summary.ts';
import type { PackReport } from '../../core/weights/pack/pack.ts';
import { anneal, scratch } from '../harness.ts';

export const REAL_MODELS = [
  'openai-community/gpt2',
  'distilbert/distilgpt2',
  'HuggingFaceTB/SmolLM2-135M-Instruct',
];

export const fetchedFolder = async (name: string): Promise<string> =>
  (await anneal<FetchedModel>('fetch', name)).folder;

const WINDOW = ['--block-size', 128];

async function tryModel(name: string, data: string) {
  const model = `hf:${name}`;
  const out = fs.mkdtempSync(path.join(scratch, 'real-'));
  const lossOf = async (checkpoint: string) =>
    (await anneal<Evaluation>('eval', checkpoint, '--data', data, ...WINDOW)).loss;
  const loss = await lossOf(model);
  const prompt = 'One, two, three, four, five,';
  const { completion } = await anneal<Sample>(
    'sample',
    model,
    '--prompt',
    prompt,
    '--temperature',
    0,
    '--max-tokens',
    4,
  );

  const brief = ['--steps', 5, '--warmup', 1, '--lr', 1e-4, '--batch-size', 2, '--eval-iters', 1, ...WINDOW];
  const tuned = await anneal<Summary>(
    'train',
    '--init-from',
    model,
    '--data',
    data,
    '--out',
    path.join(out, 'run'),
    ...brief,
  );
  const tunedLoss = await lossOf(tuned.checkpoint);

  const pack = path.join(out, 'model.anneal');
  const { bits_per_weight: bits } = await anneal<PackReport>(
    'weights',
    'pack',
    model,
    '--bits',
    6,
    '--out',
    pack,
  );
  const packedLoss = await lossOf(pack);
  const study = await anneal<{ conditions: unknown[] }>(
    'weights',
    'study',
    model,
    '--no-comparisons',
    '--out',
    path.join(out, 'study'),
  );
  const exported = await anneal<{ bytes: number }>(
    'export',
    tuned.checkpoint,
    '--type',
    'q8_0',
    '--out',
    path.join(out, 'model.gguf'),
  );
  remove(out);

  const checks = [
    loss < 5,
    completion.includes('six'),
    tunedLoss < loss - 0.2,
    (bits as number) <= 6 && Math.abs(packedLoss - loss) < 0.1,
    study.conditions.length === 18,
    exported.bytes > tuned.params,
  ];
  return {
    model: name,
    loss: loss.toFixed(3),
    sample: completion,
    'after 5 steps': tunedLoss.toFixed(3),
    'packed at 6 bits': packedLoss.toFixed(3),
    passes: checks.every(Boolean),
  };
}

export async function verifyRealModels(): Promise<boolean> {
  const data = path.join(scratch, 'real-models.txt');
  fs.writeFileSync(data, exampleText(12_000));
  const rows = [];
  for (const name of REAL_MODELS) rows.push(await tryModel(name, data));
  console.log('Each model fetched, evaluated, sampled, fine-tuned, packed, studied and exported.');
  console.table(rows);
  return rows.every(({ passes }) => passes);
}
