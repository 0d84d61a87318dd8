/** Reads a model's `config.json`, as transformers has it. */
import path from 'node:path';
import { z } from 'zod';
import { readJson } from '../formats/json-file.ts';
import { refusal } from '../system/errors.ts';
import { formatAlternatives } from '../system/units.ts';
import type { StoredWeights } from './architecture.ts';
import { ARCHITECTURES, type ModelConfig } from './registry.ts';

export const CONFIG_FILE = 'config.json';

const configSchema = z.looseObject({
  model_type: z.string().nullish(),
  architectures: z.array(z.string()).nullish(),
});

export function checkpointMismatch(folder: string, reason: string): Error {
  return refusal(
    'checkpoint-mismatch',
    `The files in ${folder} do not match: ${reason}.`,
    'Use a folder whose weights, configuration and tokenizer were saved together.',
  );
}

/** Without `stored`, it checks what can be known before the weights are there. */
export function readConfig(folder: string, stored?: StoredWeights): { config: ModelConfig; dropout: number } {
  const json = readJson(path.join(folder, CONFIG_FILE), configSchema);
  if (!json) throw checkpointMismatch(folder, `${CONFIG_FILE} is missing`);
  const all = Object.values(ARCHITECTURES);
  const architecture = all.find(({ huggingFace }) => huggingFace.recognises(json, stored));
  if (!architecture) {
    const className = json.architectures?.length ? ` (${json.architectures[0]})` : '';
    throw refusal(
      'unsupported-model',
      `The model in ${folder} is of the type "${json.model_type || 'unknown'}"${className}.`,
      `Anneal runs models of the ${formatAlternatives(all.map(({ label }) => label))} architecture.`,
    );
  }
  const result = architecture.huggingFace.readConfig(json, stored);
  if ('config' in result) return result;
  if ('mismatch' in result) throw checkpointMismatch(folder, result.mismatch);
  throw refusal(
    'unsupported-model',
    `The ${CONFIG_FILE} of ${folder} ${result.unsupported}, which Anneal cannot run.`,
    'Correct that value if it is a mistake. Otherwise, run this model with transformers.',
  );
}
