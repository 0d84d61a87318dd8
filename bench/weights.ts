/** The study against NumPy and Pillow, packing against gzip, and the memory that each takes on a large model. */
import fs from 'node:fs';
import path from 'node:path';
import { exampleText } from '../core/data/example-text.ts';
import { countOf, encodeHeader } from '../core/formats/tensors/safetensors.ts';
import { networkOf, type ModelConfig } from '../core/models/registry.ts';
import { bytesOf, readChunks, remove, sha256, writeFlushed } from '../core/system/files.ts';
import { appPath } from '../core/system/paths.ts';
import { formatBytes, formatCompact, formatShare } from '../core/system/units.ts';
import { chunkRanges } from '../core/weights/model/source.ts';
import { verifyPack } from '../core/weights/pack/read.ts';
import type { StudyReport } from '../core/weights/study/report.ts';
import { rounded, run, scratch, startAnneal } from './harness.ts';
import { measured } from './memory.ts';
import { pythonWith } from './peers.ts';

/** A GPT-2 folder whose weights are bell-shaped noise. */
function noisyModel(nLayer: number, nEmbd: number, vocabSize: number) {
  const folder = fs.mkdtempSync(path.join(scratch, 'model-'));
  const config: ModelConfig = {
    architecture: 'gpt2',
    nLayer,
    nEmbd,
    vocabSize,
    nHead: nEmbd / 64,
    nInner: 4 * nEmbd,
    blockSize: 1024,
    bias: true,
    activation: 'gelu_new',
    layerNormEpsilon: 1e-5,
    scaleByWidth: true,
    scaleByDepth: false,
    tiedHead: true,
  };
  const tensors = networkOf(config).parameters.map((each) => ({
    ...each,
    dtype: 'F32',
  }));
  let seed = 1;
  const uniform = () => (seed = (Math.imul(seed, 1664525) + 1013904223) | 0) / 2 ** 32;
  function* parts() {
    yield encodeHeader(tensors, { format: 'pt' });
    for (const tensor of tensors)
      for (const [, count] of chunkRanges(countOf(tensor)))
        yield bytesOf(new Float32Array(count).map(() => 0.04 * (uniform() + uniform() + uniform())));
  }
  const file = path.join(folder, 'model.safetensors');
  writeFlushed(file, parts());
  const sizes = {
    n_layer: nLayer,
    n_embd: nEmbd,
    n_head: config.nHead,
    n_positions: 1024,
    vocab_size: vocabSize,
  };
  fs.writeFileSync(path.join(folder, 'config.json'), JSON.stringify({ model_type: 'gpt2', ...sizes }));
  fs.copyFileSync(
    appPath('tests', 'fixtures', 'gpt2', 'tokenizer.json'),
    path.join(folder, 'tokenizer.json'),
  );
  return { folder, file, size: formatCompact(tensors.reduce((sum, tensor) => sum + countOf(tensor), 0)) };
}

const weights = (...args: (string | number)[]) =>
  measured(startAnneal('weights', ...args), path.join(scratch, 'workspace'));
const costOf = ({ seconds, peak }: { seconds: number; peak: number }) => ({
  seconds: rounded(seconds),
  peak: formatBytes(peak),
});

/** ANNEAL_STUDY_PEER names another Python script to compare with, which prints what numpy_study.py does. */
export async function benchStudy(): Promise<void> {
  const python = await pythonWith('numpy', 'numpy', 'pillow');
  const out = ['--out', path.join(scratch, 'study')];
  const small = noisyModel(6, 512, 11_000);
  const ours = await weights('study', small.file, ...out, '--no-comparisons');
  const hashes = (JSON.parse(ours.stdout) as StudyReport).conditions.map((row) => row.values_sha256);
  const rows = [{ study: 'Anneal', ...costOf(ours), "times Anneal's": 1 }];
  for (const peer of [appPath('bench', 'numpy_study.py'), process.env.ANNEAL_STUDY_PEER ?? []].flat()) {
    const theirs = await measured(run(python, [peer, small.file]));
    if (theirs.stdout.trim() !== hashes.join('\n'))
      throw new Error(`${peer} gives other values than Anneal.`);
    rows.push({
      study: path.basename(peer),
      ...costOf(theirs),
      "times Anneal's": rounded(theirs.seconds / ours.seconds),
    });
  }
  console.log(`The 18 conditions on ${small.size} weights, with the same values from each`);
  console.table(rows);

  const large = noisyModel(12, 768, 50_257);
  const text = path.join(scratch, 'fables.txt');
  fs.writeFileSync(text, exampleText());
  const variants = {
    'with the comparisons': [],
    'with losses on 1,024 tokens': ['--no-comparisons', '--data', text, '--max-tokens', 1024],
  };
  const costs = [];
  for (const [study, flags] of Object.entries(variants))
    costs.push({ study, ...costOf(await weights('study', large.folder, ...out, ...flags)) });
  console.log(`The study of ${large.size} weights`);
  console.table(costs);
  remove(large.folder);
}

export async function benchPack(): Promise<void> {
  const { file, folder } = noisyModel(35, 1280, 50_257);
  const bytes = fs.statSync(file).size;
  const [pack, restored] = ['pack.zip', 'restored'].map((name) => path.join(folder, name));
  const row = (work: string, cost: { seconds: number; peak: number }, read: number, written: number) => ({
    work,
    ...costOf(cost),
    'MB/s': Math.round(read / 1e6 / cost.seconds),
    size: formatShare(written / read),
  });
  const rows = [
    row('pack, lossless', await weights('pack', file, '--out', pack), bytes, fs.statSync(pack).size),
  ];
  const began = performance.now();
  await verifyPack(pack);
  const readBack = (performance.now() - began) / 1000 / rows[0].seconds;
  rows.push(row('unpack', await weights('unpack', pack, '--out', restored), bytes, bytes));
  if (sha256(readChunks(restored)) !== sha256(readChunks(file)))
    throw new Error('The pack does not restore its file.');
  remove(restored);
  rows.push(
    row(
      'pack, 4 bits',
      await weights('pack', file, '--bits', 4, '--out', pack),
      bytes,
      fs.statSync(pack).size,
    ),
  );
  const gzip = await measured(run('bash', ['-c', 'head -c 200000000 "$0" | gzip -1 | wc -c', file]));
  rows.push(row('gzip -1, on 200 MB', gzip, 2e8, Number(gzip.stdout)));
  console.log(`${formatBytes(bytes)} of fp32 weights, from the command to its end`);
  console.table(rows);
  console.log(`Reading the lossless pack back is ${formatShare(readBack)} of the time to pack it.`);
  remove(folder);
}
