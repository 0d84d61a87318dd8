/** Stores the user's preferences, which belong to a workspace. */
import fs from 'node:fs';
import { z } from 'zod';
import { readRecord, writeRecord, type RecordFormat } from '../formats/json-file.ts';
import { AnnealError } from '../system/errors.ts';
import { workspacePath } from '../system/paths.ts';

export const COMPUTE = ['auto', 'cpu', 'portable'] as const;
export const MAX_IDLE_MINUTES = 1440;

export const preferencesSchema = z.object({
  /** What a job on this machine gets if it leaves its engine and device at `auto`. */
  compute: z.enum(COMPUTE),
  notify: z.boolean(),
  keepAwake: z.boolean(),
  /** How long a job's GPU may be idle before the job gets an alert. With 0 it gets none. */
  idleMinutes: z.number().min(0).max(MAX_IDLE_MINUTES),
});
export type Preferences = z.infer<typeof preferencesSchema>;

const DEFAULTS: Preferences = { compute: 'auto', notify: true, keepAwake: true, idleMinutes: 10 };
const FORMAT: RecordFormat<Partial<Preferences>> = { version: 1, schema: preferencesSchema.partial() };
const file = () => workspacePath('preferences.json');

/** A damaged file keeps nothing from working: it counts as the defaults, and the next change replaces it. */
export function readPreferences(): Preferences {
  try {
    return { ...DEFAULTS, ...readRecord(file(), FORMAT) };
  } catch (error) {
    if (error instanceof AnnealError) return DEFAULTS;
    throw error;
  }
}

export function changePreferences(changes: Partial<Preferences>): void {
  const given = Object.entries(changes).filter(([, value]) => value !== undefined);
  if (given.length === 0) return;
  fs.mkdirSync(workspacePath(), { recursive: true });
  writeRecord(file(), FORMAT, { ...readPreferences(), ...Object.fromEntries(given) });
}
