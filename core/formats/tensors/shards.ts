/** A model in several safetensors files, as Hugging Face's index lists them. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { refusal } from '../../system/errors.ts';
import { abridge } from '../../system/units.ts';
import { readJson } from '../json-file.ts';
import { listTensors, type StoredTensor } from './safetensors.ts';

export const INDEX_SUFFIX = '.safetensors.index.json';

const indexSchema = z.object({ weight_map: z.record(z.string(), z.string()) });

function brokenShards(index: string, reason: string): Error {
  const message = `The shards of ${index} are not whole: ${reason}.`;
  return refusal('bad-shards', message, 'Copy or download the model again.');
}

const placesIn = (index: string) => readJson(index, indexSchema)?.weight_map ?? {};

/** Sorted. Each is that of a file beside the index. */
export function shardNames(index: string, places = placesIn(index)): string[] {
  const names = [...new Set(Object.values(places))].sort();
  const stray = names.find((name) => name !== path.basename(name) || /^\.*$|\\/.test(name));
  if (stray !== undefined) throw brokenShards(index, `"${stray}" is not the name of a file beside it`);
  return names;
}

/** Shard by shard, in the order of their names. */
export function listShards(index: string): { files: string[]; tensors: StoredTensor[] } {
  const places = placesIn(index);
  const broken = (reason: string) => brokenShards(index, reason);
  const names = shardNames(index, places);
  const files = names.map((name) => path.join(path.dirname(index), name));
  const absent = files.filter((file) => !fs.existsSync(file)).map((file) => path.basename(file));
  if (absent.length > 0) throw broken(`${abridge(absent, 4)} ${absent.length > 1 ? 'are' : 'is'} missing`);
  const tensors = files.flatMap(listTensors);
  const found = new Set(tensors.map(({ name }) => name));
  const lacking = Object.keys(places).filter((name) => !found.has(name));
  if (lacking.length > 0) throw broken(`none holds ${abridge(lacking, 4)}`);
  return { files, tensors };
}
