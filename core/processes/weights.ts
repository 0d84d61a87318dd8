/** The entry point of a sidecar for weights. It is apart from the other, since only it loads sharp. */
import fs from 'node:fs';
import path from 'node:path';
import { weightsWork } from '../api/sidecars/weights.ts';
import { countOf, readHalves, readValues } from '../formats/tensors/safetensors.ts';
import { WEIGHTS_FILE } from '../formats/tensors/shards.ts';
import { loadForInference } from '../infer/open.ts';
import { dispatcher } from '../rpc/server.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, remove, statIfPresent, writeFlushed } from '../system/files.ts';
import { moveFolder, moveIn, requireFree, taken } from '../system/outputs.ts';
import { teller } from '../system/progress.ts';
import { difference } from '../weights/analysis/diff.ts';
import { npyParts, tensorPng } from '../weights/analysis/export.ts';
import { inventory, streamStatistics } from '../weights/analysis/inspect.ts';
import { drawPicture, type Subject } from '../weights/analysis/picture.ts';
import { tensorHistogram, tensorStatistics } from '../weights/analysis/statistics.ts';
import { gridOf, type View } from '../weights/model/grid.ts';
import { counterparts, findTensor, openWeights, type WeightSource } from '../weights/model/source.ts';
import { pack } from '../weights/pack/pack.ts';
import { isPack, manifestOf, unpackInto } from '../weights/pack/read.ts';
import { unpacked } from '../weights/pack/unpacked.ts';
import { PREVIEW_VIEWS, previewFile } from '../weights/study/previews.ts';
import { holdsStudy, readStudy, REPORT_FILE, STUDY_FILES } from '../weights/study/report.ts';
import { saveCondition } from '../weights/study/save.ts';
import { study } from '../weights/study/study.ts';
import { rowsOf } from '../weights/study/table.ts';
import { serveHost, unlessCancelled } from './serve-host.ts';

const open = async (given: string) => openWeights(await unpacked(given));

/** The window asks for a value at every move of the pointer, so what was opened stands for a moment. */
const opened = new Map<string, Promise<WeightSource>>();
function recent(given: string): Promise<WeightSource> {
  if (!opened.has(given)) setTimeout(() => opened.delete(given), 2000);
  return opened.get(given) ?? (opened.set(given, open(given)).get(given) as Promise<WeightSource>);
}

async function subjectOf(input: {
  path: string;
  tensor: string;
  view: View;
  against?: string;
}): Promise<Subject> {
  const tensor = findTensor(await recent(input.path), input.tensor);
  if (input.view !== 'difference') return { tensor, view: input.view, read: readValues };
  const other = counterparts(await recent(input.against ?? input.path))(tensor.name);
  if (other?.shape.join() !== tensor.shape.join())
    throw refusal(
      'no-such-tensor',
      `${input.against} has no ${tensor.name} of the same shape.`,
      'Choose another tensor.',
    );
  return {
    tensor,
    view: 'difference',
    read: readValues,
    original: (_, ...stretch) => readValues(other, ...stretch),
  };
}

