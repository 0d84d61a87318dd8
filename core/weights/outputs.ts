/** Puts what the weight lab makes under the name that the user gave: what that name may end in, and what it may replace. */
import fs from 'node:fs';
import path from 'node:path';
import { groups, sum } from 'd3-array';
import { OTHER_ENDINGS } from '../formats/tensors/any-format.ts';
import { WEIGHTS_FILE } from '../formats/tensors/shards.ts';
import { rename } from '../system/busy-files.ts';
import { refusal } from '../system/errors.ts';
import { fileId, listFolder, statIfPresent, writeFlushed } from '../system/files.ts';
import { checkReplaceable, formatOfName, type ReplaceOptions } from '../system/output-rules.ts';
import { checkRoomForFolder, moveFolder, outputTaken, throughLink } from '../system/outputs.ts';
import { keptNotes, surveyOwn, type OwnFiles } from '../system/own-files.ts';
import { formatList } from '../system/units.ts';
import { npyParts, tensorPng } from './analysis/export.ts';
import type { PictureSource } from './analysis/picture.ts';
import { descriptionPaths, modelStamp, whileUnchanged } from './model/changes.ts';
import { damageNotes, requireIntact } from './model/damage.ts';
import type { WorkContext } from './model/evaluate.ts';
import type { WeightSource } from './model/source.ts';
import { openModel } from './pack/cache.ts';
import { checkPackInput, pack, type PackOptions } from './pack/pack.ts';
import { foldersOf, isPack, manifestOf, setFolderModes, unpackInto } from './pack/read.ts';
import { textFiles } from './study/inputs.ts';
import {
  ENCODED_IMAGES,
  holdsStudy,
  PREVIEWS,
  removeStudyImages,
  REPORT_FILE,
  STUDY_FILES,
  STUDY_TABLES,
} from './study/report.ts';
import { copiedFiles, saveCondition } from './study/save.ts';
import { checkStudyInput, study, type StudyOptions } from './study/study.ts';

export interface Output extends ReplaceOptions {
  out: string;
  /** `out` is a temporary file that will be sent to a pipe or a device, so it cannot be a folder. */
  streamed?: boolean;
}

/** `folder` is empty, and on the same disk as the output. */
type Work = WorkContext & { folder: string };

const filesOf = (source: WeightSource): string[] =>
  [source.origin, source.index ?? [], source.files, descriptionPaths(source.folder)].flat();

/** For what may be the user's own work, and so is replaced only if they say so. */
function refuseUnlessTold(message: string, { overwrite, askFirst }: ReplaceOptions): void {
  const hint = 'Choose another {setting:out}{terminal:, or add {setting:overwrite} to replace it}.';
  if (!overwrite) throw refusal(askFirst ? 'out-exists' : 'out-taken', message, hint);
}

/** With `unexpected`, the file that is there is not known to be an earlier export, and that says why. */
function checkFile(file: string, inputs: string[], options: ReplaceOptions, unexpected?: string): void {
  const there = statIfPresent(file);
  if (there?.isDirectory()) throw outputTaken(file, 'is a folder');
  if (there && unexpected && !isInput(file, inputs)) refuseUnlessTold(`${file} ${unexpected}.`, options);
  checkReplaceable(file, inputs, options);
}

function isInput(file: string, inputs: string[]): boolean {
  return inputs.map(fileId).includes(fileId(file));
}

/** `what` completes "Anneal writes …". A folder that exists may have any name. */
function checkFolderName({ out, streamed }: Output, what: string, fileFormats: string[] = []): void {
  if (streamed)
    throw refusal(
      'out-taken',
      `Anneal writes ${what} here, which no pipe or device can take.`,
      'Give a folder as {setting:out}.',
    );
  const there = statIfPresent(out);
  if (there && !there.isDirectory()) throw outputTaken(out, 'is a file');
  if (!there) formatOfName(out, fileFormats, what);
}

/** For a folder that should be new or empty. Returns a note on what it holds that will stay. */
function checkFolder(output: Output, names: string[], inputs: string[]): string[] {
  const { out } = output;
  const replaced = names.filter((name) => fs.existsSync(path.join(out, name)));
  for (const file of replaced.map((name) => path.join(out, name)))
    if (isInput(file, inputs)) checkReplaceable(file, inputs, output);
  const effect = replaced.length > 0 ? `, and ${formatList(replaced, 4)} in it would be replaced` : '';
  if (listFolder(out).length > 0) refuseUnlessTold(`${out} is not empty${effect}.`, output);
  return keptNotes(out, surveyOwn(throughLink(out), asOwnFiles(names)).others);
}

function asOwnFiles(names: string[]): OwnFiles {
  return groups(names, (name) => name.split('/')[0]).map(([first, inner]) =>
    inner.includes(first)
      ? first
      : { folder: first, holds: asOwnFiles(inner.map((name) => name.slice(first.length + 1))) },
  );
}

/** The work may take hours, so its place is checked before it and again after it. */
async function checkedAround<Result>(check: () => void, files: string[], work: () => Promise<Result>) {
  check();
  const result = await whileUnchanged(files, work);
  check();
  return result;
}

