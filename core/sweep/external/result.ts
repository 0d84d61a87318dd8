/**
 * Keeps a finished decay's loss, parameters, tokens and checkpoint. The files that they were read from may be gone or
 * written over, so after an edit of the trainer only the edited key is read again, and no failed read costs a value.
 */
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { readIfIntact, readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { errorCode, toProblem } from '../../system/errors.ts';
import { isMetricSource } from './check.ts';
import { readValue, RESULT_KEYS, type FinishedDecay, type ResultKey } from './read-value.ts';
import { parseCommandTask, REREAD_FILE, RESULT_FILE, type CommandTask } from './task.ts';
import type { CommandTrainer } from './trainer.ts';

const measured = z.number().nullable();
const named = z.record(z.string(), z.number()).nullable().default(null);
const resultSchema = z.object({
  loss: measured,
  params: measured,
  tokens: measured,
  checkpoint: z.string().nullable(),
  valBySource: named,
  scores: named,
  /** Whether the trainer has reported a loss that is NaN or infinite. */
  diverged: z.boolean().default(false),
  /** Why a value could not be read. */
  notes: z.array(z.string()),
  /** The trainer's result keys when the values were last read, as JSON. */
  method: z.string(),
  /** Likewise, the keys that gave these values. They differ from `method` where a read has failed. */
  readBy: z.string().optional(),
});
export type CommandResult = z.infer<typeof resultSchema>;
const RESULT_FORMAT: RecordFormat<CommandResult> = { version: 1, schema: resultSchema };

const NOTHING: CommandResult = {
  loss: null,
  params: null,
  tokens: null,
  checkpoint: null,
  valBySource: null,
  scores: null,
  diverged: false,
  notes: [],
  method: '{}',
};
const LABELS = {
  loss: 'loss',
  params: 'parameters',
  tokens: 'tokens',
  finalCheckpoint: 'final checkpoint',
  valBySource: 'losses by source',
  scores: 'scores',
};

type Method = Partial<Record<ResultKey, unknown>>;

/** How each value is read. Where a series is looked for is part of that, so another `logs` reads it again. */
function methodOf(trainer: CommandTrainer): string {
  const withLogs = (_: string, value: unknown) =>
    isMetricSource(value) && 'series' in value && typeof value.series === 'string'
      ? { ...value, logs: trainer.logs }
      : value;
  return JSON.stringify(Object.fromEntries(RESULT_KEYS.map((key) => [key, trainer[key]])), withLogs);
}
const sourcesOf = ({ method, readBy = method }: CommandResult) => JSON.parse(readBy) as Method;

/** `stored` holds the results that the decay has, newest first. */
function updated(stored: CommandResult[], decay: FinishedDecay, trainer: CommandTrainer): CommandResult {
  const result = { ...(stored.at(0) ?? NOTHING), notes: [] as string[], method: methodOf(trainer) };
  const [sources, wanted] = [sourcesOf(stored.at(0) ?? NOTHING), JSON.parse(result.method) as Method];
  for (const key of RESULT_KEYS) {
    const field = key === 'finalCheckpoint' ? 'checkpoint' : key;
    const known = stored.find(
      (each) => each[field] !== null && isDeepStrictEqual(sourcesOf(each)[key], wanted[key]),
    );
    const wasStated = (key === 'params' || key === 'tokens') && !isMetricSource(sources[key]);
    try {
      const value = known ? known[field] : readValue(key, decay, trainer);
      // A key that is taken out takes a stated number with it, but not one that was measured.
      if (value === null && !wasStated) continue;
      Object.assign(result, { [field]: value }, key === 'loss' && { diverged: false });
      sources[key] = wanted[key];
    } catch (error) {
      if (key === 'loss' && result.loss === null) result.diverged = errorCode(error) === 'diverged';
      if (result.diverged && errorCode(error) === 'diverged') continue;
      const cause = toProblem(error).message.replace(/\.$/, '');
      const kept = result[field] === null ? '' : ' The earlier value is kept.';
      result.notes.push(`The ${LABELS[key]} could not be read: ${cause}.${kept}`);
    }
  }
  return { ...result, readBy: JSON.stringify(sources) };
}

/** Newest first. What the job itself read is never written over. If that is damaged and no other is left, it throws. */
export function storedResults(folder: string): CommandResult[] {
  const [reread, own] = [REREAD_FILE, RESULT_FILE].map((name) => path.join(folder, name));
  const newer = readIfIntact(reread, RESULT_FORMAT);
  return [newer, (newer ? readIfIntact : readRecord)(own, RESULT_FORMAT)].filter((each) => each !== null);
}

export function storeReread(folder: string, result: CommandResult): CommandResult {
  writeRecord(path.join(folder, REREAD_FILE), RESULT_FORMAT, result);
  return result;
}

/** A value that cannot be read fails no job: the way to read it can be corrected, and nothing need be trained again. */
export function collectResult(folder: string, task: CommandTask): void {
  const result = updated([], { folder, task, from: '.' }, task.trainer);
  writeRecord(path.join(folder, RESULT_FILE), RESULT_FORMAT, result);
}

function reread(folder: string, stored: CommandResult[], trainer: CommandTrainer, isHere: boolean) {
  const decay = { folder, task: parseCommandTask(folder), from: isHere ? '.' : null };
  return storeReread(folder, updated(stored, decay, trainer));
}

/**
 * The result by the trainer's present keys. A job that was under way when they were edited has read its values by the
 * old ones, so the first look at its result reads again.
 */
export function currentResult(
  folder: string,
  trainer: CommandTrainer,
  isHere: boolean,
): CommandResult | null {
  const stored = storedResults(folder);
  if (stored.length === 0) return null;
  return stored[0].method === methodOf(trainer) ? stored[0] : reread(folder, stored, trainer, isHere);
}

/** Tries again what could not be read, or was not. */
export function refreshResult(folder: string, trainer: CommandTrainer): void {
  try {
    const stored = storedResults(folder);
    if (stored.length === 0 || stored[0].notes.length > 0) reread(folder, stored, trainer, true);
  } catch (error) {
    // The report names it beside its branch, and the others go on.
    if (errorCode(error) !== 'damaged-file') throw error;
  }
}

export interface RereadQuery {
  /** Where relative paths start. */
  cwd: string;
  decays: { folder: string; task: CommandTask; trainer: CommandTrainer; stored: CommandResult[] }[];
}

/** It writes nothing: the machine that asks keeps the answer. */
export function rereadOnServer({ cwd, decays }: RereadQuery): CommandResult[] {
  return decays.map(({ folder, task, trainer, stored }) =>
    updated(stored, { folder, task, from: cwd }, trainer),
  );
}
