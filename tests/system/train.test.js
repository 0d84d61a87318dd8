import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { readRows, TEXT, TINY, weightsOf, workspace } from '../support/anneal.js';
import { isSoak } from '../support/quick.js';
import { damage } from '../support/released.js';
import { fixture, readJson, scratch, scratchFile } from '../support/scratch.js';

const anneal = workspace();
let run;
beforeAll(async () => {
  run = await anneal.train('--steps', 150, '--eval-interval', 50, '--out', 'base');
});

describe('train', () => {
  test('learns on the native engine, and reports what it did', () => {
    const trainLength = Math.floor(0.9 * TEXT.length);
    expect(run).toMatchObject({
      out: anneal.at('base'),
      engine: 'native',
      backend: 'tensorflow',
      tokenizer: 'char',
      vocab_size: new Set(TEXT).size,
      compression_ratio: 1,
      tokens_train: trainLength,
      tokens_val: TEXT.length - trainLength,
      files_train: 1,
      files_val: 0,
      steps_trained: 150,
      total_steps: 150,
      config: { block_size: 16, n_layer: 1, n_head: 2, n_embd: 16, dropout: 0.1, bias: false },
      args: { seed: 1337, weight_decay: 0.1, beta2: 0.95, min_lr: 0.001 },
      checkpoint: anneal.at('base/checkpoints/step-150'),
    });
    const rows = readRows(anneal.at('base/metrics.jsonl'));
    expect(rows.filter((row) => row.val_loss).map((row) => row.step)).toEqual([1, 50, 100, 150]);
    expect(rows[0].loss).toBeCloseTo(Math.log(run.vocab_size), 0);
    expect(run.last_val).toBeLessThan(rows[0].val_loss / 2);
    expect(run.bits_per_byte).toBeCloseTo(run.best_val / Math.LN2, 9);
  });

  test('is not disturbed by how often it evaluates and saves, but is by its seed', async () => {
    const often = await anneal.train('--steps', 150, '--eval-interval', 7, '--save-interval', 11);
    const reseeded = await anneal.train('--steps', 150, '--seed', 2);
    expect(weightsOf(often.checkpoint).equals(weightsOf(run.checkpoint))).toBe(true);
    expect(weightsOf(reseeded.checkpoint).equals(weightsOf(run.checkpoint))).toBe(false);
  });

  test('keeps the best checkpoint under its own step when validation gets worse', async () => {
    const data = scratchFile('a.txt', 'ab'.repeat(900) + 'aabb'.repeat(50));
    const summary = await anneal.json(
      'train',
      '--data',
      data,
      '--steps',
      60,
      '--eval-interval',
      10,
      '--keep',
      1,
      '--n-embd',
      16,
      '--block-size',
      8,
      '--lr',
      0.1,
    );
    expect(summary.best_val).toBeLessThan(summary.last_val);
    expect(readJson(summary.best_checkpoint, 'training.json').step).toBe(summary.best_step);
    expect(summary.best_step).toBeLessThan(60);
    const measured = await anneal.json(
      'eval',
      summary.best_checkpoint,
      '--data',
      scratchFile('val.txt', 'aabb'.repeat(50)),
    );
    expect(measured.loss).toBeCloseTo(summary.best_val, 5);
  });

  test('takes a folder with BPE on the portable engine, and lists what it skips', async () => {
    const files = Object.fromEntries(
      [...'abcdefghij'].map((name) => [`${name}.md`, `# ${name} 🔥\n${TEXT.slice(0, 2000)}\n`]),
    );
    const data = scratch({ ...files, 'image.png': Buffer.alloc(100) });
    const summary = await anneal.train(
      '--data',
      data,
      '--steps',
      3,
      '--engine',
      'portable',
      '--tokenizer',
      'bpe',
      '--vocab-size',
      280,
    );
    expect(summary).toMatchObject({ engine: 'portable', vocab_size: 280, files_train: 10, files_val: 1 });
    expect(summary.files_skipped).toEqual([{ path: path.join(data, 'image.png'), reason: 'binary' }]);
    const bytes = Buffer.byteLength(TEXT + Object.values(files).join(''));
    expect(summary.compression_ratio).toBeCloseTo(bytes / (summary.tokens_train + summary.tokens_val), 3);
    expect((await anneal.run('logs', summary.id)).stdout).toContain('image.png (binary)');
  });

  test('goes on from a checkpoint: its step, its optimizer, and an alphabet that grows', async () => {
    const { status, stdout, stderr } = await anneal.run(
      'train',
      '--data',
      scratchFile('b.txt', TEXT.replace('iron', 'Öl')),
      '--init-from',
      'base',
      '--steps',
      10,
      '--json',
    );
    const summary = JSON.parse(stdout);
    expect([status, summary.steps_trained, summary.total_steps, summary.vocab_size]).toEqual([
      0,
      10,
      160,
      run.vocab_size + 1,
    ]);
    expect(stderr).toContain('"Ö" (U+00D6)');
    expect(readJson(summary.checkpoint, 'training.json').updates).toBe(160);
    const [first] = readRows(path.join(summary.out, 'metrics.jsonl'));
    expect(first.step).toBe(151);
    expect(first.val_loss).toBeLessThan(run.last_val + 0.2);
    expect(first.lr / 3e-4).toBeCloseTo(0.1 + 0.45 * (1 + Math.cos((Math.PI * 50) / 60)), 9);
  });

  test('with a new schedule warms up again, also across a resume, and counts tokens at each batch size', async () => {
    const flags = ['--new-schedule', '--steps', 12, '--warmup', 8, '--batch-size', 2, '--save-interval', 4];
    const { out, checkpoint, args } = await anneal.train('--init-from', 'base', '--keep', 9, flags);
    const rates = () => readRows(path.join(out, 'metrics.jsonl')).map(({ step, lr }) => [step, lr]);
    const unbroken = { rates: rates(), weights: weightsOf(checkpoint) };
    expect([args.new_schedule, rates()[0], rates()[7]]).toEqual([true, [151, 0.01 / 8], [158, 0.01]]);
    expect(rates().at(-1)[1]).toBeLessThan(0.003);

    // What a kill inside the warmup leaves.
    const later = fs.readdirSync(path.join(out, 'checkpoints')).filter((name) => name !== 'step-152');
    for (const name of [
      'summary.json',
      'attempts/1/exit.json',
      ...later.map((each) => `checkpoints/${each}`),
    ])
      fs.rmSync(path.join(out, name), { recursive: true });
    expect((await anneal.run('train', '--resume', out)).stderr).toContain('resuming from step 152');
    expect({ rates: rates(), weights: weightsOf(checkpoint) }).toEqual(unbroken);
    expect(readJson(checkpoint, 'training.json').tokens).toBe(150 * 4 * 16 + 12 * 2 * 16);
  });

  // `npm test` fine-tunes this model from shards, in hugging-face.test.js.
  test.runIf(isSoak)("fine-tunes another trainer's GPT-2", async () => {
    const before = await anneal.json('eval', fixture('gpt2'), '--data', 'text.txt');
    const { checkpoint, config } = await anneal.json(
      'train',
      '--data',
      'text.txt',
      '--init-from',
      fixture('gpt2'),
      '--steps',
      40,
      '--lr',
      0.02,
      '--warmup',
      0,
    );
    expect(config).toMatchObject({ bias: true, block_size: 16, dropout: 0 });
    expect((await anneal.json('eval', checkpoint, '--data', 'text.txt')).loss).toBeLessThan(before.loss / 2);
  });

  test('keeps the seed of its checkpoint, warns of a lopsided split, and goes by its name', async () => {
    const data = scratch({ 'a.txt': TEXT, 'b.txt': TEXT });
    const first = await anneal.json(
      'train',
      '--data',
      data,
      TINY,
      '--steps',
      1,
      '--seed',
      5,
      '--name',
      'seeded',
    );
    expect(first.notes).toEqual([expect.stringContaining('50 % of the text')]);
    const next = await anneal.json('train', '--data', data, '--init-from', 'seeded', '--steps', 1);
    expect([next.args.seed, next.total_steps]).toEqual([5, 2]);
    await anneal.json('delete', 'seeded', '--yes');
    expect([fs.existsSync(first.out), fs.existsSync(next.checkpoint)]).toEqual([false, true]);
  });

  test('without enough text to validate says so, and still trains', async () => {
    const summary = await anneal.json(
      'train',
      '--data',
      scratchFile('a.txt', TEXT.slice(0, 100)),
      '--block-size',
      16,
      '--n-embd',
      8,
      '--steps',
      2,
    );
    expect(summary).toMatchObject({
      best_val: null,
      best_checkpoint: null,
      notes: [expect.stringContaining('no validation loss')],
    });
  });
});

