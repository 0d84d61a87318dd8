/** Writes a model as GGUF under the name that the user gave. */
import path from 'node:path';
import { otherFormatOf } from '../formats/tensors/any-format.ts';
import { modelFiles, openCheckpoint } from '../models/checkpoint.ts';
import { requireUnchanged } from '../models/checksums.ts';
import { rename } from '../system/busy-files.ts';
import { statIfPresent, writeFlushed } from '../system/files.ts';
import { refusal } from '../system/errors.ts';
import { checkReplaceable, type ReplaceOptions } from '../system/output-rules.ts';
import { outputTaken, throughLink } from '../system/outputs.ts';
import type { ReportProgress } from '../system/progress.ts';
import { whileUnchanged } from '../weights/model/changes.ts';
import { unpackIfPack } from '../weights/pack/cache.ts';
import { convert, planGguf } from './convert.ts';
import { EXPORT_TYPES, type ExportType } from './types.ts';

export interface ExportRequest extends ReplaceOptions {
  checkpoint: string;
  /** What llama.cpp shows as the model's name. */
  name: string;
  type: ExportType;
  out: string;
}

export interface Exported {
  file: string;
  bytes: number;
  type: ExportType;
  notes: string[];
}

/** What each type would give. */
export type ExportPreview = Record<ExportType, Pick<Exported, 'bytes' | 'notes'>>;

export async function previewExport(given: string, name: string): Promise<ExportPreview> {
  const conversion = convert(openCheckpoint(await unpackIfPack(given)), name);
  const entries = EXPORT_TYPES.map((type) => {
    const { bytes, notes } = planGguf(conversion, type);
    return [type, { bytes, notes }];
  });
  return Object.fromEntries(entries) as ExportPreview;
}

/** An earlier export is replaced. Any other file may be the user's own work. */
function checkPlace({ out, ...options }: ExportRequest, inputs: string[]): void {
  const there = statIfPresent(out);
  if (there?.isDirectory()) throw outputTaken(out, 'is a folder');
  checkReplaceable(out, inputs, options);
  if (!there?.size || options.overwrite || otherFormatOf(out) === 'GGUF') return;
  const hint = 'Choose another {setting:out}{terminal:, or add {setting:overwrite} to replace it}.';
  throw refusal('out-taken', `${out} exists, and is not a GGUF file.`, hint);
}

/** `folder` is empty, and on the same disk as the output. */
export async function exportGguf(
  request: ExportRequest,
  folder: string,
  tell: ReportProgress,
): Promise<Exported> {
  const { out, type } = request;
  const checkpoint = openCheckpoint(await unpackIfPack(request.checkpoint));
  const { bytes, notes, content } = planGguf(convert(checkpoint, request.name), type);
  const files = modelFiles(checkpoint.folder).map((name) => path.join(checkpoint.folder, name));
  const check = () => checkPlace(request, [request.checkpoint, ...files]);
  check();
  const made = path.join(folder, 'model.gguf');
  await whileUnchanged(files, () => {
    requireUnchanged(
      checkpoint.folder,
      [...checkpoint.tensors.values()].map(({ file }) => path.basename(file)),
    );
    writeFlushed(
      made,
      content((fraction) => tell('Writing the GGUF file', fraction)),
    );
    return Promise.resolve();
  });
  check();
  rename(made, throughLink(out));
  return { file: out, bytes, type, notes };
}
