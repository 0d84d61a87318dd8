/** Checkpoints are folders in Hugging Face's layout. This reads ours and other people's, and writes ours. */
import fs from 'node:fs';
import path from 'node:path';
import type { Tokenizer } from '../data/tokenizers/tokenizer.ts';
import {
  END_OF_TEXT,
  readTokenizer,
  TOKENIZER_CONFIG,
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
import { INDEX_SUFFIX, listShards, shardNames } from '../formats/tensors/shards.ts';
import { byName, type Weights } from '../nn/network.ts';
import { refusal } from '../system/errors.ts';
import { readTextIfPresent, statIfPresent } from '../system/files.ts';
import { abridge } from '../system/units.ts';
import { accepted, CONFIG_FILE, mismatch, readConfig } from './config-file.ts';
import { architectureOf, ARCHITECTURES, networkOf, type ModelConfig } from './registry.ts';

export const WEIGHTS_FILE = 'model.safetensors';
export const INDEX_FILE = `model${INDEX_SUFFIX}`;
const MODEL_FILES = [WEIGHTS_FILE, INDEX_FILE, CONFIG_FILE, ...TOKENIZER_FILES];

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
}

function refuseKerasCheckpoint(file: string): void {
  const stem = file.replace(/(_meta\.json|\.safetensors)$/, '').replace(/\.safetensors$/, '');
  if (![`${stem}_meta.json`, `${stem}.safetensors_meta.json`].some((meta) => fs.existsSync(meta))) return;
  throw refusal(
    'keras-checkpoint',
    `${file} is a checkpoint of a Keras training script (a safetensors file with a _meta.json). It cannot be continued, sampled or evaluated here, because the source of its model is not available.`,
    'Train a new model on the same text: `anneal train` takes the same flags.',
  );
}

/** A `best` or `latest` pointer holds the name of a folder beside it. */
export function followPointer(pointer: string): string | null {
  const name = statIfPresent(pointer)?.isFile() ? readTextIfPresent(pointer)?.trim() : null;
  return name && /^step-\d+$/.test(name) ? path.join(path.dirname(pointer), name) : null;
}

/** Accepts a checkpoint folder, a file in it, a `best` or `latest` pointer, or a run's folder (its latest). */
export function locateCheckpoint(given: string): string {
  const target = path.resolve(given);
  const stats = statIfPresent(target);
  if (!stats) throw refusal('no-such-path', `${target} does not exist.`, 'Check the path of the checkpoint.');
  const isModel = (folder: string) => fs.existsSync(path.join(folder, CONFIG_FILE));
  const hint = `A checkpoint is a folder with ${WEIGHTS_FILE}, ${CONFIG_FILE} and ${TOKENIZER_FILE}.`;
  if (!stats.isDirectory()) {
    const pointed = ['best', 'latest'].includes(path.basename(target)) && followPointer(target);
    if (pointed) return pointed;
    refuseKerasCheckpoint(target);
    if (MODEL_FILES.includes(path.basename(target)) && isModel(path.dirname(target)))
      return path.dirname(target);
    if (/\.(safetensors|pt|pth|bin|ckpt)$/.test(target)) listTensors(target);
    throw refusal('not-a-checkpoint', `${target} is not a checkpoint.`, hint);
  }
  const latest =
    followPointer(path.join(target, 'checkpoints', 'latest')) ?? followPointer(path.join(target, 'latest'));
  if (latest) return latest;
  if (isModel(target)) return target;
  for (const name of fs.readdirSync(target))
    if (name.endsWith('.safetensors')) refuseKerasCheckpoint(path.join(target, name));
  throw refusal('not-a-checkpoint', `${target} holds no checkpoint.`, hint);
}

function storedTensors(folder: string): StoredTensor[] {
  const [file, index] = [WEIGHTS_FILE, INDEX_FILE].map((name) => path.join(folder, name));
  if (fs.existsSync(file)) return listTensors(file);
  if (fs.existsSync(index)) return listShards(index).tensors;
  throw refusal('no-weights', `${file} is missing.`, 'Save the model as safetensors, not as a pickle.');
}

