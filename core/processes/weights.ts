/** The entry point of a sidecar for weights. It is apart from the other, since only it loads sharp. */
import fs from 'node:fs';
import path from 'node:path';
import { sum } from 'd3-array';
import { weightsSidecarContract } from '../api/sidecars/weights.ts';
import { countOf, readHalves, readValues } from '../formats/tensors/safetensors.ts';
import { WEIGHTS_FILE } from '../formats/tensors/shards.ts';
import { loadForInference } from '../infer/loaded-model.ts';
import { dispatcher } from '../rpc/server.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, remove, statIfPresent, writeFlushed } from '../system/files.ts';
import { moveFolder, claimStaging, requireFree, outputTaken } from '../system/outputs.ts';
import { throttleProgress } from '../system/progress.ts';
import { difference } from '../weights/analysis/diff.ts';
import { npyParts, tensorPng } from '../weights/analysis/export.ts';
import { inventory, streamStatistics } from '../weights/analysis/inspect.ts';
import { drawPicture, type PictureSource } from '../weights/analysis/picture.ts';
import { pictureLayout, type View } from '../weights/analysis/picture-layout.ts';
import { tensorHistogram, tensorStatistics } from '../weights/analysis/statistics.ts';
import { tensorFinder, findTensor, openWeights, type WeightSource } from '../weights/model/source.ts';
import { pack } from '../weights/pack/pack.ts';
import { isPack, manifestOf, unpackInto, unpackIfPack } from '../weights/pack/read.ts';
import { ENCODED_IMAGES, holdsStudy, readStudy, REPORT_FILE, STUDY_FILES } from '../weights/study/report.ts';
import { saveCondition } from '../weights/study/save.ts';
import { study } from '../weights/study/study.ts';
import { serveHost, unlessCancelled } from './serve-host.ts';

const open = async (given: string) => openWeights(await unpackIfPack(given));

/** The window asks for a value at every move of the pointer, so what was opened is kept for a moment. */
const opened = new Map<string, Promise<WeightSource>>();
function recent(given: string): Promise<WeightSource> {
  if (!opened.has(given)) setTimeout(() => opened.delete(given), 2000);
  return opened.get(given) ?? (opened.set(given, open(given)).get(given) as Promise<WeightSource>);
}

type TensorInput = { path: string; tensor: string };
const tensorOf = async (input: TensorInput) => findTensor(await recent(input.path), input.tensor);

async function pictureSource(input: TensorInput & { view: View; against?: string }): Promise<PictureSource> {
  const source = { tensor: await tensorOf(input), view: input.view, read: readValues };
  if (input.view !== 'difference') return source;
  const { name, shape } = source.tensor;
  const other = tensorFinder(await recent(input.against ?? input.path))(name);
  if (other?.shape.join() === shape.join())
    return { ...source, original: (_, ...range) => readValues(other, ...range) };
  throw refusal(
    'no-such-tensor',
    `${input.against} has no ${name} of the same shape.`,
    'Choose another tensor.',
  );
}

const call = dispatcher(weightsSidecarContract, {
  async inventory({ path: given }) {
    const packed = isPack(given)
      ? { bytes: fs.statSync(given).size, lossless: (await manifestOf(given)).lossless }
      : null;
    return { ...inventory(await open(given)), ...(packed && { path: given }), pack: packed };
  },

  statistics: async ({ path: given }, context) => streamStatistics(await open(given), context),

  async histogram(input, { signal }) {
    const tensor = await tensorOf(input);
    const statistics = await unlessCancelled(signal, () => tensorStatistics(tensor));
    const histogram = await unlessCancelled(signal, () => tensorHistogram(tensor, statistics));
    return { statistics, histogram };
  },

  async picture({ region, most, scale, ...input }, { signal }) {
    const source = await pictureSource(input);
    const { columns, rows } = pictureLayout(source.tensor.shape, input.view);
    if (region.x + region.width > columns || region.y + region.height > rows)
      throw refusal('file-changed', `${input.tensor} is smaller than it was.`, 'Open the model again.');
    return unlessCancelled(signal, () => drawPicture(source, region, most, scale));
  },

  async valueAt({ place, ...input }) {
    const tensor = await tensorOf(input);
    const at = Math.min(place, countOf(tensor) - 1);
    return { value: readValues(tensor, at, 1)[0], half: readHalves(tensor, at, 1)[0] };
  },

  openStudy: ({ folder }) => readStudy(folder),

  async study({ path: given, out, staging, choice, ...options }, { emit }) {
    const work = {
      ...(await claimStaging(staging)),
      engine: () => loadForInference(choice),
      tell: throttleProgress(emit),
    };
    if (statIfPresent(out)?.isDirectory() === false) throw outputTaken(out, 'is a file');
    const clash = !holdsStudy(out) && listFolder(out).find((name) => STUDY_FILES.includes(name));
    if (clash) throw outputTaken(path.join(out, clash), 'exists, and the study would overwrite it');
    const report = await study(await open(given), options, work);
    remove(path.join(out, ENCODED_IMAGES));
    moveFolder(work.folder, out, REPORT_FILE);
    return report;
  },

  async pack({ path: given, out, staging, choice, ...options }, { emit }) {
    const { scratch } = await claimStaging(staging);
    if (statIfPresent(out)?.size !== 0 && !(isPack(out) && out !== given)) requireFree(out, 'file');
    const work = { scratch, out, engine: () => loadForInference(choice), tell: throttleProgress(emit) };
    const { file, report } = await pack(await open(given), options, work);
    fs.renameSync(file, out);
    return report;
  },

  async unpack({ path: given, out: named, staging }, { emit }) {
    const { folder } = await claimStaging(staging);
    const { kind, files, lossless } = await manifestOf(given);
    const goesInside = kind === 'file' && statIfPresent(named)?.isDirectory();
    const out = goesInside ? path.join(named, path.basename(files[0].name)) : named;
    requireFree(out, kind);
    const tell = throttleProgress(emit);
    await unpackInto(given, folder, (fraction) => tell('Unpacking', fraction));
    if (kind === 'file') fs.renameSync(path.join(folder, files[0].name), out);
    else moveFolder(folder, out);
    return { out, kind, files: files.length, bytes: sum(files, ({ bytes }) => bytes), lossless };
  },

  async save({ path: given, out, staging, condition }, { emit }) {
    const { folder, scratch } = await claimStaging(staging);
    const kind = out.endsWith('.safetensors') ? 'file' : 'folder';
    requireFree(out, kind);
    emit({ text: 'Saving the checkpoint', fraction: null });
    await saveCondition(await open(given), condition, folder, scratch);
    if (kind === 'file') fs.renameSync(path.join(folder, WEIGHTS_FILE), out);
    else moveFolder(folder, out);
  },

  async export({ out, staging, format, ...input }) {
    const file = path.join((await claimStaging(staging)).folder, 'export');
    if (statIfPresent(out)?.isDirectory()) throw outputTaken(out, 'is a folder');
    const source = await pictureSource(input);
    writeFlushed(file, format === 'npy' ? npyParts(source.tensor) : [await tensorPng(source)]);
    fs.renameSync(file, out);
  },

  async diff({ a, b }, { emit }) {
    const tell = throttleProgress(emit);
    return difference(await open(a), await open(b), (fraction) => tell('Comparing', fraction));
  },
});

serveHost(call);
