/** Texts to try Anneal on, saved into the workspace. */
import fs from 'node:fs';
import path from 'node:path';
import { download } from '../system/download.ts';
import { readChunks, replaceFile, sha256 } from '../system/files.ts';
import { workspacePath } from '../system/paths.ts';
import { exampleSums, exampleSumsTask } from './example-sums.ts';
import { exampleText } from './example-text.ts';

export interface Dataset {
  name: string;
  url: string;
  sha256: string;
}

/** Andrej Karpathy's selection from Shakespeare's plays (char-rnn, MIT licence). */
export function tinyShakespeare(): Dataset {
  return {
    name: 'tinyshakespeare.txt',
    url:
      process.env.ANNEAL_SHAKESPEARE_URL ??
      'https://raw.githubusercontent.com/karpathy/char-rnn/master/data/tinyshakespeare/input.txt',
    sha256: '86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed',
  };
}

function examplePath(name: string): string {
  const file = workspacePath('examples', name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  return file;
}

export const GENERATED = {
  'fables.txt': exampleText,
  'sums.txt': exampleSums,
  'addition.jsonl': exampleSumsTask,
};
export type GeneratedFile = keyof typeof GENERATED;

export function saveGenerated(name: GeneratedFile): string {
  const file = examplePath(name);
  if (!fs.existsSync(file)) replaceFile(file, GENERATED[name]());
  return file;
}

export async function saveDataset(
  dataset: Dataset,
  onProgress: (fraction: number | null) => void,
  signal?: AbortSignal,
): Promise<string> {
  const file = examplePath(dataset.name);
  if (!fs.existsSync(file) || sha256(readChunks(file)) !== dataset.sha256) {
    await download(dataset, file, (received, total) => onProgress(total && received / total), signal);
  }
  return file;
}
