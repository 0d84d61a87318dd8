/** Tells what kind of input was dropped on the window. It opens files, so it runs in a sidecar. */
import path from 'node:path';
import { holdsResults } from '../../benchmarks/collect/detect.ts';
import { otherFormatOf } from '../../formats/tensors/any-format.ts';
import { isOtherWeightFile } from '../../formats/tensors/other-files.ts';
import { isTaskFile } from '../../infer/tasks/read.ts';
import { hasJob } from '../../jobs/store/folder.ts';
import { detectLogs, type DroppedLogs } from '../../metrics/import/detect.ts';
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
  /** Likewise, the files of multiple-choice questions. */
  taskFiles?: string[];
  /** Other tools' logs, whatever else it is. */
  logs?: DroppedLogs;
}

/** A folder with more than these holds records, and is not read through for a sweep file. */
const MAX_JSON_FILES = 100;

/** Files that go with a model. Beside any other, a file of weights does not make a folder a model. */
const BESIDE_WEIGHTS = /^\.|^(readme|license|merges|vocab)|\.(json|ya?ml|model|jinja|log)$/i;

function isModel(target: string): boolean {
  const isWeights = (name: string) =>
    /\.safetensors(\.index\.json)?$|^pytorch_model.*\.bin(\.index\.json)?$/i.test(path.basename(name));
  const isOther = (file: string) => isOtherWeightFile(file) || otherFormatOf(file) !== undefined;
  return (
    isWeights(target) ||
    isOther(target) ||
    isPack(target) ||
    hasJob(target) ||
    listFolder(target).some(isWeights)
  );
}

/** Such as the `out` folder of nanoGPT. */
function holdsOnlyWeights(folder: string): boolean {
  const names = listFolder(folder).filter((name) => !BESIDE_WEIGHTS.test(name));
  return names.length > 0 && names.every((name) => isOtherWeightFile(path.join(folder, name)));
}

export function detectDropKind(paths: string[]): DropKind {
  // A browser delivers a folder as the files in it, and a sweep's has models among them.
  const sweep = [
    ...paths,
    ...paths.map((each) => (each.endsWith('anneal-sweep.json') ? path.dirname(each) : each)),
  ].find(hasSweep);
  if (sweep) return { kind: 'sweep', path: sweep };
  const model = paths.find(isModel) ?? paths.find((each) => holdsOnlyWeights(each) && !holdsResults([each]));
  const logs = detectLogs(paths);
  if (model) return { kind: 'model', path: model, ...(logs && { logs }) };
  const [first] = paths;
  if (paths.length === 1 && isSweepFile(first)) return { kind: 'sweep-file', path: first };
  const isTable = paths.length === 1 && /\.(csv|tsv|jsonl?|ndjson)$/i.test(first) && isScalingTable(first);
  const kind = isTable ? 'scaling-table' : holdsResults(paths) ? 'benchmarks' : 'text';
  const files = paths.flatMap((each) => [each, ...listFolder(each).map((name) => path.join(each, name))]);
  const taskFiles = files.slice(0, MAX_JSON_FILES).filter(isTaskFile);
  const sweepFiles = files
    .filter((file) => /\.jsonc?$/i.test(file))
    .slice(0, MAX_JSON_FILES)
    .filter(isSweepFile);
  return {
    kind,
    path: first,
    ...(sweepFiles.length > 0 && { sweepFiles }),
    ...(taskFiles.length > 0 && { taskFiles }),
    ...(logs && { logs }),
  };
}
