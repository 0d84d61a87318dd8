/** What the WebGPU engine plans for a GPU, which needs no adapter. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SHADERS } from '../../core/engines/interface/method.ts';
import { inSubmissions } from '../../core/engines/webgpu/compiler/plan.ts';
import {
  BUSY,
  MOST_BINDINGS,
  MOST_WORKGROUPS,
  USUAL_TARGET,
  WORKGROUP_BYTES,
} from '../../core/engines/webgpu/compiler/target.ts';
import { stepCosts } from '../../core/engines/webgpu/costs.ts';
import { fitMicroBatch } from '../../core/engines/webgpu/memory.ts';
import { Programs } from '../../core/engines/webgpu/programs.ts';
import { inParts } from '../../core/engines/webgpu/transfers.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { OPTIMIZERS } from '../../core/optim/registry.ts';
import { failure } from '../../core/system/errors.ts';
import { selfCheckValues } from '../../core/train/worker/self-check.ts';

const DEFAULT = { vocabSize: 65, blockSize: 128, nLayer: 4, nHead: 4, nEmbd: 128 };
const LARGE = { vocabSize: 151_936, blockSize: 2048, nLayer: 1, nHead: 16, nKvHead: 8, nEmbd: 2048 };

const specOf = (size, sequences, architecture = 'gpt2', optimizer = 'adamw') => ({
  network: networkOf(freshConfig(size, architecture)),
  optimizer: OPTIMIZERS[optimizer],
  shape: {
    sequences,
    length: size.blockSize,
    dropout: 0.1,
    layout: { microBatch: sequences, lanes: 1, threads: 1 },
  },
});

test('a step of the default model is at most 200 dispatches, in one submission', () => {
  const { dispatches, submissions } = stepCosts(specOf(DEFAULT, 32));
  expect(dispatches).toBeLessThanOrEqual(200);
  expect(submissions).toBe(1);
});

test('attention keeps nothing that grows with the square of the context', () => {
  const bytesAt = (blockSize) => {
    const spec = specOf({ ...DEFAULT, blockSize }, 8192 / blockSize, 'llama');
    return stepCosts({ ...spec, shape: { ...spec.shape, dropout: 0 } }).bufferBytes;
  };
  expect(bytesAt(8192)).toBe(bytesAt(128));
});

test('layers share their shaders', () => {
  const shadersOf = (nLayer) => {
    const { dispatches } = new Programs(specOf({ ...DEFAULT, nLayer }, 32), USUAL_TARGET).accumulation(32);
    return new Set(dispatches.map(({ code }) => code)).size;
  };
  expect(shadersOf(8)).toBe(shadersOf(2));
});

test.each([
  ['gpt2', 'adamw'],
  ['qwen3', 'muon'],
])('a large %s with %s keeps within the limits that every adapter has', (architecture, optimizer) => {
  const target = { ...USUAL_TARGET, isHalf: true };
  const all = new Programs(specOf(LARGE, 8, architecture, optimizer), target)
    .ofRun()
    .flatMap(({ dispatches }) => dispatches);
  for (const { code, bindings, groups } of all) {
    const shared = [...code.matchAll(/var<workgroup> \w+: array<(\w+), (\d+)>/g)];
    const bytes = shared.reduce(
      (sum, [, type, length]) => sum + { f32: 4, vec4h: 8, vec4f: 16 }[type] * length,
      0,
    );
    expect(bytes).toBeLessThanOrEqual(WORKGROUP_BYTES);
    expect(bindings.length).toBeLessThanOrEqual(MOST_BINDINGS);
    expect(groups).toBeLessThanOrEqual(MOST_WORKGROUPS);
  }
  // The head's three products alone are 30 TFLOP.
  const works = inSubmissions(all).map((part) => part.reduce((sum, { work }) => sum + work, 0));
  expect(works.length).toBeGreaterThan(600);
  expect(Math.max(...works)).toBeLessThanOrEqual(5e10);
});

test('only the forward pass multiplies in f16', () => {
  const programs = new Programs(specOf(DEFAULT, 32), { ...USUAL_TARGET, isHalf: true });
  const halves = ({ dispatches }) => dispatches.filter(({ code }) => code.includes('enable f16')).length;
  const forward = 4 * DEFAULT.nLayer + 1;
  expect(
    [programs.accumulation(32), programs.evaluation('losses', 32), programs.sampling('prefill')].map(halves),
  ).toEqual([forward, forward, 0]);
});

test.each(['gpt2', 'qwen3'])("the self-check's %s takes the paths of a large model", async (architecture) => {
  let spec;
  const open = (given) => {
    spec = given;
    throw new Error('Planned only.');
  };
  await selfCheckValues({ open }, { method: SHADERS, architecture, optimizer: 'adamw' }).catch(() => {});
  const { dispatches } = new Programs(spec, {
    ...USUAL_TARGET,
    isHalf: true,
    busy: BUSY.selfCheck,
  }).accumulation(2);
  const has = (name, ...parts) =>
    dispatches.some((each) => each.name === name && parts.every((part) => each.code.includes(part)));
  for (const name of ['attention', 'attentionQueries', 'attentionKeys'])
    expect(has(name, 'subgroupShuffle'), name).toBe(true);
  // Tall tiles in both precisions, and a sum over 128 tokens in parts.
  expect([
    has('product', 'total7', 'vec4h'),
    has('product', 'total7 = fma'),
    has('product', 'min(128, start + 32)'),
  ]).toEqual([true, true, true]);
});

test('transfers in parts move every element once, to its own place', () => {
  const property = fc.property(
    fc.array(fc.integer({ min: 1, max: 30 })),
    fc.integer({ min: 1, max: 40 }),
    (sizes, most) => {
      const transfers = sizes.map((size, index) => [{ offset: 100 * index, size }, new Float32Array(size)]);
      for (const part of inParts(transfers, most)) {
        expect(part.reduce((sum, [{ size }]) => sum + size, 0)).toBeLessThanOrEqual(most);
        for (const [{ offset, size }, values] of part)
          for (let i = 0; i < size; i++) values[i] += offset + i + 1;
      }
      for (const [{ offset }, values] of transfers)
        expect(values.every((value, i) => value === offset + i + 1)).toBe(true);
    },
  );
  fc.assert(property);
});

describe('the micro-batch', () => {
  const spec = specOf({ ...DEFAULT, nLayer: 1 }, 32);
  const fit = ({
    freeBytes = null,
    least = 1,
    target = USUAL_TARGET,
    allocate = async () => {},
    of = spec,
  }) =>
    fitMicroBatch(
      of,
      target,
      { freeBytes, microBatch: { least, most: least > 1 ? least : of.shape.sequences } },
      allocate,
    );

  test('is the whole batch where that fits, and else fits into the free memory', async () => {
    const whole = await fit({});
    expect(whole.microBatch).toBe(32);
    const part = await fit({ freeBytes: whole.bytes / 2 });
    expect(part.microBatch).toBeGreaterThan(4);
    expect(part.bytes).toBeLessThanOrEqual(whole.bytes / 2);
  });

  test('is no larger than keeps a GPU busy', async () => {
    expect((await fit({ of: specOf({ ...DEFAULT, nLayer: 1 }, 1024) })).microBatch).toBe(128);
    expect((await fit({ of: specOf({ ...DEFAULT, nLayer: 12, nEmbd: 512 }, 128) })).bytes).toBeLessThan(3e9);
  });

  test("shrinks until the adapter's limit holds, and until the device gives the memory", async () => {
    expect((await fit({ target: { ...USUAL_TARGET, bindingBytes: 2 ** 21 } })).microBatch).toBe(8);
    let refusals = 3;
    const allocate = async () => {
      if (refusals-- > 0) throw failure('out-of-memory', '', '');
    };
    expect((await fit({ allocate })).microBatch).toBe(4);
  });

  test('stays what a run began with, or the run is refused with the sizes', async () => {
    await expect(fit({ least: 32, freeBytes: 1e7 })).rejects.toThrow(
      /micro-batch of 32 sequences it needs .* MB, and 10 MB are free/,
    );
    await expect(fit({ target: { ...USUAL_TARGET, bindingBytes: 1e5 } })).rejects.toThrow(
      /needs a tensor of .* and WebGPU allows 100 kB/,
    );
  });
});
