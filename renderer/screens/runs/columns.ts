/** The list's columns: what each shows of a run, and of a group of runs. */
import { deviation } from 'd3-array';
import type { Final } from '../../../core/metrics/queries.ts';
import type { Setting } from '../../../core/metrics/readers/reader.ts';
import { compareNaturally } from '../../../core/system/natural-order.ts';
import { formatCompact, formatInteger, formatLoss, MISSING } from '../../../core/system/units.ts';
import type { FIXED_COLUMNS } from '../../../core/workspace/run-view.ts';
import { baseName } from '../../lib/paths.ts';
import { formatTime } from '../../lib/words/time.ts';
import { settingLabel, type ListedRun } from './listed-run.ts';

export type Value = Setting | undefined;

export interface Column {
  key: string;
  title: string;
  of: (run: ListedRun) => Value;
  /** For a value that is there. */
  format: (value: Setting) => string;
  /** The least, in pixels. */
  width: number;
  /** Its share of the width that is left over. */
  grow?: number;
  isNumeric?: boolean;
  /** It is measured, so a group shows its mean and spread. */
  isMetric?: boolean;
  /** It is left out while no run has a value. */
  isOptional?: boolean;
  /** The name of the setting or of the series that it shows. */
  setting?: string;
  series?: string;
}

export const STATISTICS: Record<keyof Final, string> = { last: 'last', min: 'lowest', max: 'highest' };

/** What trainers call it. The first that a run has counts. */
export const VALIDATION_LOSSES = [
  ...['val', 'eval', 'valid', 'validation', 'dev'].flatMap((split) => [
    `${split}_loss`,
    `${split}/loss`,
    `loss/${split}`,
    `Loss/${split}`,
  ]),
  'validation/epoch_loss',
];
export const TRAINING_LOSSES = [
  'loss',
  'train/loss',
  'train_loss',
  'loss/train',
  'Loss/train',
  'train/epoch_loss',
];

export const validationLossOf = ({ facts }: ListedRun): string | undefined =>
  VALIDATION_LOSSES.find((name) => facts?.finals.has(name));

const bestLoss = (run: ListedRun) =>
  run.task ? run.progress?.bestVal : run.facts?.finals.get(validationLossOf(run) ?? '')?.min;

export const textOf = ({ task }: ListedRun): string | undefined => task?.data.map(baseName).join(', ');

export function whereOf({ place, remote }: ListedRun): string {
  if (place !== undefined) return 'imported';
  return remote ? (remote.server ?? 'any server') : 'here';
}

const numbers = (format: (value: number) => string) => ({
  isNumeric: true,
  format: (value: Setting) => format(Number(value)),
});

const FIXED: Record<
  'Name' | (typeof FIXED_COLUMNS)[number],
  Omit<Column, 'key' | 'title' | 'format'> & Partial<Column>
> = {
  Name: { of: ({ name }) => name, width: 180, grow: 4 },
  State: { of: ({ state }) => state, width: 116 },
  Tags: {
    of: ({ annotations }) => annotations.tags.toSorted().join(', ') || undefined,
    width: 130,
    grow: 1,
    isOptional: true,
  },
  Note: { of: ({ annotations }) => annotations.note || undefined, width: 130, grow: 2, isOptional: true },
  Text: { of: textOf, width: 130, grow: 1, isOptional: true },
  Where: { of: whereOf, width: 88, grow: 0.3 },
  Step: {
    of: ({ progress, facts }) => progress?.step ?? facts?.lastStep ?? undefined,
    width: 104,
    ...numbers(formatInteger),
  },
  'Best loss': { of: (run) => bestLoss(run) ?? undefined, width: 96, isMetric: true, ...numbers(formatLoss) },
  Parameters: {
    of: ({ progress }) => progress?.parameters ?? undefined,
    width: 104,
    isOptional: true,
    ...numbers(formatCompact),
  },
  Created: { of: ({ createdAt }) => createdAt, width: 116, format: (time) => formatTime(String(time)) },
};

export const isFixed = (key: string): boolean => Object.hasOwn(FIXED, key);
export const settingKey = (name: string): string => `setting:${name}`;
export const metricKey = (statistic: string, series: string): string => `${statistic}:${series}`;

function parseKey(key: string): [kind: string, name: string] {
  const [kind, name = ''] = key.split(/:(.*)/s);
  return [kind, name];
}

/** The series whose final values these columns need. */
export const seriesIn = (keys: string[]): string[] =>
  keys.map(parseKey).flatMap(([kind, name]) => (Object.hasOwn(STATISTICS, kind) ? name : []));

/** With a fixed number of decimals, so that a column of them lines up. */
function formatMetric(value: number): string {
  const size = Math.abs(value);
  if (!Number.isFinite(size)) return String(value);
  if (size >= 1e9 || (size > 0 && size < 0.01)) return value.toExponential(2);
  return size >= 1000 ? formatInteger(value) : value.toFixed(size < 100 ? 4 : 1);
}

