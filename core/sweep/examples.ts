/** Each question's design on generated text, which needs no network. */
import fs from 'node:fs';
import path from 'node:path';
import { GENERATED, saveGenerated, type GeneratedFile } from '../data/examples.ts';
import { refusal } from '../system/errors.ts';
import { replaceFile, statIfPresent } from '../system/files.ts';
import { candidateMixes, QUESTIONS, type QuestionId } from './design/questions.ts';
import type { SweepRequest } from './design/schema.ts';
import { sweepFileText } from './reproduce.ts';

const SWEEP_FILE = 'sweep.json';

function exampleRequest(id: QuestionId, pathOf: (file: GeneratedFile) => string): SweepRequest {
  const { name, design } = QUESTIONS[id];
  const request = { ...design, name, data: [pathOf('fables.txt')] };
  if (!design.decays) return request;
  const [control, candidate] = design.decays;
  const { trunk, decay } = candidateMixes([1, 1], 1);
  return {
    ...request,
    data: [...request.data, pathOf('sums.txt')],
    mix: trunk,
    decays: [control, { ...candidate, mix: decay }],
    tasks: [pathOf('addition.jsonl')],
  };
}

/** Its text goes into the workspace. */
export const saveExample = (id: QuestionId): SweepRequest => exampleRequest(id, saveGenerated);

/** Writes its text and a sweep file, and returns their paths, the sweep file's first. It replaces nothing. */
export function writeExample(id: QuestionId, folder: string): string[] {
  const texts = new Map<string, string>();
  const request = exampleRequest(id, (file) => (texts.set(file, GENERATED[file]()), file));
  const files = [[SWEEP_FILE, sweepFileText(request)], ...texts].map(([name, content]) => ({
    file: path.join(folder, name),
    content,
  }));
  const hint = 'Choose another {setting:out}.';
  if (statIfPresent(folder)?.isDirectory() === false)
    throw refusal('out-taken', `${folder} is a file.`, hint);
  const missing = files.filter(({ file, content }) => {
    const stats = statIfPresent(file);
    if (!stats) return true;
    const isSameSize = stats.isFile() && stats.size === Buffer.byteLength(content);
    if (isSameSize && fs.readFileSync(file, 'utf8') === content) return false;
    throw refusal('out-taken', `${file} exists, and is not the example's.`, hint);
  });
  fs.mkdirSync(folder, { recursive: true });
  for (const { file, content } of missing) replaceFile(file, content);
  return files.map(({ file }) => file);
}
