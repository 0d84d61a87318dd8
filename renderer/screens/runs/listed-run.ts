/** A job of any kind as the list sees it: its settings under one set of names, and what its series come to. */
import type { RunFacts } from '../../../core/metrics/queries.ts';
import type { Setting } from '../../../core/metrics/readers/reader.ts';
import { keyOf } from '../../../core/system/wording.ts';
import type { RunRow } from '../../../core/train/catalog.ts';
import type { TrainTask } from '../../../core/train/run/files.ts';
import { FIELDS, SETTING_NAMES } from '../../../core/train/settings/settings.ts';
import { argumentSettings, typedValue } from './argument-settings.ts';

export interface ListedRun extends RunRow {
  settings: Map<string, Setting>;
  /** Absent until they have been read, which for Anneal's own runs is only once a column needs them. */
  facts?: RunFacts;
}

type OwnSetting = [key: string, label: string, of: (task: TrainTask) => Setting | undefined];

const OWN_SETTINGS: OwnSetting[] = [
  ['data', 'Text', ({ data }) => data.join(', ')],
  ['mix', 'Shares', ({ mix }) => mix?.join(', ')],
  ['val_data', 'Validation text', ({ valData }) => valData?.join(', ')],
  ['field', 'Field', ({ field }) => field],
  ['init_from', 'Starts from', ({ initFrom }) => initFrom],
  ['phase', 'Phase', ({ part }) => part?.phase],
  // What a run got matters here, not what it asked for.
  ['engine', 'Engine', ({ engine }) => engine.name],
  ['device', 'Device', ({ engine }) => engine.gpu?.name ?? 'CPU'],
  ...SETTING_NAMES.filter((name) => name !== 'engine' && name !== 'device').map((name): OwnSetting => [
    keyOf(name),
    FIELDS[name].label,
    ({ settings: { [name]: value } }) => (typeof value === 'boolean' ? (value ? 'on' : 'off') : value),
  ]),
];
const OWN_LABELS = new Map(OWN_SETTINGS.map(([key, label]) => [key, label]));

/** They only repeat the name of a sweep's job. */
const NAMING_PLACEHOLDERS = ['run', 'tag'];

/** The number that its user gave, where a log has 0.0010000000474974513 in 32 bits, or 3 * 1e-4 has left 0.00030000000000000003. */
function withoutRoundOff(value: Setting): Setting {
  if (typeof value !== 'number' || Number.isInteger(value)) return value;
  const short = Number(value.toPrecision(7));
  return Math.fround(short) === value ? short : Number(value.toPrecision(14));
}

function settingsOf({ task, argv, variables }: RunRow, facts?: RunFacts): Map<string, Setting> {
  const settings = argumentSettings(argv ?? []);
  for (const [key, , of] of task ? OWN_SETTINGS : []) {
    const value = of(task as TrainTask);
    if (value !== undefined) settings.set(key, value);
  }
  for (const [key, value] of variables ?? [])
    if (!NAMING_PLACEHOLDERS.includes(key))
      settings.set(key, Array.isArray(value) ? value.join(' ') : typedValue(String(value)));
  // What a script logs is what it used, whatever it was given.
  for (const [key, value] of facts?.settings ?? []) settings.set(key, value);
  for (const [key, value] of settings) settings.set(key, withoutRoundOff(value));
  return settings;
}

const known = new WeakMap<RunRow, ListedRun>();

/** The same object for as long as neither has changed. */
export function listedRun(row: RunRow, facts?: RunFacts): ListedRun {
  const earlier = known.get(row);
  if (earlier && earlier.facts === facts) return earlier;
  let settings: Map<string, Setting> | undefined;
  const run = {
    ...row,
    facts,
    // The usual columns need none, and a thousand runs' would hold up the list.
    get settings() {
      return (settings ??= settingsOf(row, facts));
    },
  };
  known.set(row, run);
  return run;
}

/** The form's label where only Anneal's own runs have the setting. Others keep the name that their user knows. */
export function settingLabel(key: string, runs: ListedRun[]): string {
  const label = OWN_LABELS.get(key);
  return label && runs.every(({ task, settings }) => task || !settings.has(key)) ? label : key;
}

export const settingNames = (runs: ListedRun[]): string[] => [
  ...new Set(runs.flatMap(({ settings }) => [...settings.keys()])),
];

export const hasSeveralValues = (key: string, runs: ListedRun[]): boolean =>
  new Set(runs.map(({ settings }) => settings.get(key)).filter((value) => value !== undefined)).size > 1;

/** Those with several values, and those that only some of the runs of one kind have. */
export function differingSettings(runs: ListedRun[]): string[] {
  const ofKind = [...new Set(runs.map(({ kind }) => kind))].map((kind) =>
    runs.filter((run) => run.kind === kind && run.settings.size > 0),
  );
  return settingNames(runs).filter((key) => {
    const values = ofKind
      .filter((alike) => alike.some(({ settings }) => settings.has(key)))
      .flatMap((alike) => alike.map(({ settings }) => settings.get(key)));
    return values.some((value) => !Object.is(value, values[0]));
  });
}

/** Names that several runs share get the end of the id. */
export function runLabels(runs: RunRow[]): Map<string, string> {
  const counts = new Map<string, number>();
  for (const { name } of runs) counts.set(name, (counts.get(name) ?? 0) + 1);
  return new Map(
    runs.map(({ id, name, place }) => [
      id,
      counts.get(name) === 1 ? name : place && place !== name ? place : `${name} ${id.slice(-4)}`,
    ]),
  );
}