const widthFor = (characters: number) => Math.min(200, Math.max(72, Math.ceil(7 * characters) + 20));
/** What a heading's arrow and its button to remove the column take, in characters. */
const HEADING_EXTRA = 4;

/** For "20,000 / 20,000". */
function stepWidth(runs: ListedRun[]): number {
  const longest = runs.reduce((most, { progress }) => Math.max(most, progress?.totalSteps ?? 0), 0);
  return widthFor(2.2 * formatInteger(longest).length + 2);
}

/** `runs` decide a setting's title, width and alignment. Null for a key that names no column. */
export function columnOf(key: string, runs: ListedRun[]): Column | null {
  if (isFixed(key)) {
    const column = { key, title: key, format: String, ...FIXED[key as keyof typeof FIXED] };
    return key === 'Step' ? { ...column, width: Math.max(column.width, stepWidth(runs)) } : column;
  }
  const [kind, name] = parseKey(key);
  if (kind === 'setting') {
    const of = ({ settings }: ListedRun) => settings.get(name);
    const values = [...new Set(runs.map(of))].filter((value) => value != null);
    const title = settingLabel(name, runs);
    const longest = Math.max(
      title.length + HEADING_EXTRA,
      ...values.map((value) => 1.2 * String(value).length),
    );
    const isNumeric = values.every((value) => typeof value === 'number');
    return {
      key,
      title,
      of,
      format: String,
      width: widthFor(longest),
      grow: 0.3,
      isNumeric,
      setting: name,
    };
  }
  if (!Object.hasOwn(STATISTICS, kind)) return null;
  const title = `${name} (${STATISTICS[kind as keyof Final]})`;
  return {
    ...{ key, title, series: name, isMetric: true, width: widthFor(title.length + HEADING_EXTRA), grow: 0.3 },
    of: ({ facts }) => facts?.finals.get(name)?.[kind as keyof Final],
    ...numbers(formatMetric),
  };
}

export const cellText = ({ format }: Column, value: Value): string =>
  value === undefined ? MISSING : format(value);

/** A column that is added goes after the others that were, near the name. */
export function withColumn(keys: string[], key: string): string[] {
  if (keys.includes(key)) return keys;
  if (isFixed(key)) return [...keys, key];
  const at = Math.max(keys.findLastIndex((each) => !isFixed(each)) + 1, Number(keys[0] === 'State'));
  return keys.toSpliced(at, 0, key);
}

export interface Summary {
  /** A metric's mean; otherwise the value that all the runs share, if they do. */
  value: Value;
  /** The sample standard deviation of a metric. */
  spread?: number;
  /** How many runs have a value. */
  count: number;
}

/** A run that ended in NaN makes the mean NaN: leaving it out would flatter its group. */
export function summarize({ of, isMetric }: Column, runs: ListedRun[]): Summary {
  const values = runs.map(of).filter((value) => value !== undefined);
  const count = values.length;
  if (!isMetric || count === 0) {
    const isShared = count === runs.length && values.every((value) => value === values[0]);
    return { value: isShared ? values[0] : undefined, count };
  }
  const mean = values.reduce<number>((total, value) => total + Number(value), 0) / count;
  return { value: mean, spread: Number.isFinite(mean) ? deviation(values.map(Number)) : undefined, count };
}

/** Numbers come before text. What is missing or NaN goes last in either direction. */
export function compareValues(a: Value, b: Value, descending: boolean): number {
  const rank = (value: Value) =>
    value == null ? 3 : Number.isNaN(value) ? 2 : typeof value === 'number' ? 0 : 1;
  if (rank(a) !== rank(b) || rank(a) > 1 || a === b) return rank(a) - rank(b);
  const order = typeof a === 'number' ? a - Number(b) : compareNaturally(String(a), String(b));
  return descending ? -order : order;
}

export function sortedBy<T>(items: T[], of: (item: T) => Value, descending: boolean): T[] {
  return items
    .map((item) => ({ item, value: of(item) }))
    .sort((a, b) => compareValues(a.value, b.value, descending))
    .map(({ item }) => item);
}

/** Where the columns do not fit, the two that say least give way, and then the table scrolls sideways. */
export function fitColumns(columns: Column[], room: number): Column[] {
  const needed = (some: Column[]) => some.reduce((total, { width }) => total + width, 0);
  const kept =
    needed(columns) > room ? columns.filter(({ key }) => key !== 'Text' && key !== 'Parameters') : columns;
  const share = Math.max(0, room - needed(kept)) / kept.reduce((total, { grow = 0 }) => total + grow, 0);
  return kept.map((column) => ({ ...column, width: Math.floor(column.width + share * (column.grow ?? 0)) }));
}
