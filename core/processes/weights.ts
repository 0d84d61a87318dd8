/** The entry point of a sidecar for weights. It is apart from the other, since only it loads sharp. */
import fs from 'node:fs';
import { weightsSidecarContract } from '../api/sidecars/weights.ts';
import type { EngineChoice } from '../engines/interface/choice.ts';
import { readValues } from '../formats/tensors/safetensors.ts';
import { loadForInference } from '../infer/loaded-model.ts';
import { dispatcher } from '../rpc/server.ts';
import { refusal } from '../system/errors.ts';
import { claimStaging } from '../system/outputs.ts';
import { throttleProgress, type Progress } from '../system/progress.ts';
import { difference } from '../weights/analysis/diff.ts';
import { inventory, streamStatistics, valueAt } from '../weights/analysis/inspect.ts';
import { drawPicture, type PictureSource } from '../weights/analysis/picture.ts';
import { pictureLayout, type View } from '../weights/analysis/picture-layout.ts';
import { tensorHistogram, tensorStatistics } from '../weights/analysis/statistics.ts';
import { modelStamp, whileUnchanged } from '../weights/model/changes.ts';
import { tensorFinder, findTensor, type WeightSource } from '../weights/model/source.ts';
import { checkPack, checkStudy, exportTo, packTo, saveTo, studyTo, unpackTo } from '../weights/outputs.ts';
import { openModel } from '../weights/pack/cache.ts';
import { isPack, manifestOf } from '../weights/pack/read.ts';
import { listStudies, openStudy } from '../weights/study/catalog.ts';
import { serveHost, unlessCancelled } from './serve-host.ts';

/** The window asks for a value at every move of the pointer, so what was opened is kept for a moment, unless it changes. */
const opened = new Map<string, Promise<WeightSource>>();
function recent(given: string): Promise<WeightSource> {
  const key = modelStamp(given) + given;
  if (!opened.has(key)) setTimeout(() => opened.delete(key), 2000);
  return opened.get(key) ?? (opened.set(key, openModel(given)).get(key) as Promise<WeightSource>);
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

async function workIn(
  { staging, choice }: { staging: string; choice: EngineChoice },
  emit: (progress: Progress) => void,
) {
  return {
    ...(await claimStaging(staging)),
    engine: () => loadForInference(choice),
    tell: throttleProgress(emit),
  };
}

const call = dispatcher(weightsSidecarContract, {
  async inventory({ path: given, checksums }) {
    const packed = isPack(given)
      ? { bytes: fs.statSync(given).size, lossless: (await manifestOf(given)).lossless }
      : null;
    return { ...inventory(await openModel(given), checksums), pack: packed };
  },

  statistics: async ({ path: given }, context) => streamStatistics(await openModel(given), context),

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

  valueAt: async (input) => valueAt(await tensorOf(input), input.place),
  checkStudy: async (input) => void (await checkStudy(input.path, input)),
  checkPack: async (input) => void (await checkPack(input.path, input)),
  studies: listStudies,
  openStudy: ({ folder, path: model }) => openStudy(folder, model),

  study: async (input, { emit }) => studyTo(input.path, input, await workIn(input, emit)),
  pack: async (input, { emit }) => packTo(input.path, input, await workIn(input, emit)),
  unpack: async (input, { emit }) => unpackTo(input.path, input, await workIn(input, emit)),
  save: async (input, { emit }) => saveTo(input.path, input, await workIn(input, emit)),

  async export(input) {
    const { folder } = await claimStaging(input.staging);
    const models = await Promise.all([input.path, input.against ?? []].flat().map(recent));
    return exportTo(await pictureSource(input), models, input, folder);
  },

  async diff(input, { emit }) {
    const tell = throttleProgress(emit);
    const [a, b] = [await openModel(input.a), await openModel(input.b)];
    return whileUnchanged([...a.files, ...b.files], () =>
      difference(a, b, (fraction) => tell('Comparing', fraction)),
    );
  },
});

serveHost(call);