describe('eval', () => {
  test.each(['native', 'portable'])("gives transformers' loss on the %s engine", async (engine) => {
    const { text, tokens, loss } = readJson(fixture('gpt2-recorded.json'));
    const result = await anneal.json(
      'eval',
      fixture('gpt2'),
      '--data',
      scratchFile('a.txt', text),
      '--engine',
      engine,
    );
    expect(result.loss).toBeCloseTo(loss, 5);
    expect(result.tokens).toBe(Math.floor((tokens.length - 1) / 16) * 16);
  });

  test('gives task scores beside the loss, and needs a text or a task', async () => {
    const { acc, acc_norm } = readJson(fixture('tasks/recorded.json')).plain.tasks.joined;
    const flags = ['eval', fixture('gpt2'), '--tasks', fixture('tasks/joined.jsonl')];
    expect(await anneal.json(...flags, '--data', scratchFile('a.txt', TEXT.slice(0, 200)))).toMatchObject({
      loss: expect.any(Number),
      tasks: { joined: { acc: expect.closeTo(acc, 4), acc_norm: expect.closeTo(acc_norm, 4) } },
    });
    expect((await anneal.run(...flags)).stdout).toMatch(/^Task .* Chance\njoined +10 .* 33\.3 %\n/);
    expect((await anneal.run('eval', fixture('gpt2'))).stderr).toContain('--data for a loss, --tasks for');
  });
});

