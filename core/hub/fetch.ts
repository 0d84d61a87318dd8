/** Fetches a model, or only its tokenizer, into the workspace by its name. Its folder appears once it is whole and opens. */
import fs from 'node:fs';
import path from 'node:path';
import { readTokenizer, TOKENIZER_FILES } from '../data/tokenizers/tokenizer-file.ts';
import {
  brokenShardsError,
  describeMissing,
  INDEX_FILE,
  shardNames,
  WEIGHTS_FILE,
} from '../formats/tensors/shards.ts';
import { openCheckpoint } from '../models/checkpoint.ts';
import { CONFIG_FILE, readConfig } from '../models/config-file.ts';
import { rename } from '../system/busy-files.ts';
import type { Download } from '../system/download.ts';
import { refusal } from '../system/errors.ts';
import { listFolder, remove } from '../system/files.ts';
import { workspacePath } from '../system/paths.ts';
import type { ReportProgress } from '../system/progress.ts';
import { hubNameText, parseHubName } from './names.ts';
import { openRepository } from './repository.ts';
import { folderNameOf, withStaging, type Staging } from './staging.ts';

export interface FetchedModel {
  name: string;
  folder: string;
}

const modelsFolder = () => workspacePath('models');

export function fetchedModels(): FetchedModel[] {
  return listFolder(modelsFolder())
    .filter((entry) => !entry.startsWith('.'))
    .sort()
    .map((entry) => ({ name: entry.replaceAll('--', '/'), folder: path.join(modelsFolder(), entry) }));
}

interface Fetch extends Staging {
  name: string;
  find: (file: string) => Promise<Download | null>;
  saveIfThere: (file: string) => Promise<boolean>;
}

async function fetchModelFiles({ name, folder, find, save, saveIfThere, requireRoom }: Fetch): Promise<void> {
  const lacking = (what: string, hint: string) =>
    refusal('not-a-checkpoint', `${name} has no ${what}.`, hint);

  if (!(await saveIfThere(CONFIG_FILE))) throw lacking(CONFIG_FILE, 'Give the name of a transformers model.');
  // Another architecture is refused before its weights are fetched.
  readConfig(folder);
  for (const file of TOKENIZER_FILES) await saveIfThere(file);

  const isSharded = !(await find(WEIGHTS_FILE)) && (await saveIfThere(INDEX_FILE));
  const files = isSharded ? shardNames(path.join(folder, INDEX_FILE)) : [WEIGHTS_FILE];
  const sources: Download[] = [];
  for (const file of files) {
    const source = await find(file);
    if (source) sources.push(source);
    else if (isSharded) throw brokenShardsError(name, describeMissing([file]));
    else
      throw lacking(
        file,
        'Anneal reads no pickles. Load the model in transformers, and save it with save_pretrained.',
      );
  }
  requireRoom(sources.map(({ bytes }) => bytes ?? 0));
  for (const [index, file] of files.entries())
    await save(file, sources[index], isSharded ? `shard ${index + 1} of ${files.length}` : file);
  openCheckpoint(folder);
}

async function fetchTokenizerFiles({ folder, saveIfThere }: Fetch): Promise<void> {
  // The model's configuration may be the only file that names the end-of-text token.
  for (const file of [...TOKENIZER_FILES, CONFIG_FILE]) await saveIfThere(file);
  readTokenizer(folder);
}

/** What is in one of `parents` already is not fetched again. Anything else goes into the last of them. */
async function fetchOnce(
  given: string,
  parents: string[],
  fetchFiles: (fetch: Fetch) => Promise<void>,
  tell: ReportProgress,
  signal: AbortSignal,
): Promise<FetchedModel> {
  const parsed = parseHubName(given);
  const name = hubNameText(parsed);
  if (parsed.isDataset)
    throw refusal(
      'not-a-checkpoint',
      `${name} is a data set, not a model.`,
      'Give the name of a transformers model.',
    );
  const places = parents.map((parent) => path.join(parent, folderNameOf(name)));
  const present = places.find((place) => fs.existsSync(place));
  if (present) return { name, folder: present };
  const folder = places[places.length - 1];
  await withStaging(name, folder, tell, signal, async (staging) => {
    if (fs.existsSync(folder)) return;
    const { find } = openRepository(parsed, { signal, onWait: (text) => tell(text, null) });
    async function saveIfThere(file: string): Promise<boolean> {
      const source = await find(file);
      if (source) await staging.save(file, source);
      else remove(path.join(staging.folder, file));
      return source !== null;
    }
    tell(`Looking for ${name}`, null);
    await fetchFiles({ ...staging, name, find, saveIfThere });
    for (const file of listFolder(staging.folder))
      if (file.startsWith('.')) remove(path.join(staging.folder, file));
    rename(staging.folder, folder);
  });
  return { name, folder };
}

export const fetchModel = (given: string, tell: ReportProgress, signal: AbortSignal): Promise<FetchedModel> =>
  fetchOnce(given, [modelsFolder()], fetchModelFiles, tell, signal);

/** The model may be of any architecture. If all of it has been fetched, that folder is the answer. */
export const fetchTokenizer = (
  given: string,
  tell: ReportProgress,
  signal: AbortSignal,
): Promise<FetchedModel> =>
  fetchOnce(given, [modelsFolder(), workspacePath('tokenizers')], fetchTokenizerFiles, tell, signal);
