/** Reads one of a finished decay's values from its log, its series or its files. */
import { max, min } from 'd3-array';
import path from 'node:path';
import { decodeFile } from '../../formats/encoding.ts';
import { readAmounts } from '../../formats/tables/number-columns.ts';
import { findColumn, matchesColumnName, readTable } from '../../formats/tables/table.ts';
import { attemptFiles, attemptsOf } from '../../jobs/store/folder.ts';
import { refusal } from '../../system/errors.ts';
import { statIfPresent } from '../../system/files.ts';
import { formatList } from '../../system/units.ts';
import { isMetricSource } from './check.ts';
import { findFiles } from './find-files.ts';
import { lineMatcher, type LogMatch } from './log-pattern.ts';
import { loggedValues } from './read-series.ts';
import { resolveTask, RESULT_FILE, type CommandTask } from './task.ts';
import { fillTemplate, usesPlaceholder } from './template.ts';
import type { CommandTrainer, MetricSource, Take } from './trainer.ts';

/** The keys of a trainer that say where a value is. */
export const RESULT_KEYS = ['loss', 'params', 'tokens', 'finalCheckpoint', 'valBySource', 'scores'] as const;
export type ResultKey = (typeof RESULT_KEYS)[number];

export interface FinishedDecay {
  folder: string;
  task: CommandTask;
  /** Where relative paths start. Null if the trainer's files are on a server. */
  from: string | null;
}

const unreadable = (message: string) => refusal('no-result', message, '');

const notANumber = (what: string, text = '') =>
  refusal(
    /^[-+]?(nan|inf(inity)?)\b/i.test(text.trim()) ? 'diverged' : 'no-result',
    `${what} is "${text}", which is not a number`,
    '',
  );

function* logLines(folder: string): Generator<string> {
  for (const attempt of attemptsOf(folder)) {
    const { log } = attemptFiles(folder, attempt);
    let pending = '';
    for (const piece of statIfPresent(log) ? decodeFile(log, 'utf-8') : []) {
      const lines = (pending + piece).split('\n');
      pending = lines.pop() as string;
      yield* lines;
    }
  }
}

/** A run that ends in NaN has diverged, whatever it reached before. `last` names its last value, and `text` is that as written. */
function taken(values: number[] | Float64Array, take: Take = 'last', last: string, text?: string): number {
  const final = values.at(-1) ?? NaN;
  if (!Number.isFinite(final)) throw notANumber(last, text);
  const finite = (value: number) => (Number.isFinite(value) ? value : undefined);
  return take === 'last' ? final : ((take === 'lowest' ? min : max)(values, finite) as number);
}

function readInLog(folder: string, pattern: string, take?: Take): number {
  const [matchesIn, values]: [ReturnType<typeof lineMatcher>, number[]] = [lineMatcher(pattern), []];
  let last: LogMatch | undefined;
  for (const line of logLines(folder)) for (last of matchesIn(line)) values.push(last.value);
  if (!last) throw unreadable(`nothing in the log matches ${pattern}`);
  return taken(values, take, "the log's last match", last.text);
}

/** The last value of a column, unless another is asked for. `isCount` lets its name scale it, as "params_M" does. */
export function lastInTable(file: string, column: string, isCount: boolean, take: Take = 'last'): number {
  const table = readTable(file, {
    isWanted: (name) => matchesColumnName(name, column),
    keepsOnlyWanted: true,
  });
  const at = findColumn(table.fields, column);
  if (at < 0) throw unreadable(`${file} has no column "${column}", only ${formatList(table.fields)}`);
  // Loggers leave a column blank in the rows that are about other metrics. The rows before the last tell its decimal mark.
  const rows = table.rows.filter(({ cells }) => cells[at]).slice(take === 'last' ? -100 : 0);
  if (rows.length === 0) throw unreadable(`the column "${column}" of ${file} is empty`);
  const values = readAmounts({ ...table, rows }, [{ at, isCount }]).map(([value]) => value ?? NaN);
  return taken(values, take, `the last "${column}" in ${file}`, rows.at(-1)?.cells[at]);
}

const namesOneBranch = (template: string) =>
  ['out', 'tag', 'budget', 'branch', 'decay'].some((name) => usesPlaceholder([template], name));

/** A variable that the job did not have may have been added for a template that says where a value is. */
function resolved({ folder, task, from }: FinishedDecay, { variables }: CommandTrainer) {
  if (from === null) throw unreadable('its file is on the server, and is read when the sweep is run again');
  return resolveTask(folder, { ...task, values: { ...variables, ...task.values } }, from);
}

/** The newest file that fits. */
function findFile(template: string, decay: FinishedDecay, trainer: CommandTrainer) {
  const { values, cwd } = resolved(decay, trainer);
  const file = findFiles(template, values, cwd).at(-1)?.path;
  if (!file) throw unreadable(`there is no file ${fillTemplate(template, values)} in ${cwd}`);
  return file;
}

/** Null if the trainer does not say where it is. It throws if the value is not there. */
export function readValue(
  key: ResultKey,
  decay: FinishedDecay,
  trainer: CommandTrainer,
): number | string | Record<string, number> | null {
  if (key === 'valBySource' || key === 'scores') {
    const sources = Object.entries(trainer[key] ?? {});
    const values = sources.map(
      ([name, source]) => [name, readMetric('loss', source, decay, trainer)] as const,
    );
    return sources.length > 0 ? Object.fromEntries(values) : null;
  }
  const { setting, budget, unit } = decay.task.values as { setting: string; budget: number; unit: string };
  const source = trainer[key];
  if (source === undefined) return key === 'tokens' && unit === 'tokens' ? budget : null;
  if (typeof source === 'string') return findFile(source, decay, trainer);
  if (typeof source === 'number') return source;
  if (!isMetricSource(source))
    return 'perUnit' in source ? source.perUnit * budget : (source.bySetting[setting] ?? null);
  return readMetric(key, source, decay, trainer);
}

function readMetric(
  key: ResultKey,
  source: MetricSource,
  decay: FinishedDecay,
  trainer: CommandTrainer,
): number {
  if ('pattern' in source) return readInLog(decay.folder, source.pattern, source.take);
  if ('series' in source) {
    const job = { ...decay, ...resolved(decay, trainer) };
    // All branches of a trunk have the same parameters.
    const values = loggedValues(source.series, job, trainer, key === 'params');
    return taken(values, source.take, `the last "${source.series}"`, String(values.at(-1)));
  }

  const file = findFile(source.csv, decay, trainer);
  const endedMs = statIfPresent(path.join(decay.folder, RESULT_FILE))?.mtimeMs ?? Infinity;
  const isOverwritten = !namesOneBranch(source.csv) && (statIfPresent(file)?.mtimeMs ?? 0) > endedMs;
  if (isOverwritten && key !== 'params')
    throw unreadable(`several branches share ${file}, and it has changed since this one ended`);
  return lastInTable(file, source.column, key !== 'loss', source.take);
}
