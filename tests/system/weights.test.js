import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { listTensors, readBytes } from '../../core/formats/tensors/safetensors.ts';
import { sha256 } from '../../core/system/files.ts';
import { manifestOf } from '../../core/weights/pack/read.ts';
import { ROOT, workspace } from '../support/anneal.js';
import { isSoak } from '../support/quick.js';
import { fixture, readJson, scratchFile } from '../support/scratch.js';
import { gpt2Folder, matrix, PROSE, safetensors } from '../support/weights.js';

/** Where the numbers of `found` are further than 1e-9 from those that are `wanted`, or anything else differs. */
function mismatches(found, wanted, at = '') {
  if (wanted !== null && typeof wanted === 'object') {
    if (Array.isArray(wanted) && found?.length !== wanted.length) return [`${at}: its length`];
    return Object.entries(wanted).flatMap(([key, value]) => mismatches(found?.[key], value, `${at}.${key}`));
  }
  const isNear =
    typeof wanted === 'number' && Math.abs(found - wanted) <= 1e-9 * Math.min(1, Math.abs(wanted));
  return found === wanted || isNear ? [] : [`${at}: ${found}, not ${wanted}`];
}

const rowOf = (report, id) =>
  [...report.conditions, ...report.comparisons].find(({ condition_id }) => condition_id === id);

describe('the study', () => {
  test('gives the answers of NumPy and Pillow, and any condition can be saved', async () => {
    const anneal = workspace();
    const layers = fixture('study/layers.safetensors');
    const report = await anneal.json('weights', 'study', layers, '--out', 'study', '--keep-payloads');
    expect(mismatches(report, readJson(fixture('study/expected.json')))).toEqual([]);
    expect(readJson(anneal.at('study/report.json')).conditions).toEqual(report.conditions);
    const payloads = fs
      .readdirSync(anneal.at('study/payloads'))
      .map((name) => sha256([fs.readFileSync(anneal.at('study/payloads', name))]));
    expect(report.conditions.filter(({ payload_sha256 }) => !payloads.includes(payload_sha256))).toEqual([]);

    const condition = report.conditions[7];
    await anneal.json(
      'weights',
      'save',
      layers,
      '--condition',
      condition.condition_id,
      '--out',
      'saved.safetensors',
    );
    const saved = listTensors(anneal.at('saved.safetensors'));
    expect(sha256(saved.map((tensor) => readBytes(tensor, 0, tensor.bytes)))).toBe(condition.values_sha256);
    const difference = await anneal.json('weights', 'diff', layers, 'saved.safetensors');
    expect(mismatches(difference, condition.diagnostics)).toEqual([]);
  });

  test('with text, its losses are those that eval gives the saved models', async () => {
    const anneal = workspace();
    const [model, data] = [gpt2Folder(), ['--data', scratchFile('prose.txt', PROSE.slice(0, 2000))]];
    const report = await anneal.json('weights', 'study', model, '--out', 'study', data);
    expect(report.text.data).toEqual([data[1]]);
    expect(report.original.loss).toBeCloseTo((await anneal.json('eval', model, data)).loss, 5);
    for (const id of ['jpeg_q100_repair_layer_mean', 'q4_0']) {
      await anneal.json('weights', 'save', model, '--condition', id, '--out', id);
      expect(rowOf(report, id).loss).toBeCloseTo((await anneal.json('eval', id, data)).loss, 5);
    }
    const [fp16, q8, q4] = ['fp16', 'q8_0', 'q4_0'].map((id) => rowOf(report, id).kl_divergence);
    expect([fp16 < q8, q8 < q4]).toEqual([true, true]);
    expect(rowOf(report, 'pack_lossless')).toMatchObject({
      loss: report.original.loss,
      sample: report.original.sample,
    });
  });

  // `npm test` studies a model that yields NaN in weights.spec.js.
  test.runIf(isSoak)(
    'a model that yields NaN is reported as such, and values beyond fp16 are counted',
    async () => {
      const anneal = workspace();
      const model = gpt2Folder();
      const file = path.join(model, 'model.safetensors');
      const content = fs.readFileSync(file);
      content.writeFloatLE(1e5, listTensors(file).find(({ name }) => name.endsWith('wpe.weight')).position);
      fs.writeFileSync(file, content);
      const data = ['--data', scratchFile('prose.txt', PROSE.slice(0, 2000))];
      const { stdout } = await anneal.run(
        'weights',
        'study',
        model,
        '--out',
        'study',
        data,
        '--no-comparisons',
      );
      expect(stdout).toMatch(/^png_baseline .* NaN +NaN +1 weight became infinite$/m);
      expect(stdout).toContain(`tokens of ${data[1]}.`);
      expect(fs.readFileSync(anneal.at('study/conditions.csv'), 'utf8')).toContain(
        '1 weight became infinite',
      );
      const report = readJson(anneal.at('study/report.json'));
      expect(report.source.beyond_fp16_count).toBe(1);
      expect(report.original.yields_nan).toBe(false);
      expect(rowOf(report, 'png_baseline')).toMatchObject({
        yields_nan: true,
        loss: null,
        sample: null,
        cause: '1 weight became infinite',
      });
      expect(rowOf(report, 'jpeg_q100_repair_zero_clip_layer_mean_std_5').yields_nan).toBe(false);
    },
  );
});

