/** What a study was made from, and whether that has changed since. */
import fs from 'node:fs';
import path from 'node:path';
import type { TextOptions } from '../../data/source.ts';
import { collectSources } from '../../data/sources.ts';
import { AnnealError } from '../../system/errors.ts';
import { readChunks, sha256 } from '../../system/files.ts';
import { userPath } from '../../system/paths.ts';
import { descriptionPaths, lastWriteOf, stampOf } from '../model/changes.ts';
import type { EvaluationOptions } from '../model/evaluate.ts';
import type { WeightSource } from '../model/source.ts';

export interface StudiedModel {
  /** Of its safetensors files, one after another. */
  sha256: string;
  /** Of its configuration and tokenizer. This and `stamp` are absent from the reports of Anneal 0.1.0. */
  description_sha256?: string;
  /** While the files have this stamp, they need not be hashed again. */
  stamp?: string;
}

/** The text on which the losses were measured, with the settings that would measure them again. */
export interface StudiedText {
  data: string[];
  calibration_data: string[];
  field: string | null;
  encoding: string | null;
  max_tokens: number | null;
  /** Of its files' sizes and dates. */
  stamp: string;
}

function hashOf(files: string[]): string {
  function* content() {
    for (const file of files) yield* readChunks(file);
  }
  return sha256(content());
}

/** By stamp. */
const weightHashes = new Map<string, string>();
function weightsHash({ files }: WeightSource): string {
  const stamp = stampOf(files);
  if (!weightHashes.has(stamp)) weightHashes.set(stamp, hashOf(files));
  return weightHashes.get(stamp) as string;
}

const descriptionHash = ({ folder }: WeightSource) =>
  hashOf(descriptionPaths(folder).filter((file) => fs.existsSync(file)));

export const identifyModel = (source: WeightSource): StudiedModel => ({
  stamp: stampOf(source.files),
  sha256: weightsHash(source),
  description_sha256: descriptionHash(source),
});

export function isSameModel(source: WeightSource, studied: StudiedModel): boolean {
  if (studied.description_sha256 && studied.description_sha256 !== descriptionHash(source)) return false;
  return studied.stamp === stampOf(source.files) || studied.sha256 === weightsHash(source);
}

export const textFiles = (paths: string[], options: TextOptions): string[] =>
  paths.length > 0 ? collectSources(paths, options).sources.map((source) => source.path) : [];

const textStamp = (files: string[]) =>
  sha256(files.map((file) => `${path.basename(file)} ${lastWriteOf(file)};`)).slice(0, 32);

export function identifyText(options: EvaluationOptions & { calibrationData: string[] }): StudiedText | null {
  const { data, calibrationData, field = null, encoding = null, maxTokens = null } = options;
  if (data.length === 0) return null;
  return {
    data: data.map(userPath),
    calibration_data: calibrationData.map(userPath),
    field,
    encoding,
    max_tokens: maxTokens,
    stamp: textStamp(textFiles([...data, ...calibrationData], options)),
  };
}

/** A text that can no longer be read is not the same. */
export function isSameText({ data, calibration_data, field, encoding, stamp }: StudiedText): boolean {
  const options = { field: field ?? undefined, encoding: encoding ?? undefined };
  try {
    return stamp === textStamp(textFiles([...data, ...calibration_data], options));
  } catch (error) {
    if (error instanceof AnnealError) return false;
    throw error;
  }
}
