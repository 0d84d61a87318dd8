/** The weights of a folder or an index in any format. A folder's safetensors files come first, as in transformers. */
import path from 'node:path';
import { refusal } from '../../system/errors.ts';
import { listFolder, statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import { openTensorFile, OTHER_ENDINGS, otherFormatOf, type TensorFormat } from './any-format.ts';
import { findWeightFiles, joinFiles, readIndex, shardSets, type WeightFiles } from './shards.ts';

const TORCH_FILE = 'pytorch_model.bin';
const TORCH_INDEX = `${TORCH_FILE}.index.json`;
/** What transformers' Trainer and Accelerate save beside a model. */
const BESIDE_A_MODEL = /^(training_args|optimizer|scheduler|scaler|rng_state|random_states)(_\d+)?\./;

export interface OpenedFiles extends WeightFiles {
  format: TensorFormat;
  /** On what the files hold. */
  contentNotes: string[];
}

/** `find` is given the function that lists a file's tensors. */
function opening(find: (list: (file: string) => WeightFiles['tensors']) => WeightFiles): OpenedFiles {
  const about = { format: 'safetensors' as TensorFormat, contentNotes: [] as string[] };
  const found = find((file) => {
    const { format, tensors, notes } = openTensorFile(file);
    if (format !== 'safetensors') about.format = format;
    about.contentNotes.push(...notes);
    return tensors;
  });
  return { ...found, ...about };
}

export const openFiles = (files: string[]): OpenedFiles =>
  opening((list) => joinFiles(files, null, {}, list));
export const openIndex = (index: string): OpenedFiles => opening((list) => readIndex(index, list));

/** Since token files end in `.bin` too, one of that ending must show by its name or content that it holds weights. */
export function isOtherWeightFile(file: string): boolean {
  const name = path.basename(file);
  if (!OTHER_ENDINGS.test(name) || name.startsWith('.') || !statIfPresent(file)?.isFile()) return false;
  return !/\.bin$/i.test(name) || /^pytorch_model/i.test(name) || otherFormatOf(file) !== undefined;
}

/** `files` is empty for a folder with no weights. */
export function openFolderFiles(folder: string): OpenedFiles {
  const found = findWeightFiles(folder);
  const at = (name: string) => path.join(folder, name);
  const all = (found.index ?? found.files.length > 0) ? [] : listFolder(folder).sort();
  if (all.includes(TORCH_FILE)) return openFiles([at(TORCH_FILE)]);
  if (all.includes(TORCH_INDEX)) return openIndex(at(TORCH_INDEX));
  const models = shardSets(all.filter((name) => isOtherWeightFile(at(name)) && !BESIDE_A_MODEL.test(name)));
  if (models.length === 0) return { ...found, format: 'safetensors', contentNotes: [] };
  if (models.length === 1) return openFiles(models[0].map(at));
  const names = formatList(
    models.map(([name]) => name),
    4,
  );
  throw refusal('several-models', `${folder} holds several files of weights: ${names}.`, 'Open one of them.');
}
