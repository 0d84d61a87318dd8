/** Keeps each prediction of a proposed run as a file of its own in the sweep's folder, so that a damaged one costs no other. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { toProblem } from '../system/errors.ts';
import { listFolder } from '../system/files.ts';
import { fingerprint } from './design/changes.ts';
import { branchSchema } from './design/schema.ts';
import { sweepFiles } from './record.ts';

const positive = z.number().positive();
const interval = z.tuple([z.number(), z.number()]);

/** What tells a branch from the others, before it has a name. */
const runSchema = z.object({
  setting: z.string(),
  lr: z.number(),
  seed: z.int(),
  ...branchSchema.pick({ budget: true, decay: true, decayType: true, variant: true }).shape,
  values: branchSchema.shape.values.unwrap(),
});
export type ProposedRun = z.infer<typeof runSchema>;

const predictionSchema = z.object({
  madeAt: z.iso.datetime(),
  run: runSchema,
  /** The FLOPs that were asked for. */
  compute: positive,
  params: positive,
  tokens: positive,
  loss: positive,
  /** For the loss of this one run. */
  interval,
  /** For the law's value, without the run's own noise. */
  lawInterval: interval,
  /** How many points the law was fitted to. */
  points: z.int(),
});
export type RunPrediction = z.infer<typeof predictionSchema>;

const FORMAT: RecordFormat<RunPrediction> = { version: 1, schema: predictionSchema };
export const PREDICTION_FILE = /^\d+-\d+-\d+_\d+_[\da-f]{12}\.json$/;

export interface StoredPredictions {
  /** Oldest first. */
  made: RunPrediction[];
  /** Which could not be read. */
  notes: string[];
}

export function readPredictions(sweep: string): StoredPredictions {
  const folder = sweepFiles(sweep).predictions;
  const notes: string[] = [];
  function unlessUnreadable<T>(read: () => T[]): T[] {
    try {
      return read();
    } catch (error) {
      notes.push(`A stored prediction is left out. ${toProblem(error).message}`);
      return [];
    }
  }
  const made = unlessUnreadable(() => listFolder(folder))
    .filter((name) => PREDICTION_FILE.test(name))
    .flatMap((name) => unlessUnreadable(() => [readRecord(path.join(folder, name), FORMAT) ?? []].flat()));
  return { made: made.sort((a, b) => a.madeAt.localeCompare(b.madeAt)), notes };
}

/** It takes the place of an earlier prediction of the same run. */
export function writePrediction(sweep: string, prediction: RunPrediction): void {
  const { run } = prediction;
  const folder = sweepFiles(sweep).predictions;
  const digest = createHash('sha256').update(fingerprint(run)).digest('hex').slice(0, 12);
  fs.mkdirSync(folder, { recursive: true });
  writeRecord(path.join(folder, `${run.setting}_${run.budget}_${digest}.json`), FORMAT, prediction);
}
