/** Packs of a real model: the loss against GGUF's Q4_0, and the size and the speed of a lossless one against ZipNN. */
import fs from 'node:fs';
import path from 'node:path';
import { saveDataset, tinyShakespeare } from '../core/data/examples.ts';
import { BLOCK_TYPES, decodeBlocks, encodeBlocks } from '../core/formats/tensors/block-types.ts';
import { dtypeOf } from '../core/formats/tensors/dtypes.ts';
import { encodeHeader, readFloats, type StoredTensor } from '../core/formats/tensors/safetensors.ts';
import { WEIGHTS_FILE } from '../core/formats/tensors/shards.ts';
import { DESCRIPTION_FILES, openCheckpoint } from '../core/models/checkpoint.ts';
import { networkOf } from '../core/models/registry.ts';
import { totalSize, type Parameter } from '../core/nn/network.ts';
import { bytesOf, readChunks, remove, sha256, writeFlushed } from '../core/system/files.ts';
import { appPath, runtimeRoot } from '../core/system/paths.ts';
import { formatBytes, formatInteger } from '../core/system/units.ts';
import type { PackReport } from '../core/weights/pack/pack.ts';
import { anneal, rounded, run, scratch, startAnneal } from './harness.ts';
import { measured } from './memory.ts';
import { torchPython } from './peers.ts';

const MODEL = 'openai-community/gpt2';
const BITS = 3.5;
/** Of the text's end. The packs are calibrated on what comes before. */
const SCORED_CHARACTERS = 28_000;
const ZIPNN = 'zipnn==0.5.4';
const ZIPNN_TYPES: Record<string, string> = { F32: 'float32', F16: 'float16', BF16: 'bfloat16' };

const at = (name: string) => path.join(scratch, name);

type BlockType = 'Q4_0' | 'Q8_0';

function transposed(values: Float32Array, rows: number): Float32Array {
  const columns = values.length / rows;
  return values.map((_, index) => values[(index % rows) * columns + Math.floor(index / rows)]);
}

/** A copy of the model with each matrix rounded as llama.cpp rounds it: in blocks of 32 along its inputs. */
function roundedToBlocks(model: string, typeOf: (matrix: Parameter) => BlockType) {
  const { config, tensors } = openCheckpoint(model);
  const { parameters } = networkOf(config);
  const storedAs = ({ name }: Parameter) => tensors.get(name) as StoredTensor;
  let bits = 0;
  function valuesOf(parameter: Parameter): Float32Array {
    const [values, { group, shape, size }] = [readFloats(storedAs(parameter)), parameter];
    const type = group === 'vector' ? null : typeOf(parameter);
    bits += size * (type ? dtypeOf({ dtype: type }).bits : 32);
    if (!type) return values;
    const round = (given: Float32Array) => decodeBlocks(BLOCK_TYPES[type], encodeBlocks(type, given));
    const hasInputsFirst = config.architecture === 'gpt2' && group === 'matrix';
    return hasInputsFirst ? transposed(round(transposed(values, shape[0])), shape[1]) : round(values);
  }
  function* parts() {
    const listed = parameters.map((parameter) => ({ ...storedAs(parameter), dtype: 'F32' }));
    yield encodeHeader(listed, { format: 'pt' });
    for (const parameter of parameters) yield bytesOf(valuesOf(parameter));
  }
  const folder = fs.mkdtempSync(at('rounded-'));
  writeFlushed(path.join(folder, WEIGHTS_FILE), parts());
  for (const name of DESCRIPTION_FILES.filter((each) => fs.existsSync(path.join(model, each))))
    fs.copyFileSync(path.join(model, name), path.join(folder, name));
  return { stored: folder, bits: bits / totalSize(parameters) };
}

