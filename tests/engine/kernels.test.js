/** The fused kernels against TensorFlow's own ops, at sizes that end inside a vector, a tile, a band and a block. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KERNELS, runtimeFiles, runtimeName } from '../../core/engines/runtime/runtime.ts';
import { sha256 } from '../../core/system/files.ts';
import { ROOT } from '../support/anneal.js';
import { engineOf } from '../support/engines.js';
import { ANY_CASE, computeCase, LARGE_CASE, LARGE_QWEN3, worstError } from '../support/kernel-case.js';
import { repeats } from '../support/quick.js';

const [fused, plain] = [await engineOf('native'), await engineOf('plain')];

test('they agree at any size', async () => {
  await fc.assert(
    fc.asyncProperty(ANY_CASE, async (each) => {
      expect(worstError(await computeCase(fused, each), await computeCase(plain, each))).toBeLessThan(1e-4);
    }),
    { numRuns: repeats(5, 40) },
  );
});

test.each([LARGE_CASE, LARGE_QWEN3])(
  'they give the same bits on any number of threads, case %#',
  async (each) => {
    const [one, many] = [await computeCase(fused, each), await computeCase(fused, { ...each, threads: 5 })];
    expect(worstError(many, one)).toBe(0);
    expect(worstError(one, await computeCase(plain, each))).toBeLessThan(1e-4);
  },
);

test.runIf(process.arch === 'x64').each(['base', 'avx2'])(
  'their build for %s agrees too',
  (ANNEAL_KERNELS) => {
    const script = path.join(ROOT, 'tests/support/kernel-case.js');
    const env = { ...process.env, ANNEAL_KERNELS };
    const error = Number(execFileSync(process.execPath, [script], { env, stdio: 'pipe' }));
    expect(error).toBeGreaterThan(0);
    expect(error).toBeLessThan(1e-4);
  },
);

test('a token outside the vocabulary is an error, not a stray write', async () => {
  await expect(computeCase(fused, { ...LARGE_CASE, stray: true })).rejects.toThrow(/outside the vocabulary/);
});

test("their files' name changes with them, or installed runtimes would keep the old ones", () => {
  const folder = path.join(ROOT, 'resources/kernels');
  const sources = fs
    .readdirSync(folder)
    .sort()
    .map((name) => fs.readFileSync(path.join(folder, name)));
  expect([KERNELS, sha256(sources).slice(0, 12)]).toEqual(['kernels2', '7c039c1b7394']);
  for (const script of ['install-runtime.sh', 'server/info.sh'])
    expect(fs.readFileSync(path.join(ROOT, 'resources', script), 'utf8')).toContain(KERNELS);
});

test('every op that a release has called is still there, for the runs that it began', () => {
  const { kernels } = runtimeFiles(runtimeName('cpu'));
  const built = fs.readFileSync(kernels('base'), 'latin1');
  const released =
    'MatMul ScatterAdd LayerNorm LayerNormBackward Gelu CrossEntropy Dropout Attention AttentionBackward AdamW';
  expect(released.split(' ').filter((name) => !built.includes(`Anneal${name}\0`))).toEqual([]);
  expect(fs.existsSync(kernels('base').replace(`${KERNELS}-`, 'kernels-'))).toBe(true);
});
