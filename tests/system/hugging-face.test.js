import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { encodeSafetensors, listTensors, readFloats } from '../../core/formats/tensors/safetensors.ts';
import { ROOT, until, workspace } from '../support/anneal.js';
import { chatModel } from '../support/chat-model.js';
import { filesOf, localHub } from '../support/hub.js';
import { isSoak } from '../support/quick.js';
import { cleanUp, fixture, readJson, scratch } from '../support/scratch.js';

afterEach(cleanUp);

const PLAIN = filesOf(fixture('gpt2'));

/** The same model as older tools saved it: in shards, without the prefix, with vocab.json and merges.txt. */
function olderFiles() {
  const tensors = listTensors(fixture('gpt2/model.safetensors')).map((tensor) => ({
    name: tensor.name.replace('transformer.', ''),
    shape: tensor.shape,
    values: readFloats(tensor),
  }));
  const shardOf = (index) => `model-0000${1 + (index % 2)}-of-00002.safetensors`;
  const shard = (parity) =>
    Buffer.concat(
      encodeSafetensors(
        tensors.filter((_, index) => index % 2 === parity),
        {},
      ),
    );
  const { vocab, merges } = readJson(fixture('gpt2/tokenizer.json')).model;
  const weight_map = Object.fromEntries(tensors.map(({ name }, index) => [name, shardOf(index)]));
  return {
    'config.json': JSON.stringify({ ...JSON.parse(PLAIN['config.json']), model_type: undefined }),
    'model.safetensors.index.json': JSON.stringify({ weight_map }),
    [shardOf(0)]: shard(0),
    [shardOf(1)]: shard(1),
    'vocab.json': JSON.stringify(vocab),
    'merges.txt': ['#version: 0.2', ...merges.map((pair) => pair.join(' ')), ''].join('\n'),
  };
}

const errorOf = async (anneal, ...args) => {
  const { status, stdout } = await anneal.run(...args, '--json');
  return { status, ...JSON.parse(stdout).error };
};

test('a sharded folder with merges.txt is evaluated and fine-tuned like a plain one', async () => {
  const anneal = workspace();
  const older = scratch(olderFiles());
  const lossOf = async (model) => (await anneal.json('eval', model, '--data', 'text.txt')).loss;
  const before = await lossOf(older);
  expect(before).toBe(await lossOf(fixture('gpt2')));

  const flags = ['--steps', 40, '--warmup', 5, '--lr', 0.01, '--batch-size', 8];
  const { checkpoint } = await anneal.json('train', '--data', 'text.txt', '--init-from', older, flags);
  expect(await lossOf(checkpoint)).toBeLessThan(before - 1);
  const ending = JSON.parse(olderFiles()['vocab.json'])['<|endoftext|>'];
  expect(readJson(checkpoint, 'config.json')).toMatchObject({
    activation_function: 'gelu_new',
    eos_token_id: ending,
  });
});

test.runIf(isSoak)('a sharded folder with merges.txt is sampled and studied like a plain one', async () => {
  const anneal = workspace();
  const older = scratch(olderFiles());
  const write = (model) => anneal.json('sample', model, '--prompt', 'The', '--seed', 1, '--max-tokens', 20);
  expect((await write(older)).text).toBe((await write(fixture('gpt2'))).text);
  const study = ['--out', 'study', '--data', 'text.txt', '--no-comparisons'];
  const { conditions } = await anneal.json('weights', 'study', older, study);
  expect(conditions[0].loss).toBeCloseTo((await anneal.json('eval', older, '--data', 'text.txt')).loss, 1);
});

test('an old config with ReLU and a token that strips spaces is fine-tuned, and the checkpoint keeps both', async () => {
  const anneal = workspace();
  const files = filesOf(fixture('hugging-face/hf-added-token-flags/model'));
  const { model_type, n_embd, ...config } = JSON.parse(files['config.json']);
  const model = scratch({
    ...files,
    'config.json': JSON.stringify({ ...config, hidden_size: n_embd, activation_function: 'relu' }),
  });
  fs.writeFileSync(anneal.at('sep.txt'), 'a <sep> b\n'.repeat(100));
  const { checkpoint } = await anneal.json(
    'train',
    '--data',
    'sep.txt',
    '--init-from',
    model,
    '--steps',
    3,
    '--warmup',
    1,
  );
  expect(readJson(checkpoint, 'config.json')).toMatchObject({
    model_type,
    n_embd,
    activation_function: 'relu',
  });
  expect((await anneal.json('eval', checkpoint, '--data', 'sep.txt')).tokens_in_text).toBe(400);
});

test('a sample stops at a stop token and says so, and a chat goes on from its earlier turns', async () => {
  const anneal = workspace();
  const greedy = ['--temperature', '0', '--max-tokens', '3'];
  const anyToken = JSON.stringify({ eos_token_id: Array.from({ length: 290 }, (_, id) => id) });
  const stopping = chatModel({ 'generation_config.json': anyToken });
  const lines = 'a\r\n\nb\n';
  const [stopped, unstopped] = await Promise.all([
    anneal.run('sample', stopping, '--prompt', 'The', greedy),
    anneal.json('sample', stopping, '--prompt', 'The', greedy, '--ignore-eos'),
  ]);
  expect(stopped).toEqual({
    status: 0,
    stdout: 'The\n',
    stderr: 'Stopped at the end-of-text token, after 0 tokens.\n',
  });
  expect(unstopped).toMatchObject({ tokens: 3, stop_reason: 'max_tokens' });

  const words = [path.join(ROOT, 'bin/anneal.js'), 'sample', stopping, '--system', 's', ...greedy, '--json'];
  const { messages } = JSON.parse(execFileSync(process.execPath, words, { env: anneal.env, input: lines }));
  expect(messages.map(({ role, content }) => `${role}:${content}`).join()).toBe(
    'system:s,user:a,assistant:,user:b,assistant:',
  );
});

