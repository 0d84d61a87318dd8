/** What a study or a pack keeps in its job's folder. Its output is never there, so it stays when the job is deleted. */
import path from 'node:path';
import { z } from 'zod';
import { engineChoiceSchema } from '../engines/interface/choice.ts';
import { readIfIntact, requireRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { jobFiles, readSpec } from '../jobs/store/folder.ts';
import { refusal } from '../system/errors.ts';
import { removeAbandonedStaging } from '../system/outputs.ts';
import type { OwnFiles } from '../system/own-files.ts';

const [RESULT_FILE, STAGING_FILE] = ['result.json', 'staging.json'];
export const WEIGHT_JOB_FILES: OwnFiles = [RESULT_FILE, STAGING_FILE];

const taskSchema = z.object({
  /** The input of the call that does the work, with absolute paths. */
  input: z.looseObject({
    path: z.string(),
    out: z.string(),
    data: z.array(z.string()),
    evalData: z.array(z.string()).optional(),
  }),
  choice: engineChoiceSchema,
  /** Of the model's files, when the job was made. */
  stamp: z.string(),
  /** The output gets the permissions that its user's umask gives, and not the supervisor's. */
  umask: z.int(),
});
export type WeightTask = z.infer<typeof taskSchema>;

const RESULT_FORMAT: RecordFormat<{ result: object }> = {
  version: 1,
  schema: z.object({ result: z.looseObject({}) }),
};
const STAGING_FORMAT: RecordFormat<{ staging: string }> = {
  version: 1,
  schema: z.object({ staging: z.string() }),
};

export function readWeightTask(folder: string): WeightTask {
  const task = taskSchema.safeParse(readSpec(folder).task).data;
  if (task) return task;
  const message = `${jobFiles(folder).spec} is damaged: it does not describe a study or a pack.`;
  throw refusal('damaged-file', message, 'Delete the job.');
}

export const readResult = (folder: string): object =>
  requireRecord(path.join(folder, RESULT_FILE), RESULT_FORMAT).result;

export const writeResult = (folder: string, result: object): void =>
  writeRecord(path.join(folder, RESULT_FILE), RESULT_FORMAT, { result });

export const recordStaging = (folder: string, staging: string): void =>
  writeRecord(path.join(folder, STAGING_FILE), STAGING_FORMAT, { staging });

/** A job that was killed leaves its unfinished files beside the output. */
export function removeUnfinished(folder: string): void {
  const record = readIfIntact(path.join(folder, STAGING_FILE), STAGING_FORMAT);
  if (record) removeAbandonedStaging(record.staging);
}