/** The names of the files that make up the model in `folder`. */
export function modelFiles(folder: string): string[] {
  const present = MODEL_FILES.filter((name) => fs.existsSync(path.join(folder, name)));
  return present.includes(WEIGHTS_FILE)
    ? present
    : [...present, ...shardNames(path.join(folder, INDEX_FILE))];
}

/** Checks a checkpoint from its headers, without reading its matrices. */
export function openCheckpoint(given: string): Checkpoint {
  const folder = locateCheckpoint(given);
  const { config: stated, dropout } = readConfig(folder);
  const { huggingFace } = architectureOf(stated);
  const tensors = new Map(storedTensors(folder).map((tensor) => [bareName(tensor.name), tensor]));
  const config = accepted(
    folder,
    huggingFace.reconcile(stated, {
      has: (name) => tensors.has(name),
      isNonZero: (name) =>
        tensors.has(name) && readFloats(tensors.get(name) as StoredTensor).some((x) => x !== 0),
    }),
  );
  const { parameters, head } = networkOf(config);
  // Of an embedding and a head that share their memory, safetensors may have kept either.
  const storedHead = tensors.get(head) ?? tensors.get(huggingFace.head);
  if (storedHead) tensors.set(head, storedHead);

  const missing = parameters.filter(({ name }) => !tensors.has(name));
  if (missing.length > 0)
    throw mismatch(
      folder,
      `the weights lack ${abridge(
        missing.map(({ name }) => name),
        4,
      )}`,
    );
  for (const { name, shape } of parameters) {
    const stored = tensors.get(name)?.shape.join(' × ');
    if (stored !== shape.join(' × '))
      throw mismatch(folder, `${name} is ${stored}, and ${CONFIG_FILE} asks for ${shape.join(' × ')}`);
  }
  const tokenizer = readTokenizer(folder);
  if (tokenizer.vocabSize > config.vocabSize) {
    throw mismatch(
      folder,
      `the tokenizer has ${tokenizer.vocabSize} tokens, and the model ${config.vocabSize}`,
    );
  }
  return { folder, config, dropout, tokenizer, tensors };
}

export function readWeights({ config, tensors }: Checkpoint): Weights {
  return byName(networkOf(config).parameters, ({ name }) => readFloats(tensors.get(name) as StoredTensor));
}

/** `WEIGHTS_FILE`, in parts that share the weights' memory. */
function encodeWeights(config: ModelConfig, weights: Weights): Uint8Array[] {
  const { huggingFace } = architectureOf(config);
  const tensors = huggingFace.tensors(config, weights).map(({ name, ...tensor }) => {
    return { name: name === huggingFace.head ? name : huggingFace.prefix + name, ...tensor };
  });
  return encodeSafetensors(tensors, { format: 'pt' });
}

/** The other files of a model's folder, by name. */
export function descriptionFiles(
  config: ModelConfig,
  dropout: number,
  tokenizer: Tokenizer,
): Record<string, string> {
  const ending = tokenizer.kind === 'bpe' ? tokenizer.encode(END_OF_TEXT) : [];
  const endToken = ending.length === 1 ? ending[0] : null;
  const tokenizerConfig = {
    tokenizer_class: 'PreTrainedTokenizerFast',
    model_max_length: config.blockSize,
    clean_up_tokenization_spaces: false,
    ...(endToken !== null && { bos_token: END_OF_TEXT, eos_token: END_OF_TEXT }),
  };
  return {
    [CONFIG_FILE]: jsonText(architectureOf(config).huggingFace.configJson(config, dropout, endToken)),
    [TOKENIZER_FILE]: jsonText(tokenizer.toJson()),
    [TOKENIZER_CONFIG]: jsonText(tokenizerConfig),
  };
}

/** The files of a model's folder, by name, in parts. */
export function checkpointFiles(
  config: ModelConfig,
  weights: Weights,
  description: Record<string, string>,
): Record<string, (Uint8Array | string)[]> {
  const files: Record<string, (Uint8Array | string)[]> = { [WEIGHTS_FILE]: encodeWeights(config, weights) };
  for (const [name, text] of Object.entries(description)) files[name] = [text];
  return files;
}
