/** What a study reports, and the files in its folder. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { readValues, type StoredTensor } from '../../formats/tensors/safetensors.ts';
import { replaceFile, statIfPresent } from '../../system/files.ts';
import { removeOwn, surveyOwn } from '../../system/own-files.ts';
import { flagOf, inTerminalWords } from '../../system/wording.ts';
import type { Diagnostics } from '../analysis/diagnostics.ts';
import { picturePng } from '../analysis/export.ts';
import { drawPicture, colourScale } from '../analysis/picture.ts';
import { pictureLayout } from '../analysis/picture-layout.ts';
import type { Score } from '../model/evaluate.ts';
import type { ValueReader } from '../model/source.ts';
import { nameCauses } from './cause.ts';
import { COMPARISON_IDS } from './comparisons.ts';
import type { ConditionValues } from './conditions.ts';
import type { StudiedModel, StudiedText } from './inputs.ts';
import { buildRegistry, type Condition } from './registry.ts';
import { conditionsCsv, layersCsv, studyRows } from './table.ts';

export const REPORT_FILE = 'report.json';
export const [PREVIEWS, ENCODED_IMAGES] = ['previews', 'payloads'];
export const STUDY_TABLES = [REPORT_FILE, 'conditions.csv', 'layers.csv'];
export const STUDY_FILES = [...STUDY_TABLES, PREVIEWS, ENCODED_IMAGES];

const PREVIEW_SIDE = 96;
const PREVIEW_VIEWS = ['values', 'difference'] as const;
const MAGNIFICATION = { values: 1, difference: 4 };
const previewFile = (folder: string, id: string, view: string) =>
  path.join(folder, PREVIEWS, `${id}-${view}.png`);

export interface StudyRow extends Omit<Score, 'yields_nan'> {
  condition_id: string;
  payload_bytes: number;
  bits_per_weight: number;
  /** The root mean square of the finite errors, over that of the weights. */
  relative_error: number | null;
  /** Null, like the rest of the score, without text. */
  yields_nan: boolean | null;
  /** What has ruined its loss. Null for a loss that is not ruined. */
  cause: string | null;
  /** A comparison has these, where a condition has its `diagnostics`. */
  nan_count?: number;
  inf_count?: number;
}

export type ConditionRow = StudyRow &
  NonNullable<ConditionValues['records']> & {
    values_sha256: string;
    payload_sha256: string;
    diagnostics: Diagnostics;
  };

export interface StudyReport {
  /** Of the registry with no JPEG as parent, so it is the same for every model. */
  semantic_hash: string;
  registry: Condition[];
  /** Of the registry with this model's JPEG as parent. */
  registry_hash: string;
  source: StudiedModel & {
    path: string;
    weights: number;
    layers: number;
    /** The image's height and width. */
    dimensions: number[];
    beyond_fp16_count: number;
    /** Tensors that are empty, or not floats. */
    left_out: string[];
  };
  /** Null without text, and in the reports of Anneal 0.1.0, which do not name it. */
  text: StudiedText | null;
  /** The model as it is stored, on the study's text. Null without any. */
  original: (Score & { tokens: number; kl_tokens: number; cause: string | null }) | null;
  packs_calibrated: boolean;
  preview_tensor: string;
  conditions: ConditionRow[];
  comparisons: StudyRow[];
  notes: string[];
}

const REPORT_FORMAT: RecordFormat<StudyReport> = {
  version: 1,
  schema: z.looseObject({
    semantic_hash: z.string(),
    source: z.looseObject({ path: z.string() }),
    text: z
      .looseObject({ data: z.array(z.string()) })
      .nullable()
      .default(null),
    conditions: z.array(z.looseObject({})).min(1),
  }) as unknown as z.ZodType<StudyReport>,
};

export function writeStudy(folder: string, report: StudyReport): void {
  replaceFile(path.join(folder, 'conditions.csv'), conditionsCsv(report));
  replaceFile(path.join(folder, 'layers.csv'), layersCsv(report));
  writeRecord(path.join(folder, REPORT_FILE), REPORT_FORMAT, {
    ...report,
    notes: report.notes.map(inTerminalWords),
  });
}

/** Null if the folder holds none. The stored notes name flags, which become settings again for the window. */
export function readReport(folder: string): StudyReport | null {
  const report = readRecord(path.join(folder, REPORT_FILE), REPORT_FORMAT);
  if (!report) return null;
  for (const key of ['maxTokens', 'encoding', 'field'])
    report.notes = report.notes.map((note) => note.replaceAll(flagOf(key), `{setting:${key}}`));
  // The reports of Anneal 0.1.0 have the counts, but not the causes.
  nameCauses(report);
  return report;
}

/** The PNGs of each row. */
export function readPreviews(folder: string, report: StudyReport): Record<string, Uint8Array[]> {
  const previews: Record<string, Uint8Array[]> = {};
  for (const { condition_id: id } of studyRows(report)) {
    const files = PREVIEW_VIEWS.map((view) => previewFile(folder, path.basename(id), view));
    previews[id] = files.filter(fs.existsSync).map((file) => new Uint8Array(fs.readFileSync(file)));
  }
  return previews;
}

export function holdsStudy(folder: string): boolean {
  const file = path.join(folder, REPORT_FILE);
  return statIfPresent(file)?.isFile() === true && fs.readFileSync(file, 'utf8').includes('"semantic_hash"');
}

/** Removes an earlier study's images, which the next may not all write again. Returns the user's own files in the folder. */
export function removeStudyImages(folder: string): string[] {
  const ids = [...buildRegistry().map(({ condition_id }) => condition_id), ...COMPARISON_IDS];
  const anyId = `(${ids.join('|').replaceAll('.', '\\.')})`;
  const images = [
    { folder: PREVIEWS, holds: [new RegExp(`^${anyId}-(${PREVIEW_VIEWS.join('|')})\\.png$`)] },
    { folder: ENCODED_IMAGES, holds: [new RegExp(`^${anyId}-\\d{3,}\\.(png|jpg|bin)$`)] },
  ];
  for (const { folder: name, holds } of images) removeOwn(path.join(folder, name), holds);
  return surveyOwn(folder, [...STUDY_TABLES, ...images]).others;
}

/** Draws what each condition does, always on the same corner of one tensor and on one colour scale. */
export function previewWriter(folder: string, tensor: StoredTensor) {
  const { columns, rows } = pictureLayout(tensor.shape, 'values');
  const region = { x: 0, y: 0, width: Math.min(PREVIEW_SIDE, columns), height: Math.min(PREVIEW_SIDE, rows) };
  const scale = colourScale({ tensor, view: 'values', read: readValues });
  fs.mkdirSync(path.join(folder, PREVIEWS));
  return async (id: string, read: ValueReader) => {
    for (const view of PREVIEW_VIEWS) {
      const picture = drawPicture({ tensor, view, read }, region, region, scale / MAGNIFICATION[view]);
      fs.writeFileSync(previewFile(folder, id, view), await picturePng(picture));
    }
  };
}
