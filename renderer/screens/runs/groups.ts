/** Puts runs into groups by their settings. */
import { groups } from 'd3-array';
import { formatList, plural } from '../../../core/system/units.ts';
import type { RunView } from '../../../core/workspace/run-view.ts';
import { cellText, columnOf, settingKey, sortedBy, summarize, type Column } from './columns.ts';
import { differingSettings, hasSeveralValues, type ListedRun } from './listed-run.ts';

export interface Group {
  key: string;
  label: string;
  runs: ListedRun[];
}

/** Tells the group of any run. */
export type Grouper = (run: ListedRun) => Omit<Group, 'runs'>;

const SEED = /(^|[._/])(seed|seed_everything|random_state)$/i;
/** Settings that differ between the repeats of one experiment: what a run is called, where it writes and where it runs. */
const INCIDENTAL = [
  /^(name|id|tag|version|out|output|device|engine|gpu|cuda_visible_devices|import\.\w+)$/i,
  /(^|[._/])(out|output|log|logging|logs|save|run|ckpt|checkpoint|work|results?|root|exp|tb|tensorboard)[._]?(dir|path|folder)$/i,
  /(^|[._/])((wandb[._])?run|wandb|exp|experiment|job|rdzv)[._]?(name|id)$/i,
  /(^|[._/])(master|main_process)_port$/i,
];
/** Of the settings that only some runs have, which between two tools' logs are hundreds. */
const PARTIAL_IN_LABEL = 2;
/** As in `base-seed1`, `base_s1` and `base/1`. */
const SEED_IN_NAME = /(^|[-_,./ ])(seed|s|rep)[-_= ]?\d+(?![a-z\d.])|\/\d+$/gi;

/** Whether the setting says how a run was made, and not only which repeat it is. */
export const isExperimental = (name: string): boolean =>
  ![SEED, ...INCIDENTAL].some((pattern) => pattern.test(name));

function withoutSeed({ name, settings }: ListedRun): string {
  const path = String(settings.get('import.path') ?? name);
  return path.replace(SEED_IN_NAME, '').replace(/^[-_,./ ]+/, '');
}

const partsOf = (columns: Column[], run: ListedRun) =>
  columns.map((column) => `${column.title} ${cellText(column, column.of(run))}`);

const named = (parts: string[], most = Infinity) => ({
  key: JSON.stringify(parts),
  label: formatList(parts, most),
});

/** Null if the view has no groups. `runs` are those among which settings differ. */
export function grouperFor(
  { groupBy, overSeeds }: Pick<RunView, 'groupBy' | 'overSeeds'>,
  runs: ListedRun[],
): Grouper | null {
  const columnsOf = (keys: string[]) => keys.flatMap((key) => columnOf(key, runs) ?? []);
  if (!overSeeds) {
    const columns = columnsOf(groupBy);
    return columns.length > 0 ? (run) => named(partsOf(columns, run)) : null;
  }
  const differing = differingSettings(runs).filter(isExperimental);
  const [varied, partial] = [true, false].map((isVaried) =>
    columnsOf(differing.filter((name) => hasSeveralValues(name, runs) === isVaried).map(settingKey)),
  );
  return (run) => {
    // Of a run without known settings, only the name tells which it repeats.
    const isBare = ![...run.settings.keys()].some(isExperimental);
    const [first, rest] = [varied, partial].map((columns) =>
      partsOf(
        columns.filter(({ of }) => of(run) !== undefined),
        run,
      ),
    );
    const { key, label } = isBare
      ? named([withoutSeed(run)])
      : named([...first, ...rest], first.length + PARTIAL_IN_LABEL);
    return { key: run.kind + key, label: label || 'Other settings alike' };
  };
}

/** In the order of their first runs. No two have one label. */
export function groupRuns(runs: ListedRun[], grouper: Grouper): Group[] {
  const seen = new Map<string, number>();
  return groups(runs, (run) => grouper(run).key).map(([key, members]) => {
    const { label } = grouper(members[0]);
    const count = (seen.get(label) ?? 0) + 1;
    seen.set(label, count);
    return { key, label: count > 1 ? `${label} (${count})` : label, runs: members };
  });
}

/** With the first of these states that any run is in, since a mean over unfinished runs may mislead. */
export function describeRuns(runs: ListedRun[]): string {
  const states = ['failed', 'interrupted', 'unreachable', 'running', 'queued', 'stopped'];
  const state = states.find((each) => runs.some((run) => run.state === each));
  const count = runs.filter((run) => run.state === state).length;
  return plural(runs.length, 'run') + (state ? `, ${count} ${state}` : '');
}

/** By a metric's mean. Otherwise the order of their first runs, which are sorted already, is theirs. */
export function sortGroups(all: Group[], column: Column, descending: boolean): Group[] {
  if (column.key === 'Name') return sortedBy(all, ({ label }) => label, descending);
  return column.isMetric ? sortedBy(all, ({ runs }) => summarize(column, runs).value, descending) : all;
}