describe('anneal fetch', () => {
  const withHub = async (models) => {
    const hub = await localHub(models);
    return { hub, anneal: workspace(hub.environment) };
  };

  test('takes one commit of what a model needs, once, and its name then stands for it', async () => {
    const models = { 'lab/older': { ...olderFiles(), 'pytorch_model.bin': 'a pickle' }, older: 'lab/older' };
    const { hub, anneal } = await withHub(models);
    const { status, stdout, stderr } = await anneal.run('fetch', 'older@v1');
    expect([status, stderr]).toEqual([0, expect.stringMatching(/Fetching shard 2 of 2 \(\d/)]);
    expect(Object.keys(filesOf(stdout.trim()))).toEqual(Object.keys(olderFiles()).sort());
    expect(hub.asked.slice(2).filter((request) => !request.includes(hub.commit))).toEqual([]);

    const asked = hub.asked.length;
    const { loss } = await anneal.json('eval', 'hf:older@v1', '--data', 'text.txt');
    expect((await anneal.json('eval', 'older@v1', '--data', 'text.txt')).loss).toBe(loss);
    expect(hub.asked).toHaveLength(asked);
  });

  test("takes a data set's name, and a limit on its size", async () => {
    const shards = {
      'train-0.txt': 'a'.repeat(900),
      'train-1.txt': 'b'.repeat(900),
      'test.txt': 'c'.repeat(90),
    };
    const { anneal } = await withHub({ 'datasets/lab/tales': shards });
    const { stdout, stderr } = await anneal.run('fetch', 'lab/tales', '--max-size', '1kB');
    expect(stderr).toContain('train 1 of 2 files');
    expect(await anneal.json('fetch', 'lab/tales')).toMatchObject({ folder: stdout.trim(), bytes: 1890 });
  });

  test('goes on where a kill or a broken connection left it', async () => {
    const { hub, anneal } = await withHub({ 'lab/smith': PLAIN });
    Object.assign(hub, { upTo: 10_000, stalls: true });
    const killed = anneal.start('fetch', 'lab/smith');
    const partial = path.join(anneal.home, 'models', '.partial', 'lab--smith');
    await until(
      () => hub.served.length > 0 && Object.values(filesOf(partial)).some(({ length }) => length === 10_000),
    );
    expect((await errorOf(anneal, 'fetch', 'lab/smith')).code).toBe('fetch-active');
    killed.child.kill('SIGKILL');
    await killed.ended;

    Object.assign(hub, { upTo: 20_000, stalls: false });
    expect(await errorOf(anneal, 'fetch', 'lab/smith')).toMatchObject({ status: 1, code: 'download-failed' });
    hub.upTo = Infinity;
    expect(filesOf((await anneal.json('fetch', 'lab/smith')).folder)).toEqual(PLAIN);
    expect([...new Set(hub.served.map(({ from }) => from))]).toEqual([0, 10_000, 20_000]);
  });

  test('discards weights that fail their hash, and starts over where ranges are not served', async () => {
    const { hub, anneal } = await withHub({ 'lab/smith': PLAIN });
    hub.spoil = (bytes) => bytes.with(9000, bytes[9000] ^ 1);
    expect(await errorOf(anneal, 'fetch', 'lab/smith')).toMatchObject({ status: 1, code: 'hash-mismatch' });
    expect((await errorOf(anneal, 'sample', 'lab/smith')).code).toBe('no-such-path');
    Object.assign(hub, { spoil: (bytes) => bytes, upTo: 5000, ranges: false });
    expect((await errorOf(anneal, 'fetch', 'lab/smith')).code).toBe('download-failed');
    hub.upTo = Infinity;
    expect(filesOf((await anneal.json('fetch', 'lab/smith')).folder)).toEqual(PLAIN);
  });

  test('says why it refuses, before it fetches any weights', async () => {
    const mamba = JSON.stringify({ model_type: 'mamba', architectures: ['MambaForCausalLM'], n_layer: null });
    const index = JSON.stringify({ weight_map: { 'wte.weight': '../outside.safetensors' } });
    const { hub, anneal } = await withHub({
      'lab/mamba': { ...PLAIN, 'config.json': mamba },
      'lab/pickled': { 'config.json': PLAIN['config.json'], 'pytorch_model.bin': 'a pickle' },
      'lab/stray': { 'config.json': PLAIN['config.json'], 'model.safetensors.index.json': index },
      'lab/partial': { ...olderFiles(), 'model-00002-of-00002.safetensors': undefined },
      'gated/smith': PLAIN,
      'barred/smith': PLAIN,
    });
    for (const [name, words] of Object.entries({
      'lab/mamba': /lab\/mamba is of the type "mamba" \(MambaForCausalLM\)/,
      'lab/pickled': /has no model.safetensors/,
      'lab/stray': /not the name of a file beside it/,
      'lab/partial': /model-00002-of-00002.safetensors is missing/,
      'lab/absent': /has no model lab\/absent/,
      'lab/mamba@v9': /no revision "v9"/,
      'gated/smith': /is gated/,
      'barred/smith': /refuses access to barred\/smith/,
      '../../etc': /not the name of a model/,
    }))
      expect(await errorOf(anneal, 'fetch', name)).toMatchObject({
        status: 2,
        message: expect.stringMatching(words),
      });
    expect(hub.served).toEqual([]);

    fs.writeFileSync(path.join(hub.environment.HF_HOME, 'token'), 'secret\n');
    await anneal.json('fetch', 'gated/smith');
    expect(hub.served).toEqual([{ from: 0, authorization: undefined }]);
  });
});