describe('packs', () => {
  test('a calibrated pack of a run is within its budget, reports its true loss, and can be sampled', async () => {
    const anneal = workspace();
    const { id } = await anneal.train('--steps', 60, '--n-embd', 64, '--arch', 'llama');
    const held = scratchFile('held.txt', fs.readFileSync(anneal.at('text.txt'), 'utf8').slice(7, 3000));
    const report = await anneal.json(
      'weights',
      'pack',
      id,
      '--out',
      'run.zip',
      '--bits',
      3,
      '--data',
      'text.txt',
      '--eval-data',
      held,
    );
    expect(report).toMatchObject({
      calibrated: true,
      lossless: false,
      bytes: fs.statSync(anneal.at('run.zip')).size,
    });
    expect((8 * report.bytes) / report.weights).toBeLessThanOrEqual(3);
    expect(report.kl_divergence).toBeGreaterThan(1e-6);
    // Only tensors whose sensitivity was found have scales, which make it version 2.
    expect((await manifestOf(anneal.at('run.zip'))).version).toBe(2);
    await anneal.json('weights', 'unpack', 'run.zip', '--out', 'restored');
    expect(report.loss).toBeCloseTo((await anneal.json('eval', 'restored', '--data', held)).loss, 5);
    const [packed, restored] = await Promise.all(
      ['run.zip', 'restored'].map((model) => anneal.json('sample', model, '--seed', 1)),
    );
    expect(packed.text).toBe(restored.text);
  });

  test("the user's file is replaced only with --overwrite, and a damaged pack leaves nothing", async () => {
    const anneal = workspace();
    const model = safetensors([['w', matrix(200, 200)]]);
    fs.writeFileSync(anneal.at('pack.zip'), 'mine');
    expect((await anneal.run('weights', 'pack', model, '--out', 'pack.zip')).stderr).toContain(
      'Choose another --out, or add --overwrite',
    );
    expect(fs.readFileSync(anneal.at('pack.zip'), 'utf8')).toBe('mine');
    await anneal.json('weights', 'pack', model, '--out', 'pack.zip', '--overwrite');

    fs.writeFileSync(anneal.at('pack.zip'), fs.readFileSync(anneal.at('pack.zip')).fill(1, 9000, 9010));
    const { status, stderr } = await anneal.run('weights', 'unpack', 'pack.zip', '--out', 'out.safetensors');
    expect([status, stderr]).toEqual([2, expect.stringContaining('does not match its checksum')]);
    expect(fs.readdirSync(anneal.cwd).filter((name) => name !== 'home')).toEqual(['pack.zip', 'text.txt']);
  });
});

test('a file can go to standard output, with nothing else in it', async () => {
  const anneal = workspace();
  const model = safetensors([['w', matrix(20, 20)]]);
  // This is what /dev/stdout is. A fault that replaced the real one would break the machine.
  fs.symlinkSync('/proc/self/fd/1', anneal.at('stdout'));
  const script = `set -eo pipefail; "$@" pack "$0" --out stdout | cat > m.zip; "$@" unpack m.zip --out stdout > back`;
  const command = [process.execPath, path.join(ROOT, 'bin/anneal.js'), 'weights'];
  await promisify(execFile)('bash', ['-c', script, model, ...command], { cwd: anneal.cwd, env: anneal.env });
  expect(fs.readFileSync(anneal.at('back'))).toEqual(fs.readFileSync(model));
  const { stdout } = await anneal.run(
    'weights',
    'export',
    model,
    '--tensor',
    'w',
    '--format',
    'npy',
    '--out',
    'stdout',
  );
  expect(stdout).toMatch(/^.NUMPY.*'shape': \(20, 20/s);
});

test('inspect gives statistics, and export a pixel for each value', async () => {
  const anneal = workspace();
  const model = safetensors([
    ['w', { dtype: 'F32', shape: [2, 3], values: [1, 3, NaN, -Infinity, 0, 70_000] }],
  ]);
  const { tensors } = await anneal.json('weights', 'inspect', model);
  expect(tensors).toMatchObject([
    {
      name: 'w',
      dtype: 'F32',
      shape: [2, 3],
      min: 0,
      max: 70_000,
      mean: 17_501,
      zero_count: 1,
      nan_count: 1,
      inf_count: 1,
      beyond_fp16_count: 1,
    },
  ]);
  await anneal.json('weights', 'export', model, '--tensor', 'w', '--view', 'high', '--out', 'w.png');
  const { data, info } = await sharp(anneal.at('w.png'))
    .extractChannel(0)
    .raw()
    .toBuffer({ resolveWithObject: true });
  expect([info.width, info.height, ...data]).toEqual([3, 2, 0x3c, 0x42, 0x7e, 0xfc, 0, 0x7c]);
});
