/** Reads a finished decay's loss, parameters and tokens from its log or its CSV files, and keeps them. */
import path from 'node:path';
import { z } from 'zod';
import { decodeFile } from '../../formats/encoding.ts';
import { readRecord, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { parseLocalAmount } from '../../formats/numbers.ts';
import { readAmounts } from '../../formats/tables/number-columns.ts';
import { findColumn, matchesColumnName, readTable } from '../../formats/tables/table.ts';
import { attemptFiles, attemptsOf } from '../../jobs/store/folder.ts';
import { refusal, toProblem } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import { isMetricSource } from './check.ts';
import { findFiles } from './find-files.ts';
import { parseCommandTask, resolveTask, RESULT_FILE, type ResolvedTask } from './task.ts';
import { fillTemplate } from './template.ts';
import type { CommandTrainer, MetricSource } from './trainer.ts';

/** The log opens with the command, in which a pattern such as `loss (\S+)` may well match. */
export const COMMAND_PROMPT = '$ ';

const measured = z.number().nullable();
const resultSchema = z.object({
  loss: measured,
  params: measured,
  tokens: measured,
  checkpoint: z.string().nullable(),
  /** Why a value is missing. */
  notes: z.array(z.string()),
  /** How the values were read, so that they are read again when that changes. */
  method: z.string(),
});
export type CommandResult = z.infer<typeof resultSchema>;
const RESULT_FORMAT: RecordFormat<CommandResult> = { version: 1, schema: resultSchema };

const unreadable = (message: string) => refusal('no-result', message, '');

function* logLines(folder: string): Generator<string> {
  for (const attempt of attemptsOf(folder)) {
    const { log } = attemptFiles(folder, attempt);
    let pending = '';
    for (const piece of statIfPresent(log) ? decodeFile(log, 'utf-8') : []) {
      const lines = (pending + piece).split('\n');
      pending = lines.pop() as string;
      yield* lines.filter((line) => !line.startsWith(COMMAND_PROMPT));
    }
  }
}

function lastInLog(folder: string, pattern: string): number {
  const expression = new RegExp(pattern, 'g');
  let last: string | undefined;
  for (const line of logLines(folder))
    for (const match of line.matchAll(expression)) last = match.slice(1).find(Boolean) ?? last;
  if (last === undefined) throw unreadable(`nothing in the log matches ${pattern}`);
  // `\S+` also takes the comma or the bracket that follows a number in a progress bar.
  const value = parseLocalAmount(last.replace(/[,.;)\]}]+$/, ''), '.');
  if (value === null) throw unreadable(`the log's last match is "${last}", which is not a number`);
  return value;
}

/** The last value of a column. `isCount` lets its name scale it, as "params_M" does. */
export function lastInTable(file: string, column: string, isCount: boolean): number {
  const table = readTable(file, {
    isWanted: (name) => matchesColumnName(name, column),
    keepsOnlyWanted: true,
  });
  const at = findColumn(table.fields, column);
  if (at < 0) throw unreadable(`${file} has no column "${column}", only ${formatList(table.fields)}`);
  // Loggers leave a column blank in the rows that are about other metrics. The rows before the last tell its decimal mark.
  const rows = table.rows.filter(({ cells }) => cells[at]).slice(-100);
  if (rows.length === 0) throw unreadable(`the column "${column}" of ${file} is empty`);
  const value = readAmounts({ ...table, rows }, [{ at, isCount }]).at(-1)?.[0] ?? NaN;
  if (!Number.isNaN(value)) return value;
  throw unreadable(`the last "${column}" in ${file} is "${rows.at(-1)?.cells[at]}", which is not a number`);
}

function findTable(pattern: string, { values, cwd }: ResolvedTask): string {
  const file = findFiles(pattern, values, cwd).at(-1)?.path;
  if (!file) throw unreadable(`there is no file ${fillTemplate(pattern, values)} in ${cwd}`);
  return file;
}

const methodOf = ({ loss, params, tokens, finalCheckpoint }: CommandTrainer) =>
  JSON.stringify({ loss, params, tokens, finalCheckpoint });

export function readResult(folder: string): CommandResult | null {
  return readRecord(path.join(folder, RESULT_FILE), RESULT_FORMAT);
}

/** A value that cannot be read fails no job: the way to read it can be corrected, and nothing need be trained again. */
export function collectResult(folder: string, trainer: CommandTrainer): CommandResult {
  const task = parseCommandTask(folder);
  const resolved = resolveTask(folder, { ...task, values: { ...trainer.variables, ...task.values } });
  const { setting, budget, unit } = task.values as { setting: string; budget: number; unit: string };
  const notes: string[] = [];
  const read = (what: string, reading: MetricSource) => {
    try {
      return 'pattern' in reading
        ? lastInLog(folder, reading.pattern)
        : lastInTable(findTable(reading.csv, resolved), reading.column, reading !== trainer.loss);
    } catch (error) {
      const { message } = toProblem(error);
      notes.push(`The ${what} could not be read: ${message.replace(/\.$/, '')}.`);
      return null;
    }
  };
  const { loss, params, tokens = unit === 'tokens' ? { perUnit: 1 } : undefined, finalCheckpoint } = trainer;
  const stated = typeof params === 'object' && 'bySetting' in params ? params.bySetting[setting] : params;
  const checkpoint =
    finalCheckpoint && findFiles(finalCheckpoint, resolved.values, resolved.cwd).at(-1)?.path;
  if (finalCheckpoint && !checkpoint)
    notes.push(`The command left no ${fillTemplate(finalCheckpoint, resolved.values)}.`);
  const result = {
    loss: loss ? read('loss', loss) : null,
    params: isMetricSource(stated) ? read('parameters', stated) : (stated ?? null),
    tokens: isMetricSource(tokens) ? read('tokens', tokens) : tokens ? tokens.perUnit * budget : null,
    checkpoint: checkpoint ?? null,
    notes,
    method: methodOf(trainer),
  };
  writeRecord(path.join(folder, RESULT_FILE), RESULT_FORMAT, result);
  return result;
}

/** Reads a finished decay's values again if some were missing, or if the way to read them has changed. */
export function refreshResult(folder: string, trainer: CommandTrainer): void {
  const result = readResult(folder);
  if (result?.method !== methodOf(trainer) || result.notes.length > 0) collectResult(folder, trainer);
}
