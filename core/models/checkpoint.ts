/** Checkpoints are folders in Hugging Face's layout. This reads ours and other people's, and writes ours. */
import fs from 'node:fs';
import path from 'node:path';
import type { Tokenizer } from '../data/tokenizers/tokenizer.ts';
import {
  readTokenizer,
  tokenizerFiles,
  TOKENIZER_FILE,
  TOKENIZER_FILES,
} from '../data/tokenizers/tokenizer-file.ts';
import { jsonText } from '../formats/json-file.ts';
import {
  encodeSafetensors,
  listTensors,
  readFloats,
  type StoredTensor,
} from '../formats/tensors/safetensors.ts';
import {
  brokenShardsError,
  describeMissing,
  findWeightFiles,
  INDEX_FILE,
  isSafetensors,
  weightFileNotes,
  WEIGHTS_FILE,
  type WeightFiles,
} from '../formats/tensors/shards.ts';
import { byName, type Weights } from '../nn/network.ts';
import { refusal } from '../system/errors.ts';
import { bytesOf, readTextIfPresent, statIfPresent } from '../system/files.ts';
import { formatList } from '../system/units.ts';
import type { StoredWeights } from './architecture.ts';
import { descriptionNotes, STATE_FILE, STEP_FOLDER, stepsBeside } from './checksums.ts';
import { CONFIG_FILE, checkpointMismatch, readConfig } from './config-file.ts';
import { architectureOf, ARCHITECTURES, networkOf, type ModelConfig } from './registry.ts';

export const DESCRIPTION_FILES = [CONFIG_FILE, ...TOKENIZER_FILES];

/** A stored tensor's name as that of a parameter. */
export function bareName(name: string): string {
  const prefixes = Object.values(ARCHITECTURES).map(({ huggingFace }) => huggingFace.prefix);
  return name.slice(prefixes.find((prefix) => name.startsWith(prefix))?.length);
}

export interface Checkpoint {
  folder: string;
  config: ModelConfig;
  dropout: number;
  tokenizer: Tokenizer;
  /** By parameter name. Every parameter of `config` is here, with its shape checked. */
  tensors: Map<string, StoredTensor>;
  notes: string[];
}

function refuseKerasCheckpoint(file: string): void {
  const stem = file.replace(/(_meta\.json|\.safetensors)$/, '').replace(/\.safetensors$/, '');
  if (![`${stem}_meta.json`, `${stem}.safetensors_meta.json`].some((meta) => fs.existsSync(meta))) return;
  throw refusal(
    'keras-checkpoint',
    `${file} is a checkpoint of a Keras training script (a safetensors file with a _meta.json). It cannot be continued, sampled or evaluated here, because the source of its model is not available.`,
    'Train a new model on the same text{terminal:: `anneal train` takes the same flags}.',
  );
}

/** A `best` or `latest` pointer holds the name of a folder beside it. An emptied `latest` stands for the newest. */
export function followPointer(pointer: string): string | null {
  const name = statIfPresent(pointer)?.isFile() ? readTextIfPresent(pointer)?.trim() : null;
  if (name === '' && path.basename(pointer) === 'latest')
    return stepsBeside(pointer).find((folder) => fs.existsSync(path.join(folder, STATE_FILE))) ?? null;
  return name && STEP_FOLDER.test(name) ? path.join(path.dirname(pointer), name) : null;
}

/** The checkpoint that a pointer names, or the latest of a run. Any other path is returned as it is. */
export function followRun(given: string): string {
  const pointers = [path.join(given, 'checkpoints', 'latest'), path.join(given, 'latest')];
  if (['best', 'latest'].includes(path.basename(given))) pointers.push(given);
  return pointers.map(followPointer).find(Boolean) ?? given;
}

/** Accepts a checkpoint folder, a file of it, a `best` or `latest` pointer, or a run's folder (its latest). */
export function locateCheckpoint(given: string): string {
  const target = followRun(path.resolve(given));
  const stats = statIfPresent(target);
  if (!stats) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path of the checkpoint.');
  const isModel = (folder: string) => fs.existsSync(path.join(folder, CONFIG_FILE));
  const hint = `A checkpoint is a folder with ${WEIGHTS_FILE}, ${CONFIG_FILE} and ${TOKENIZER_FILE}.`;
  if (!stats.isDirectory()) {
    refuseKerasCheckpoint(target);
    const [folder, name] = [path.dirname(target), path.basename(target)];
    const isPart = () =>
      [INDEX_FILE, ...DESCRIPTION_FILES].includes(name) || findWeightFiles(folder).files.includes(target);
    if (isModel(folder) && isPart()) return folder;
    if (/\.(safetensors|pt|pth|bin|ckpt|gguf)$/.test(target)) listTensors(target);
    throw refusal('not-a-checkpoint', `${target} is not a checkpoint.`, hint);
  }
  if (isModel(target)) return target;
  for (const name of fs.readdirSync(target).filter(isSafetensors))
    refuseKerasCheckpoint(path.join(target, name));
  throw refusal('not-a-checkpoint', `${target} holds no checkpoint.`, hint);
}