describe('sample', () => {
  const sample = async (...args) =>
    (await anneal.json('sample', run.checkpoint, '--prompt', 'Smith', '--max-tokens', 60, ...args)).text;

  test('continues the prompt past the context, the same for the same seed', async () => {
    const text = await sample('--seed', 1);
    expect(text).toMatch(/^Smith[^]{60}$/);
    expect(await sample('--seed', 2)).not.toBe(text);
    expect(
      (await anneal.run('sample', 'base', '--prompt', 'Smith', '--max-tokens', 60, '--seed', 1)).stdout,
    ).toBe(text + '\n');
  });

  test('is the same on both engines at temperature 0', async () => {
    expect(await sample('--temperature', 0, '--engine', 'portable')).toBe(
      await sample('--top-k', 1, '--engine', 'native'),
    );
  });
});

describe('bad input', () => {
  const train = (...args) => ['train', '--data', 'text.txt', ...args];
  const keras = path.join(scratch({ 'm.safetensors': 'x', 'm_meta.json': '{}' }), 'm.safetensors');

  test.each([
    [
      'an empty corpus',
      ['train', '--data', scratchFile('a.txt', '')],
      /no text to read.*a\.txt \(empty\)[^]*Choose/,
    ],
    [
      'a short corpus',
      ['train', '--data', scratchFile('a.txt', 'too short')],
      /too short[^]*--block-size to 4/,
    ],
    ['no data', ['train'], /--data/],
    ['an unset variable for --out', train('--out', ''), /path is empty/],
    ['an --out that is the text', ['train', '--data', '.', '--out', '.'], /is the text itself/],
    ['a delete that nobody confirmed', ['delete', 'base'], /--yes/],
    ['an unset variable for a path', ['train', '--data', ''], /path is empty/],
    ['heads that do not divide the width', train('--n-head', 3), /3 heads.*128[^]*126 or 129/],
    ['a word for a number', train('--steps', 'many'), /--steps.*must be a number/],
    ['an unknown flag', train('--stpes', 1), /--steps/],
    [
      'a checkpoint that does not match',
      train('--init-from', 'base', '--n-embd', 32),
      /--n-embd 32 does not match.*16[^]*Leave/,
    ],
    ['a Keras checkpoint', train('--init-from', keras), /Keras.*cannot be continued/],
    ['an --out that holds another run', train('--out', 'base'), /already holds another run[^]*--resume/],
    [
      'a model too large for memory',
      train('--n-embd', 65536, '--n-layer', 500),
      /too large for memory[^]*Lower --n-embd/,
    ],
    [
      'a GPU on the portable engine',
      train('--engine', 'portable', '--device', 'gpu'),
      /GPU.*portable engine runs only on the CPU/,
    ],
    ['--resume with settings', ['train', '--resume', 'base', '--lr', 1], /--lr cannot apply/],
    ['--resume of no run', ['train', '--resume', '.'], /not a run's folder/],
    ['a prompt with new characters', ['sample', 'base', '--prompt', 'Smith é'], /"é" \(U\+00E9\)/],
    [
      'text with new characters',
      ['eval', 'base', '--data', scratchFile('a.txt', TEXT + '🔥')],
      /"🔥" \(U\+1F525\)/,
    ],
    ['a negative temperature', ['sample', 'base', '--temperature', -1], /--temperature/],
    ['an unknown job', ['stop', 'nope'], /no job "nope"/],
  ])('%s is refused with its remedy', async (_, args, message) => {
    const before = [
      fs.readdirSync(path.join(anneal.home, 'jobs')),
      weightsOf(run.checkpoint).toString('hex'),
    ];
    const { status, stdout, stderr } = await anneal.run(...args, '--json');
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
    expect([status, Object.keys(JSON.parse(stdout))]).toEqual([2, ['error']]);
    expect([
      fs.readdirSync(path.join(anneal.home, 'jobs')),
      weightsOf(run.checkpoint).toString('hex'),
    ]).toEqual(before);
  });

  test('a checkpoint whose weights were changed is refused by sample and eval', async () => {
    const copy = path.join(scratch(), 'copy');
    fs.cpSync(run.checkpoint, copy, { recursive: true });
    damage(path.join(copy, 'model.safetensors'));
    for (const args of [
      ['sample', copy],
      ['eval', copy, '--data', scratchFile('a.txt', TEXT)],
    ]) {
      const { status, stdout } = await anneal.run(...args, '--json');
      expect([status, JSON.parse(stdout).error.code]).toEqual([2, 'damaged-checkpoint']);
    }
  });

  test('a record that is broken deep in a large file is refused by the worker', async () => {
    const data = scratchFile('a.jsonl', '{"text":"a line of text"}\n'.repeat(150_000) + '{"text":\n');
    const { status, stderr } = await anneal.run('train', '--data', data, '--out', 'retried');
    expect([status, stderr]).toEqual([2, expect.stringContaining('line 150001')]);
    expect((await anneal.train('--steps', 1, '--out', 'retried')).total_steps).toBe(1);
  });

  test('a loss that becomes NaN fails the run, and its last good checkpoint still works', async () => {
    const settings = [
      '--n-embd',
      16,
      '--block-size',
      16,
      '--lr',
      1000,
      '--warmup',
      100_000,
      '--batch-size',
      2,
      '--n-layer',
      1,
      '--weight-decay',
      1,
      '--save-interval',
      1,
      '--out',
      'nan',
    ];
    const { status, stderr } = await anneal.run(train(...settings));
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/diverged at step \d+.*NaN[^]*lower --lr.*--init-from/),
    ]);
    expect(await anneal.run('train', '--resume', 'nan')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('would repeat'),
    });
    expect(readRows(anneal.at('nan/metrics.jsonl')).at(-1).step).toBe(
      Number(/at step (\d+):/.exec(stderr)[1]) - 1,
    );
    expect((await anneal.json('jobs')).at(-1)).toMatchObject({ name: 'nan', state: 'failed', exit_code: 1 });
    expect((await anneal.json('eval', 'nan/checkpoints/best', '--data', 'text.txt')).loss).toBeGreaterThan(0);
  });
});
