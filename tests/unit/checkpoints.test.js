import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { CharTokenizer } from '../../core/data/tokenizers/char.ts';
import { widenBfloat16, widenFloat16 } from '../../core/formats/tensors/floats.ts';
import { encodeSafetensors, listTensors, readFloats } from '../../core/formats/tensors/safetensors.ts';
import {
  checkpointFiles,
  descriptionFiles,
  openCheckpoint,
  readWeights,
} from '../../core/models/checkpoint.ts';
import { freshConfig, initialWeights } from '../../core/models/registry.ts';
import { AnnealError } from '../../core/system/errors.ts';
import {
  pointedCheckpoint,
  readState,
  recoverCheckpoints,
  saveCheckpoint,
  savedSteps,
} from '../../core/train/run/checkpoints.ts';
import { fixture, readJson, scratch, scratchFile, thrownBy } from '../support/scratch.js';

const THEIRS = fs.readFileSync(fixture('gpt2/model.safetensors'));
const loadAll = (file) =>
  listTensors(file).map((tensor) => ({ name: tensor.name, shape: tensor.shape, values: readFloats(tensor) }));

describe('safetensors', () => {
  test("is written byte for byte as Hugging Face's writer does", () => {
    expect(
      Buffer.concat(encodeSafetensors(loadAll(fixture('gpt2/model.safetensors')), { format: 'pt' })).equals(
        THEIRS,
      ),
    ).toBe(true);
  });

  test('round-trips any names, shapes and values', () => {
    const tensor = fc.array(fc.nat(3), { maxLength: 3 }).chain((shape) => {
      const length = shape.reduce((a, b) => a * b, 1);
      const name = fc.oneof(fc.string(), fc.nat().map(String), fc.constant('__proto__'));
      return fc.record(
        {
          name,
          shape: fc.constant(shape),
          values: fc.float32Array({ minLength: length, maxLength: length }),
        },
        { noNullPrototype: true },
      );
    });
    const file = scratchFile('a', '');
    const byName = (a, b) => (a.name < b.name ? -1 : 1);
    fc.assert(
      fc.property(fc.uniqueArray(tensor, { selector: ({ name }) => name }), (tensors) => {
        fs.writeFileSync(file, Buffer.concat(encodeSafetensors(tensors, {})));
        expect(loadAll(file).sort(byName)).toEqual(tensors.toSorted(byName));
      }),
    );
  });

  test('that is cut off or garbled is refused in words', () => {
    const file = scratchFile('a', '');
    fc.assert(
      fc.property(fc.nat(THEIRS.length - 1), fc.nat(2500), fc.nat(255), (length, position, byte) => {
        fs.writeFileSync(file, THEIRS.subarray(0, length));
        expect(thrownBy(() => listTensors(file)).code).toBe('bad-safetensors');
        fs.writeFileSync(file, Uint8Array.from(THEIRS).with(position, byte));
        try {
          loadAll(file);
        } catch (error) {
          expect(error).toBeInstanceOf(AnnealError);
        }
      }),
    );
  });

  test.each([
    ['version https://git-lfs.github.com/spec/v1\noid sha256:0\n', 'lfs-pointer'],
    ['PK\x03\x04\0\0\0\0\0\0archive/data.pkl', 'pickle'],
  ])('names %j for what it is', (content, code) => {
    expect(thrownBy(() => listTensors(scratchFile('a', content))).code).toBe(code);
  });

  test('widens 16-bit floats', () => {
    expect([...widenFloat16(Uint16Array.of(0x3c00, 0xc100, 1, 0x7bff, 0xfc00, 0x7e00))]).toEqual([
      1,
      -2.5,
      2 ** -24,
      65504,
      -Infinity,
      NaN,
    ]);
    expect([...widenBfloat16(Uint16Array.of(0x3f80, 0xc020))]).toEqual([1, -2.5]);
  });
});

const config = freshConfig({ vocabSize: 3, blockSize: 4, nLayer: 2, nHead: 2, nEmbd: 4 });
const tokenizer = new CharTokenizer([...'abc']);
const weights = initialWeights(config, 1);

