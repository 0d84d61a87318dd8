/** Tells what kind of input was dropped on the window. It opens files, so it runs in a sidecar. */
import path from 'node:path';
import { holdsResults } from '../../benchmarks/collect/detect.ts';
import { hasJob } from '../../jobs/store/folder.ts';
import { isScalingTable } from '../../scaling/points.ts';
import { isSweepFile } from '../../sweep/design/sweep-file.ts';
import { hasSweep } from '../../sweep/record.ts';
import { listFolder } from '../../system/files.ts';
import { isPack } from '../../weights/pack/read.ts';

export interface DropKind {
  kind: 'model' | 'sweep' | 'sweep-file' | 'scaling-table' | 'benchmarks' | 'text';
  /** The one of the paths that is of that kind. */
  path: string;
  /** The sweep files that were dropped among other things, or that lie directly in a dropped folder. */
  sweepFiles?: string[];
}

/** A folder with more than these holds records, and is not read through for a sweep file. */
const MAX_JSON_FILES = 100;

function isModel(target: string): boolean {
  const isWeights = (name: string) =>
    /\.safetensors(\.index\.json)?$|^pytorch_model.*\.bin$/i.test(path.basename(name));
  // Pickles and the like are opened too, to be named for what they are.
  const isLookalike = /\.(pt|pth|ckpt|gguf)$/i.test(target);
  return (
    isWeights(target) || isLookalike || isPack(target) || hasJob(target) || listFolder(target).some(isWeights)
  );
}

export function detectDropKind(paths: string[]): DropKind {
  // A browser delivers a folder as the files in it, and a sweep's has models among them.
  const sweep = [
    ...paths,
    ...paths.map((each) => (each.endsWith('anneal-sweep.json') ? path.dirname(each) : each)),
  ].find(hasSweep);
  if (sweep) return { kind: 'sweep', path: sweep };
  const model = paths.find(isModel);
  if (model) return { kind: 'model', path: model };
  const [first] = paths;
  if (paths.length === 1 && isSweepFile(first)) return { kind: 'sweep-file', path: first };
  const isTable = paths.length === 1 && /\.(csv|tsv|jsonl?|ndjson)$/i.test(first) && isScalingTable(first);
  const kind = isTable ? 'scaling-table' : holdsResults(paths) ? 'benchmarks' : 'text';
  const sweepFiles = paths
    .flatMap((each) => [each, ...listFolder(each).map((name) => path.join(each, name))])
    .filter((file) => /\.jsonc?$/i.test(file))
    .slice(0, MAX_JSON_FILES)
    .filter(isSweepFile);
  return { kind, path: first, ...(sweepFiles.length > 0 && { sweepFiles }) };
}
