/** Fetches a GPT-2 model into the workspace by its name. Its folder appears only once it is whole and opens. */
import fs from 'node:fs';
import { sum } from 'd3-array';
import path from 'node:path';
import { TOKENIZER_FILES } from '../data/tokenizers/tokenizer-file.ts';
import {
  brokenShardsError,
  describeMissing,
  INDEX_FILE,
  shardNames,
  WEIGHTS_FILE,
} from '../formats/tensors/shards.ts';
import { openCheckpoint } from '../models/checkpoint.ts';
import { CONFIG_FILE, readConfig } from '../models/config-file.ts';
import { download, type Download } from '../system/download.ts';
import { AnnealError, refusal } from '../system/errors.ts';
import { listFolder, readTextIfPresent, remove, replaceFile, statIfPresent } from '../system/files.ts';
import { acquireLock } from '../system/lock.ts';
import { workspacePath } from '../system/paths.ts';
import type { ReportProgress } from '../system/progress.ts';
import { formatBytes } from '../system/units.ts';
import { hubNameText, parseHubName, type HubName } from './names.ts';
import { hubFileFinder } from './repository.ts';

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

async function fetchFiles(model: HubName, folder: string, tell: ReportProgress, signal: AbortSignal) {
  const onWait = (text: string) => tell(text, null);
  const [name, find] = [hubNameText(model), hubFileFinder(model, { signal, onWait })];
  async function save(file: string, source: Download, label = file): Promise<void> {
    const target = path.join(folder, file);
    // Says which content an earlier try has left here.
    const versionFile = path.join(folder, `.got-${file}`);
    if (fs.existsSync(target) && readTextIfPresent(versionFile) === source.version) return;
    const text = `Fetching ${label}${source.bytes ? ` (${formatBytes(source.bytes)})` : ''}`;
    await download(
      source,
      target,
      (received, total) => tell(text, total && received / total),
      signal,
      onWait,
    );
    replaceFile(versionFile, source.version ?? '');
  }
  async function saveIfThere(file: string): Promise<boolean> {
    const source = await find(file);
    if (source) await save(file, source);
    else remove(path.join(folder, file));
    return source !== null;
  }
  const lacking = (what: string, hint: string) =>
    refusal('not-a-checkpoint', `${name} has no ${what}.`, hint);

  tell(`Looking for ${name}`, null);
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
  const fetched = sum(listFolder(folder), (file) => statIfPresent(path.join(folder, file))?.size);
  const needed = sum(sources, ({ bytes }) => bytes) - fetched;
  const { bavail, bsize } = fs.statfsSync(folder);
  if (needed > bavail * bsize) {
    const message = `${name} needs ${formatBytes(needed)} more, and the workspace's disk has ${formatBytes(bavail * bsize)} free.`;
    throw refusal('disk-full', message, 'Free some space, and fetch it again.');
  }
  for (const [index, file] of files.entries())
    await save(file, sources[index], isSharded ? `shard ${index + 1} of ${files.length}` : file);
  openCheckpoint(folder);
}

/** A model that is here already is not fetched again. */
export async function fetchModel(
  given: string,
  tell: ReportProgress,
  signal: AbortSignal,
): Promise<FetchedModel> {
  const parsed = parseHubName(given);
  const name = hubNameText(parsed);
  const entry = name.replaceAll('/', '--');
  const [folder, partial] = [path.join(modelsFolder(), entry), path.join(modelsFolder(), '.partial', entry)];
  if (fs.existsSync(folder)) return { name, folder };
  fs.mkdirSync(partial, { recursive: true });
  const release = await acquireLock(`${partial}.fetching`, 2000);
  if (!release) throw refusal('fetch-active', `${name} is being fetched already.`, 'Wait for that to end.');
  try {
    if (fs.existsSync(folder)) return { name, folder };
    await fetchFiles(parsed, partial, tell, signal);
    for (const file of listFolder(partial)) if (file.startsWith('.')) remove(path.join(partial, file));
    fs.renameSync(partial, folder);
    return { name, folder };
  } catch (error) {
    if (!(error instanceof AnnealError)) throw error;
    if (error.refused && error.code !== 'disk-full') remove(partial);
    throw new AnnealError({ ...error, message: error.message.replaceAll(partial, name) });
  } finally {
    release();
  }
}