describe('a GPT-2 folder', () => {
  function folderWith(changes = {}, values = weights) {
    const files = checkpointFiles(config, values, descriptionFiles(config, 0.1, tokenizer));
    const folder = scratch(
      Object.fromEntries(
        Object.entries(files).map(([name, parts]) => [
          name,
          Buffer.concat(parts.map((part) => Buffer.from(part))),
        ]),
      ),
    );
    fs.writeFileSync(
      path.join(folder, 'config.json'),
      JSON.stringify({ ...readJson(folder, 'config.json'), ...changes }),
    );
    return folder;
  }

  test('round-trips, and has every tensor that transformers wrote for a model of that depth', () => {
    const checkpoint = openCheckpoint(path.join(folderWith(), 'model.safetensors'));
    expect(checkpoint).toMatchObject({ config, dropout: 0.1 });
    expect(readWeights(checkpoint)).toEqual(weights);
    expect([...checkpoint.tensors.keys()].sort()).toEqual(
      [...openCheckpoint(fixture('gpt2')).tensors.keys()].sort(),
    );
  });

  test('whose zero biases were trained elsewhere keeps them', () => {
    expect(
      openCheckpoint(folderWith({}, { ...weights, 'ln_f.bias': Float32Array.of(0, 1, 0, 0) })).config.bias,
    ).toBe(true);
  });

  test.each([
    [{ n_embd: 8 }, 'checkpoint-mismatch', 'wte.weight is 3 × 4'],
    [{ n_layer: 3 }, 'checkpoint-mismatch', 'lack h.2'],
    [{ n_layer: 1 }, 'checkpoint-mismatch', 'more than 1'],
    [{ model_type: 'gemma' }, 'unsupported-model', 'gemma'],
  ])('with %j in its config is refused', (changes, code, words) => {
    expect(thrownBy(() => openCheckpoint(folderWith(changes)))).toMatchObject({
      code,
      message: expect.stringContaining(words),
    });
  });

  test('is told from a Keras checkpoint, given as its weights, its metadata or its folder', () => {
    const folder = scratch({ 'm_best.safetensors': THEIRS, 'm_best_meta.json': '{"backend":"tensorflow"}' });
    for (const name of ['m_best.safetensors', 'm_best_meta.json', ''])
      expect(thrownBy(() => openCheckpoint(path.join(folder, name))).code).toBe('keras-checkpoint');
  });
});

describe("a run's checkpoints", () => {
  async function runWith(steps) {
    const run = scratch();
    const slots = [{ name: 'm.wte.weight', shape: [3, 4] }];
    const optimizer = { updates: 1, tensors: { 'm.wte.weight': new Float32Array(12) } };
    const description = descriptionFiles(config, 0, tokenizer);
    for (const step of steps) {
      const state = { step, seed: 1, last: null, best: { step: steps[0], loss: 1 }, elapsedSeconds: 0 };
      await saveCheckpoint(run, { config, description, weights, slots, optimizer, state }, 2);
    }
    return { run, at: (...parts) => path.join(run, 'checkpoints', ...parts) };
  }

  test('are pruned to the best and the newest', async () => {
    const { run, at } = await runWith([1, 2, 3, 10]);
    expect(savedSteps(run)).toEqual([10, 3, 1]);
    expect([
      pointedCheckpoint(run, 'best'),
      openCheckpoint(run).folder,
      openCheckpoint(at('best')).folder,
    ]).toEqual([at('step-1'), at('step-10'), at('step-1')]);
  });

  test('recover from a kill between publishing and pointing', async () => {
    const { run, at } = await runWith([1, 2]);
    fs.writeFileSync(at('latest'), 'step-1\n');
    fs.mkdirSync(at('.staging-0123456789ab'));
    expect(recoverCheckpoints(run, 2, () => {}).step).toBe(2);
    expect(pointedCheckpoint(run, 'latest')).toBe(at('step-2'));
    expect(fs.existsSync(at('.staging-0123456789ab'))).toBe(false);
  });

  test('fall back past a damaged one, which is kept aside', async () => {
    const { run, at } = await runWith([1, 2, 3]);
    fs.appendFileSync(at('step-3', 'optimizer.safetensors'), 'x');
    const log = [];
    expect(recoverCheckpoints(run, 2, (line) => log.push(line)).step).toBe(2);
    expect(log.join()).toContain('step 3 does not match its checksums');
    expect(fs.readdirSync(at()).some((name) => name.startsWith('step-3.damaged'))).toBe(true);
  });

  test('from a newer Anneal are refused, and left alone', async () => {
    const { run, at } = await runWith([1]);
    fs.writeFileSync(
      at('step-1', 'training.json'),
      JSON.stringify({ ...readState(at('step-1')), version: 99 }),
    );
    expect(thrownBy(() => recoverCheckpoints(run, 2, () => {})).code).toBe('newer-format');
    expect(savedSteps(run)).toEqual([1]);
  });
});
