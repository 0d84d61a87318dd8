/** What a study reports, and its folder. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, type RecordFormat } from '../../formats/json-file.ts';
import type { Diagnostics } from '../analysis/diagnostics.ts';
import type { Verdict } from '../model/evaluate.ts';
import type { Realised } from './conditions.ts';
import type { Condition } from './registry.ts';

export const REPORT_FILE = 'report.json';
export const STUDY_FILES = [REPORT_FILE, 'conditions.csv', 'layers.csv', 'previews', 'payloads'];

export interface Row extends Omit<Verdict, 'yields_nan'> {
  condition_id: string;
  payload_bytes: number;
  bits_per_weight: number;
  /** The root mean square of the finite errors, over that of the weights. */
  relative_error: number | null;
  /** Null, like the rest of the verdict, without text. */
  yields_nan: boolean | null;
}

export type ConditionRow = Row &
  Realised['records'] & { values_sha256: string; payload_sha256: string; diagnostics: Diagnostics };

export interface StudyReport {
  /** Of the registry with no JPEG as parent, so it is the same for every model. */
  semantic_hash: string;
  registry: Condition[];
  /** Of the registry with this model's JPEG as parent. */
  registry_hash: string;
  source: {
    path: string;
    /** Of its safetensors files, one after another. */
    sha256: string;
    weights: number;
    layers: number;
    /** The image's height and width. */
    dimensions: number[];
    beyond_fp16_count: number;
    /** Tensors that are empty, or not floats. */
    left_out: string[];
  };
  /** The model as it is stored, on the study's text. Null without any. */
  original: (Verdict & { tokens: number; kl_tokens: number }) | null;
  packs_calibrated: boolean;
  preview_tensor: string;
  conditions: ConditionRow[];
  comparisons: Row[];
  notes: string[];
}

export const REPORT_FORMAT: RecordFormat<StudyReport> = {
  version: 1,
  schema: z.looseObject({
    semantic_hash: z.string(),
    conditions: z.array(z.looseObject({})),
  }) as unknown as z.ZodType<StudyReport>,
};

export const readStudy = (folder: string): StudyReport | null =>
  readRecord(path.join(folder, REPORT_FILE), REPORT_FORMAT);

export function holdsStudy(folder: string): boolean {
  const file = path.join(folder, REPORT_FILE);
  return fs.existsSync(file) && fs.readFileSync(file, 'utf8').includes('"semantic_hash"');
}