const call = dispatcher(weightsWork, {
  async inventory({ path: given }) {
    const packed = isPack(given)
      ? { bytes: fs.statSync(given).size, lossless: (await manifestOf(given)).lossless }
      : null;
    return { ...inventory(await open(given)), ...(packed && { path: given }), pack: packed };
  },

  statistics: async ({ path: given }, context) => streamStatistics(await open(given), context),

  async histogram(input, { signal }) {
    const { tensor } = await subjectOf({ ...input, view: 'values' });
    const statistics = await unlessCancelled(signal, () => tensorStatistics(tensor));
    return {
      statistics,
      histogram: await unlessCancelled(signal, () => tensorHistogram(tensor, statistics)),
    };
  },

  async picture({ region, most, scale, ...input }, { signal }) {
    const subject = await subjectOf(input);
    const { columns, rows } = gridOf(subject.tensor.shape, input.view);
    if (region.x + region.width > columns || region.y + region.height > rows)
      throw refusal('file-changed', `${input.tensor} is smaller than it was.`, 'Open the model again.');
    return unlessCancelled(signal, () => drawPicture(subject, region, most, scale));
  },

  async valueAt({ place, ...input }) {
    const { tensor } = await subjectOf({ ...input, view: 'values' });
    const at = Math.min(place, countOf(tensor) - 1);
    return { value: readValues(tensor, at, 1)[0], half: readHalves(tensor, at, 1)[0] };
  },

  openStudy({ folder }) {
    const report = readStudy(folder);
    const imagesOf = (id: string) =>
      PREVIEW_VIEWS.map((view) => previewFile(folder, id, view)).filter(fs.existsSync);
    const previews = (report ? rowsOf(report) : []).map(({ condition_id: id }) => {
      return [id, imagesOf(path.basename(id)).map((file) => new Uint8Array(fs.readFileSync(file)))] as const;
    });
    return report && { report, previews: Object.fromEntries(previews) };
  },

  async study({ path: given, out, staging, choice, ...options }, { emit }) {
    const place = { ...(await moveIn(staging)), engine: () => loadForInference(choice), tell: teller(emit) };
    if (statIfPresent(out)?.isDirectory() === false) throw taken(out, 'is a file');
    const clash = !holdsStudy(out) && listFolder(out).find((name) => STUDY_FILES.includes(name));
    if (clash) throw taken(path.join(out, clash), 'exists, and the study would overwrite it');
    const report = await study(await open(given), options, place);
    remove(path.join(out, 'payloads'));
    moveFolder(place.folder, out, REPORT_FILE);
    return report;
  },

  async pack({ path: given, out, staging, choice, ...options }, { emit }) {
    const { scratch } = await moveIn(staging);
    if (statIfPresent(out)?.size !== 0 && !(isPack(out) && out !== given)) requireFree(out, 'file');
    const place = { scratch, out, engine: () => loadForInference(choice), tell: teller(emit) };
    const { file, report } = await pack(await open(given), options, place);
    fs.renameSync(file, out);
    return report;
  },

  async unpack({ path: given, out: named, staging }, { emit }) {
    const { folder } = await moveIn(staging);
    const { kind, files, lossless } = await manifestOf(given);
    const out =
      kind === 'file' && statIfPresent(named)?.isDirectory()
        ? path.join(named, path.basename(files[0].name))
        : named;
    requireFree(out, kind);
    const tell = teller(emit);
    await unpackInto(given, folder, (fraction) => tell('Unpacking', fraction));
    if (kind === 'file') fs.renameSync(path.join(folder, files[0].name), out);
    else moveFolder(folder, out);
    return {
      out,
      kind,
      files: files.length,
      bytes: files.reduce((sum, { bytes }) => sum + bytes, 0),
      lossless,
    };
  },

  async save({ path: given, out, staging, condition }, { emit }) {
    const { folder, scratch } = await moveIn(staging);
    const kind = out.endsWith('.safetensors') ? 'file' : 'folder';
    requireFree(out, kind);
    emit({ text: 'Saving the checkpoint', fraction: null });
    await saveCondition(await open(given), condition, folder, scratch);
    if (kind === 'file') fs.renameSync(path.join(folder, WEIGHTS_FILE), out);
    else moveFolder(folder, out);
  },

  async export({ out, staging, format, ...input }) {
    const file = path.join((await moveIn(staging)).folder, 'export');
    if (statIfPresent(out)?.isDirectory()) throw taken(out, 'is a folder');
    const subject = await subjectOf(input);
    writeFlushed(file, format === 'npy' ? npyParts(subject.tensor) : [await tensorPng(subject)]);
    fs.renameSync(file, out);
  },

  async diff({ a, b }, { emit }) {
    const tell = teller(emit);
    return difference(await open(a), await open(b), (fraction) => tell('Comparing', fraction));
  },
});

serveHost(call);