/** Refuses files that are only a part of a model, or more than one. */
export function requireOneModel(folder: string, { index, missing, repeated }: WeightFiles): void {
  // An index says what the model is, whatever its shards are called.
  if (missing.length > 0 && !index) throw brokenShardsError(folder, describeMissing(missing));
  if (!repeated) return;
  throw refusal(
    'bad-shards',
    `${formatList(repeated.files, 3)} in ${folder} each hold ${repeated.name}, so it is not clear which is the model.`,
    `Rename the one that you mean to ${WEIGHTS_FILE}.`,
  );
}

/** The names of the files that make up the model in `folder`. */
export function modelFiles(folder: string): string[] {
  const { files, index } = findWeightFiles(folder);
  const present = DESCRIPTION_FILES.filter((name) => fs.existsSync(path.join(folder, name)));
  return [...present, ...[index ?? [], files].flat().map((file) => path.basename(file))];
}

function storedWeights(tensors: Map<string, StoredTensor>): StoredWeights {
  const read = (name: string) => readFloats(tensors.get(name) as StoredTensor);
  return {
    shape: (name) => tensors.get(name)?.shape,
    isNonZero: (name) => tensors.has(name) && read(name).some((value) => value !== 0),
    differ: (a, b) =>
      tensors.has(a) && tensors.has(b) && Buffer.compare(bytesOf(read(a)), bytesOf(read(b))) !== 0,
  };
}

/** Checks a checkpoint from its headers, without loading the model. */
export function openCheckpoint(given: string): Checkpoint {
  const folder = locateCheckpoint(given);
  const found = findWeightFiles(folder);
  requireOneModel(folder, found);
  const tensors = new Map(found.tensors.map((tensor) => [bareName(tensor.name), tensor]));
  const { config, dropout } = readConfig(folder, tensors.size > 0 ? storedWeights(tensors) : undefined);
  if (found.files.length === 0)
    throw refusal(
      'no-weights',
      `${path.join(folder, WEIGHTS_FILE)} is missing.`,
      'Save the model as safetensors, not as a pickle.',
    );
  const { parameters, head } = networkOf(config);
  // Of an embedding and a head that share their memory, safetensors may have kept either.
  const storedHead = tensors.get(head) ?? tensors.get(architectureOf(config).huggingFace.head);
  if (storedHead) tensors.set(head, storedHead);

  const missing = parameters.map(({ name }) => name).filter((name) => !tensors.has(name));
  if (missing.length > 0) throw checkpointMismatch(folder, `the weights lack ${formatList(missing, 4)}`);
  for (const { name, shape } of parameters) {
    const stored = tensors.get(name)?.shape.join(' × ');
    if (stored !== shape.join(' × '))
      throw checkpointMismatch(
        folder,
        `${name} is ${stored}, and ${CONFIG_FILE} asks for ${shape.join(' × ')}`,
      );
  }
  const tokenizer = readTokenizer(folder);
  if (tokenizer.vocabSize > config.vocabSize)
    throw checkpointMismatch(
      folder,
      `the tokenizer has ${tokenizer.vocabSize} tokens, and the model ${config.vocabSize}`,
    );
  const notes = [...weightFileNotes(found), ...descriptionNotes(folder, DESCRIPTION_FILES)];
  return { folder, config, dropout, tokenizer, tensors, notes };
}

export function readWeights({ config, tensors }: Checkpoint): Weights {
  return byName(networkOf(config).parameters, ({ name }) => readFloats(tensors.get(name) as StoredTensor));
}

/** The files of a model's folder other than its weights, by name. */
export function descriptionFiles(
  config: ModelConfig,
  dropout: number,
  tokenizer: Tokenizer,
): Record<string, string> {
  const { endToken, beginToken } = tokenizer.roles;
  const configJson = {
    ...architectureOf(config).huggingFace.configJson(config, dropout, endToken),
    ...(beginToken !== null && { bos_token_id: beginToken }),
  };
  return { [CONFIG_FILE]: jsonText(configJson), ...tokenizerFiles(tokenizer, config.blockSize) };
}

/** The files of a model's folder, by name. The parts of its weights share their memory with `weights`. */
export function checkpointFiles(
  config: ModelConfig,
  weights: Weights,
  description: Record<string, string>,
): Record<string, (Uint8Array | string)[]> {
  const { huggingFace } = architectureOf(config);
  const tensors = huggingFace.tensors(config, weights).map(({ name, ...tensor }) => {
    return { name: name === huggingFace.head ? name : huggingFace.prefix + name, ...tensor };
  });
  const texts = Object.entries(description).map(([name, text]): [string, string[]] => [name, [text]]);
  return { [WEIGHTS_FILE]: encodeSafetensors(tensors, { format: 'pt' }), ...Object.fromEntries(texts) };
}
