/** What a GPU is given: its method, its micro-batch, and the rate that it is measured against. */
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { engineChoiceSchema } from '../../core/engines/interface/choice.ts';
import { describeMethod } from '../../core/engines/interface/method.ts';
import { peakRate } from '../../core/engines/peak-rates.ts';
import { ENGINES, enginesFor } from '../../core/engines/registry.ts';
import { fitMicroBatch, reservableBytes } from '../../core/engines/xla/pjrt/memory.ts';
import { freshConfig, networkOf } from '../../core/models/registry.ts';
import { tokenFlops } from '../../core/nn/network.ts';
import { settingProblems, withDefaults } from '../../core/train/settings/settings.ts';

function methods(engine, given, capability) {
  const settings = withDefaults(given);
  const network = networkOf(freshConfig({ ...settings, vocabSize: 65 }));
  return ENGINES[engine]
    .methods(settings, network, capability === 'cpu' ? null : { capability })
    .map(describeMethod);
}
const [CUDNN, HALF] = ["XLA in bf16 with cuDNN's attention", 'XLA in bf16'];

test.each([
  ['xla', { dropout: 0 }, 8, [CUDNN, HALF, 'XLA']],
  ['xla', {}, 9, [HALF, 'XLA']],
  ['xla', { dropout: 0, nEmbd: 36, nHead: 3 }, 9, [HALF, 'XLA']],
  ['xla', { dropout: 0, nEmbd: 256, nHead: 1 }, 8.9, [HALF, 'XLA']],
  ['xla', { dropout: 0, nEmbd: 256, nHead: 1 }, 9, [CUDNN, HALF, 'XLA']],
  ['xla', { dropout: 0, precision: 'fp32' }, 9, ['XLA']],
  ['xla', { dropout: 0 }, 7.5, ['XLA']],
  ['xla', { dropout: 0, precision: 'bf16' }, 7.5, [HALF, 'XLA']],
  ['xla', {}, 'cpu', ['XLA']],
  ['native', { precision: 'bf16' }, null, [HALF, 'XLA', 'the plain graph in bf16', 'the plain graph']],
  ['native', { xla: 'off' }, null, ['the plain graph']],
  ['native', { xla: 'on' }, 'cpu', ['XLA', 'fused kernels']],
])('the %s engine with %j on a card of capability %s tries %j', (engine, settings, capability, expected) => {
  expect(methods(engine, settings, capability)).toEqual(expected);
});

test('on a GPU, auto is XLA unless that is off, which the XLA engine refuses', () => {
  expect(['auto', 'on', 'off'].flatMap((xla) => enginesFor({ engine: 'auto', xla }, 'gpu'))).toEqual([
    'xla',
    'xla',
    'native',
  ]);
  expect(settingProblems({ engine: 'xla', xla: 'off' })).toMatchObject([{ name: 'xla' }]);
});

test('a stored choice with no name is the engine that it was', () => {
  const names = ['tf2.19.1-node24-2-cuda', null].map(
    (runtime) => engineChoiceSchema.parse({ runtime, gpu: null }).name,
  );
  expect(names).toEqual(['native', 'portable']);
});

describe('the micro-batch', () => {
  const freeBytes = 8e9;
  const anyRun = fc.record({
    sequences: fc.integer({ min: 1, max: 512 }),
    first: fc.integer({ min: 1, max: 512 }),
    each: fc.integer({ min: 1e6, max: 2e9 }),
    // What accumulating takes besides, which a whole batch does without.
    sums: fc.integer({ min: 0, max: 2e9 }),
  });

  test('fits by the compiler, is the whole batch where that can be told to fit, and takes few compilations', () =>
    fc.assert(
      fc.asyncProperty(anyRun, async ({ sequences, first, each, sums }) => {
        const need = (size) => 1e9 + size * each + (size < sequences ? sums : 0);
        const tried = [];
        const allowance = { freeBytes, microBatch: { least: 1, most: sequences } };
        const found = await fitMicroBatch(
          { sequences, first, fixedBytes: 1e9 },
          allowance,
          async (size) => (tried.push(size), need(size)),
        );
        expect(found.bytes).toBe(need(found.microBatch));
        expect(found.bytes).toBeLessThanOrEqual(reservableBytes(freeBytes));
        expect(tried.length).toBeLessThanOrEqual(5);
        const largest = Math.min(sequences, (reservableBytes(freeBytes) - 1e9 - sums) / each);
        expect(found.microBatch).toBeGreaterThanOrEqual(Math.floor(largest / 2));
        if (first >= sequences && need(sequences) <= reservableBytes(freeBytes))
          expect(tried).toEqual([sequences]);
      }),
    ));

  test('of a run that has begun is never changed, and the refusal says so', async () => {
    const fit = (bytes) =>
      fitMicroBatch(
        { sequences: 64, first: 64, fixedBytes: 0 },
        { freeBytes, microBatch: { least: 16, most: 16 } },
        async () => bytes,
      );
    expect(await fit(1)).toEqual({ microBatch: 16, bytes: 1 });
    await expect(fit(9e9)).rejects.toMatchObject({
      message: expect.stringMatching(/16 sequences it needs 9.54 GB, and 8 GB are free/),
      hint: expect.stringContaining('keeps the micro-batch'),
    });
  });
});

test.each([
  ['NVIDIA H100 80GB HBM3', 'bf16', 989e12],
  ['NVIDIA H100 PCIe', 'bf16', 756e12],
  ['NVIDIA A100-SXM4-40GB', 'fp32', 156e12],
  ['NVIDIA A10G', 'bf16', 70e12],
  ['NVIDIA RTX A4000', 'bf16', 77e12],
  ['Tesla T4', 'fp32', 8.1e12],
  ['NVIDIA GeForce RTX 4090 Laptop GPU', 'bf16', null],
  ['NVIDIA A100-SXM4-40GB MIG 1g.5gb', 'bf16', null],
])('the peak of the %s in %s is %s', (card, precision, expected) => {
  expect(peakRate(card, precision)).toBe(expected);
});

test("GPT-2's operations a token are six for each multiplied weight, and its causal attention", () => {
  const network = networkOf(
    freshConfig({ vocabSize: 50_257, blockSize: 1024, nLayer: 12, nHead: 12, nEmbd: 768 }),
  );
  expect(tokenFlops(network, 1024)).toBe(6 * (84_934_656 + 38_597_376) + 6 * 12 * 1024 * 768);
});
