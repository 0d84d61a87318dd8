/**
 * Stores the environment of the shell that started a sweep. An external trainer needs its conda environment, its
 * choice of GPU and its keys, and the supervisor may have been started from another shell.
 */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';

/** Tells a worker where the stored environment is. */
export const ENVIRONMENT_VARIABLE = 'ANNEAL_ENVIRONMENT_FILE';

const FORMAT: RecordFormat<{ variables: Record<string, string | undefined> }> = {
  version: 1,
  schema: z.object({ variables: z.record(z.string(), z.string()) }),
};

export function saveEnvironment(file: string): void {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.chmodSync(path.dirname(file), 0o700);
  // A sweep may be started from within a job, and each of its own jobs has another file.
  writeRecord(file, FORMAT, { variables: { ...process.env, ANNEAL_METRICS: undefined } });
  fs.chmodSync(file, 0o600);
}

/** The worker's own where none is stored. */
export function storedEnvironment(): NodeJS.ProcessEnv {
  const file = process.env[ENVIRONMENT_VARIABLE];
  return (file ? readRecord(file, FORMAT)?.variables : undefined) ?? process.env;
}