/** Every loss is that of `anneal eval`, on text that no pack was calibrated on. */
async function compareLosses(model: string, textFile: string): Promise<void> {
  const text = fs.readFileSync(textFile, 'utf8');
  const [calibration, scored] = [at('calibration.txt'), at('scored.txt')];
  const cut = text.length - Math.min(SCORED_CHARACTERS, Math.floor(text.length / 2));
  fs.writeFileSync(calibration, text.slice(0, cut));
  fs.writeFileSync(scored, text.slice(cut));
  const evaluate = (stored: string) =>
    anneal<{ loss: number; tokens: number }>('eval', stored, '--data', scored);

  async function packed(...flags: (string | number)[]) {
    const stored = at('lossy.anneal.zip');
    const report = await anneal<PackReport>(
      'weights',
      'pack',
      model,
      '--bits',
      BITS,
      '--out',
      stored,
      ...flags,
    );
    return { stored, bits: report.bits_per_weight as number };
  }
  const ways = {
    'a pack, calibrated': () => packed('--data', calibration, '--max-tokens', 1),
    'Q4_0 on every matrix': () => roundedToBlocks(model, () => 'Q4_0'),
    'Q4_0, and Q8_0 on the embeddings': () =>
      roundedToBlocks(model, ({ group }) => (group === 'embedding' ? 'Q8_0' : 'Q4_0')),
    'a pack without text': () => packed(),
  };
  const original = await evaluate(model);
  const rows = [];
  for (const [way, make] of Object.entries(ways)) {
    const { stored, bits } = await make();
    const rise = (await evaluate(stored)).loss - original.loss;
    rows.push({
      'stored as': way,
      'bits/weight': rounded(bits),
      'the loss rises by': Number(rise.toFixed(4)),
    });
    remove(stored);
  }
  const tokens = `the last ${formatInteger(original.tokens)} tokens of ${path.basename(textFile)}`;
  console.log(`${path.basename(model)} has a loss of ${original.loss.toFixed(4)} on ${tokens}`);
  console.table(rows);
}

/** ZipNN is not on conda-forge, so pip puts it beside the environment that has its PyTorch. */
async function runZipNN(file: string, dtype: string) {
  const [python, packages] = [await torchPython(), path.join(runtimeRoot(), `bench-${ZIPNN}`)];
  const env = {
    ...process.env,
    PYTHONPATH: [packages, process.env.PYTHONPATH ?? []].flat().join(path.delimiter),
  };
  await run(python, ['-c', 'import zipnn'], { env }).catch(() =>
    run(python, ['-m', 'pip', 'install', '--quiet', '--no-deps', '--target', packages, ZIPNN]),
  );
  const script = appPath('bench', 'zipnn_peer.py');
  const { stdout, peak } = await measured(run(python, [script, file, ZIPNN_TYPES[dtype], scratch], { env }));
  return { ...(JSON.parse(stdout) as { bytes: number; packSeconds: number; unpackSeconds: number }), peak };
}

async function compareLossless(model: string): Promise<void> {
  const [{ file, dtype }] = openCheckpoint(model).tensors.values();
  const [pack, restored] = [at('lossless.anneal.zip'), at('restored.safetensors')];
  const packing = await measured(startAnneal('weights', 'pack', file, '--out', pack), at('workspace'));
  const unpacking = await measured(startAnneal('weights', 'unpack', pack, '--out', restored));
  if (sha256(readChunks(restored)) !== sha256(readChunks(file)))
    throw new Error('The pack does not restore its file.');
  const ours = {
    bytes: fs.statSync(pack).size,
    packSeconds: packing.seconds,
    unpackSeconds: unpacking.seconds,
    peak: Math.max(packing.peak, unpacking.peak),
  };
  [pack, restored].forEach(remove);
  const original = fs.statSync(file).size;
  const results = { Anneal: ours, ZipNN: await runZipNN(file, dtype) };
  console.log(`${formatBytes(original)} of ${dtype} weights, losslessly, from file to file`);
  console.table(
    Object.entries(results).map(([packer, { bytes, packSeconds, unpackSeconds, peak }]) => ({
      packer,
      'size, %': Number(((100 * bytes) / original).toFixed(2)),
      'packs, MB/s': Math.round(original / 1e6 / packSeconds),
      'unpacks, MB/s': Math.round(original / 1e6 / unpackSeconds),
      peak: formatBytes(peak),
    })),
  );
  console.log("Anneal's times are of the whole command, which hashes every tile and reads a new pack back.");
  console.log("ZipNN's leave out the start of Python.");
}

/** `given` may have a text, in place of tiny Shakespeare, and a model's folder, in place of GPT-2. */
export async function benchRealPack(given: string[]): Promise<void> {
  const isFolder = (each: string) => fs.statSync(each).isDirectory();
  const text = given.find((each) => !isFolder(each)) ?? (await saveDataset(tinyShakespeare(), () => {}));
  const model = given.find(isFolder) ?? (await anneal<{ folder: string }>('fetch', MODEL)).folder;
  await compareLossless(model);
  await compareLosses(model, text);
}
