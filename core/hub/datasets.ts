/** Fetches a data set, or its first files, into the workspace. A higher limit later adds files of the same commit. */
import fs from 'node:fs';
import path from 'node:path';
import { rollups, sum } from 'd3-array';
import { z } from 'zod';
import { readIfIntact, writeRecord } from '../formats/json-file.ts';
import { rename } from '../system/busy-files.ts';
import { errorCode, refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { workspacePath } from '../system/paths.ts';
import type { ReportProgress } from '../system/progress.ts';
import { downloadFailed } from '../system/retry.ts';
import { formatBytes, formatList, plural } from '../system/units.ts';
import { chooseSubset, shardsOf, withinLimit, type Shard } from './dataset-files.ts';
import { hubNameText, parseHubName } from './names.ts';
import { openRepository, type Repository } from './repository.ts';
import { DEFAULT_MAX_SIZE } from './size-limit.ts';
import { folderNameOf, withStaging } from './staging.ts';

export interface DatasetRequest {
  name: string;
  /** In bytes. */
  maxSize?: number;
  subset?: string;
}

export interface FetchedDataset {
  name: string;
  folder: string;
  bytes: number;
  splits: { name: string; files: number; total_files: number }[];
  notes: string[];
}

/** All the shards of the commit, fetched or not. */
const LISTING_FILE = '.fetched.json';
const shardSchema = z.object({ path: z.string(), size: z.number(), split: z.string(), file: z.string() });
const LISTING_FORMAT = { version: 1, schema: z.object({ commit: z.string(), shards: z.array(shardSchema) }) };

async function listShards(repository: Repository, name: string, wanted?: string) {
  const { commit, card } = await repository.describe();
  const subset = chooseSubset(name, card, wanted);
  const files = await repository.list(subset.folder).catch((error: unknown) => {
    // The data set is there, so it is the folder that is not.
    if (errorCode(error) === 'no-such-dataset') return [];
    throw error;
  });
  const shards = shardsOf(files, subset);
  if (shards.length > 0) return { commit, shards };
  if (wanted && files.length === 0)
    throw refusal(
      'choose-subset',
      `${name} has no subset or folder "${wanted}".`,
      subset.names.length > 0
        ? `Give {setting:subset} one of ${formatList(subset.names, 12)}.`
        : 'Check {setting:subset}, or leave it out.',
    );
  const endings = [...new Set(files.map((file) => path.extname(file.path)).filter(Boolean))];
  throw refusal(
    'no-text',
    `${name} has no file that Anneal can train on${endings.length > 0 ? `, only ${formatList(endings, 6)}` : ''}.`,
    'Anneal reads Parquet, JSON, CSV, plain text and token files, also as .gz or .zst. Hugging Face keeps a Parquet copy of many data sets, at NAME@refs/convert/parquet.',
  );
}

function describeFetched(
  name: string,
  folder: string,
  all: Shard[],
  here: Shard[],
  maxSize: number,
): FetchedDataset {
  const [bytes, total] = [here, all].map((shards) => sum(shards, ({ size }) => size));
  const splits = rollups(
    all,
    ({ length }) => length,
    ({ split }) => split,
  ).map(([split, total_files]) => ({
    name: split,
    files: here.filter((shard) => shard.split === split).length,
    total_files,
  }));
  const counts = splits.map(
    (split) => `${split.name} ${split.files} of ${plural(split.total_files, 'file')}`,
  );
  const notes = [];
  if (bytes < total)
    notes.push(
      `This is ${formatBytes(bytes)} of ${formatBytes(total)}: ${formatList(counts, 6)}. A higher {setting:maxSize} adds more.`,
    );
  if (bytes > maxSize) notes.push('An earlier fetch had a higher limit, and its files stay.');
  return { name, folder, bytes, splits, notes };
}

export async function fetchDataset(
  { name: given, maxSize = DEFAULT_MAX_SIZE, subset }: DatasetRequest,
  tell: ReportProgress,
  signal: AbortSignal,
): Promise<FetchedDataset> {
  const parsed = { ...parseHubName(given), isDataset: true };
  const name = hubNameText(parsed);
  if (subset && !/^\w[\w.=+, -]*(\/\w[\w.=+, -]*)*\/?$/.test(subset))
    throw refusal(
      'choose-subset',
      `"${subset}" is not the name of a subset or a folder.`,
      'Check {setting:subset}.',
    );
  const folder = workspacePath(
    'datasets',
    folderNameOf(subset ? `${name}+${subset.replace(/\/$/, '')}` : name),
  );
  const isHere = ({ file, size }: Shard) => statIfPresent(path.join(folder, file))?.size === size;

  return withStaging(name, folder, tell, signal, async (staging) => {
    const known = readIfIntact(path.join(folder, LISTING_FILE), LISTING_FORMAT);
    const repository = openRepository(
      { ...parsed, revision: known?.commit ?? parsed.revision },
      { signal, onWait: (text) => tell(text, null) },
    );
    if (!known) tell(`Looking for the data set ${name}`, null);
    const listing = known ?? (await listShards(repository, name, subset));
    // A file that the user has changed since is not replaced.
    const missing = withinLimit(name, listing.shards, maxSize).filter(
      ({ file }) => !fs.existsSync(path.join(folder, file)),
    );
    staging.requireRoom(missing.map(({ size }) => size));
    for (const [index, shard] of missing.entries()) {
      const source = await repository.find(shard.path);
      if (!source)
        throw downloadFailed(`${name}/${shard.path}`, 'it is listed, but the server does not have it');
      const label = `file ${index + 1} of ${missing.length}, ${path.basename(shard.path)}`;
      await staging.save(shard.file, { ...source, bytes: shard.size }, label);
    }
    // The files appear together, so that no run starts on a part that lacks a split.
    fs.mkdirSync(folder, { recursive: true });
    writeRecord(path.join(folder, LISTING_FILE), LISTING_FORMAT, listing);
    for (const { file } of missing) {
      fs.mkdirSync(path.dirname(path.join(folder, file)), { recursive: true });
      rename(path.join(staging.folder, file), path.join(folder, file));
    }
    return describeFetched(name, folder, listing.shards, listing.shards.filter(isHere), maxSize);
  });
}
