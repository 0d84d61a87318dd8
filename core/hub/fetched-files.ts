/** Tells what a fetch wrote under `models/` from what the user has put there. */
import path from 'node:path';
import { INDEX_FILE, shardNames, WEIGHTS_FILE } from '../formats/tensors/shards.ts';
import { DESCRIPTION_FILES } from '../models/checkpoint.ts';
import type { OwnFiles } from '../system/own-files.ts';

/** `owner--model`, or one of the few GPT-2 models that are older than owners. */
const FETCHED_FOLDER = /--|^(distil)?gpt2(-medium|-large|-xl)?(@|$)/;

/** None for a folder that no fetch would have named so. */
export function fetchedFiles(folder: string): OwnFiles {
  if (!FETCHED_FOLDER.test(path.basename(folder))) return [];
  const names = [...DESCRIPTION_FILES, WEIGHTS_FILE];
  try {
    return [...names, INDEX_FILE, ...shardNames(path.join(folder, INDEX_FILE))];
  } catch {
    // It has no index, or one that no longer tells which shards were fetched.
    return names;
  }
}