/** Refuses what can be told from headers and names. `check` looks at the output's place again. */
export async function checkStudy(given: string, options: StudyOptions & Output) {
  const { out, data, calibrationData } = options;
  checkFolderName(options, 'a folder');
  const source = await openModel(given);
  const inputs = [...filesOf(source), ...textFiles([...data, ...calibrationData], options)];
  const at = (name: string) => path.join(out, name);
  function check() {
    const clash = !holdsStudy(out) && listFolder(out).find((name) => STUDY_FILES.includes(name));
    if (clash) refuseUnlessTold(`${at(clash)} exists, and the study would overwrite it.`, options);
    for (const name of STUDY_TABLES) checkFile(at(name), inputs, options);
    for (const name of options.keepPayloads ? [PREVIEWS, ENCODED_IMAGES] : [PREVIEWS])
      checkRoomForFolder(at(name));
  }
  check();
  checkStudyInput(source, options);
  return { source, check };
}

export async function studyTo(given: string, options: StudyOptions & Output, work: Work) {
  const { out } = options;
  const { source, check } = await checkStudy(given, options);
  const report = await checkedAround(check, source.files, () => study(source, options, work));

  const folder = throughLink(out);
  const kept = holdsStudy(out) ? removeStudyImages(folder) : [];
  moveFolder(work.folder, folder, REPORT_FILE);
  return { ...report, notes: [...report.notes, ...keptNotes(folder, kept)] };
}

/** As `checkStudy`. */
export async function checkPack(given: string, options: PackOptions & Output) {
  const { out, data, evalData } = options;
  formatOfName(out, ['zip'], 'a zip file');
  const source = await openModel(given);
  const inputs = [...filesOf(source), ...textFiles([...data, ...evalData], options)];
  const isSpare = () => isPack(out) || statIfPresent(out)?.size === 0;
  const check = () => checkFile(out, inputs, options, isSpare() ? undefined : 'exists, and is not a pack');
  check();
  checkPackInput(source, options);
  return { source, check };
}

export async function packTo(given: string, options: PackOptions & Output, work: WorkContext) {
  const { out } = options;
  const { source, check } = await checkPack(given, options);
  const { file, report } = await checkedAround(check, source.files, () =>
    pack(source, options, { ...work, out }),
  );
  rename(file, throughLink(out));
  return { ...report, out, stamp: modelStamp(out) };
}

export async function unpackTo(given: string, output: Output, { folder, tell }: Work) {
  const manifest = await manifestOf(given);
  const { kind, files, lossless } = manifest;
  const [{ name }] = files;
  const goesInside = kind === 'file' && statIfPresent(output.out)?.isDirectory();
  const out = goesInside ? path.join(output.out, path.basename(name)) : output.out;
  let notes: string[] = [];
  function check() {
    if (kind === 'folder') {
      checkFolderName(output, 'a folder');
      notes = checkFolder(
        output,
        files.map((file) => file.name),
        [given],
      );
      return;
    }
    const ending = OTHER_ENDINGS.exec(name)?.[1].toLowerCase() ?? 'safetensors';
    if (path.extname(out) !== path.extname(name)) formatOfName(out, [ending], `a ${ending} file`);
    checkFile(out, [given], output, 'exists already');
  }
  await checkedAround(check, [given], () =>
    unpackInto(given, folder, (fraction) => tell('Unpacking', fraction)),
  );

  // A folder that was there keeps its own permissions.
  const folders = fs.existsSync(out) ? manifest.folders : foldersOf(manifest);
  if (kind === 'file') rename(path.join(folder, name), goesInside ? out : throughLink(out));
  else {
    moveFolder(folder, out);
    setFolderModes(out, folders);
  }
  return { out, kind, files: files.length, bytes: sum(files, ({ bytes }) => bytes), lossless, notes };
}

export async function saveTo(given: string, options: Output & { condition: string }, work: Work) {
  const { out, streamed } = options;
  const isFile = streamed || path.extname(out).toLowerCase() === '.safetensors';
  if (!isFile) checkFolderName(options, 'a safetensors file or a folder', ['safetensors']);
  const source = await openModel(given);
  let notes: string[] = [];
  function check() {
    if (isFile) checkFile(out, filesOf(source), options, 'exists already');
    else notes = checkFolder(options, [WEIGHTS_FILE, ...copiedFiles(source)], filesOf(source));
  }
  const damage = requireIntact(source);
  work.tell('Saving the checkpoint', null);
  await checkedAround(check, source.files, () =>
    saveCondition(source, options.condition, work.folder, work.scratch),
  );
  if (isFile) rename(path.join(work.folder, WEIGHTS_FILE), throughLink(out));
  else moveFolder(work.folder, out);
  return { notes: [...damage, ...notes] };
}

/** `models` are those that the picture is drawn from. */
export async function exportTo(
  picture: PictureSource,
  models: WeightSource[],
  options: Output & { format: 'png' | 'npy' },
  folder: string,
): Promise<{ notes: string[] }> {
  const { out, format } = options;
  formatOfName(out, [format], format === 'png' ? 'a PNG file' : 'a NumPy file');
  const file = path.join(folder, 'export');
  await checkedAround(
    () => checkFile(out, models.flatMap(filesOf), options),
    [picture.tensor.file],
    async () => writeFlushed(file, format === 'npy' ? npyParts(picture.tensor) : [await tensorPng(picture)]),
  );
  rename(file, throughLink(out));
  return { notes: models.flatMap((model) => damageNotes(model)) };
}
