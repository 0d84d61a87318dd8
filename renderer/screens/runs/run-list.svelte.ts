/** The list's columns, and the filter, order and selection, which outlive the screen. */
import { SvelteSet } from 'svelte/reactivity';
import { toCsv } from '../../../core/formats/tables/csv-export.ts';
import type { RunRow } from '../../../core/train/catalog.ts';
import { SETTING_NAMES, snakeCased } from '../../../core/train/settings/settings.ts';
import { baseName } from '../../lib/paths.ts';
import { workspace } from '../../lib/workspace.svelte.ts';

export const textOf = ({ task }: RunRow): string => task?.data.map(baseName).join(', ') ?? '';

export const whereOf = ({ remote }: RunRow): string => (remote ? (remote.server ?? 'any server') : 'here');

export const COLUMNS = {
  Name: (run: RunRow) => run.name,
  State: (run: RunRow) => run.state,
  Text: textOf,
  Where: whereOf,
  Step: (run: RunRow) => run.progress?.step,
  'Best loss': (run: RunRow) => run.progress?.bestVal,
  Parameters: (run: RunRow) => run.progress?.parameters,
  Created: (run: RunRow) => run.createdAt,
};
export type Column = keyof typeof COLUMNS;

const collator = new Intl.Collator('en', { numeric: true });

class RunList {
  search = $state('');
  state = $state('');
  /** A sweep has dozens of jobs, and a page of its own. */
  withSweeps = $state(false);
  column = $state<Column>('Created');
  descending = $state(true);
  readonly ticked = new SvelteSet<string>();

  readonly listed = $derived([...workspace.runs.values()].filter(({ sweep }) => this.withSweeps || !sweep));

  readonly shown = $derived.by(() => {
    const words = this.search.toLowerCase().split(/\s+/);
    const matches = (run: RunRow) => {
      const about = [run.name, run.id, textOf(run), whereOf(run), run.task?.settings.tokenizer, run.engine]
        .join(' ')
        .toLowerCase();
      return (!this.state || run.state === this.state) && words.every((word) => about.includes(word));
    };
    return this.listed.filter(matches).sort((a, b) => this.compare(a, b));
  });

  readonly compared = $derived([...this.ticked].flatMap((id) => workspace.runs.get(id) ?? []));

  /** Missing values go last in either direction. */
  private compare(first: RunRow, second: RunRow): number {
    const [a, b] = [first, second].map((run) => COLUMNS[this.column](run));
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    const order =
      typeof a === 'number' && typeof b === 'number' ? a - b : collator.compare(String(a), String(b));
    return this.descending ? -order : order;
  }

  sortBy(column: Column): void {
    this.descending = column === this.column && !this.descending;
    this.column = column;
  }
}

export const runList = new RunList();

export function runsCsv(runs: RunRow[]): string {
  const rows = runs.map(({ id, name, state, createdAt, folder, engine, task, progress }) =>
    snakeCased({
      id,
      name,
      state,
      createdAt,
      step: progress?.step,
      bestVal: progress?.bestVal,
      lastVal: progress?.lastVal,
      parameters: progress?.parameters,
      tokensPerSecond: progress?.tokensPerSecond,
      elapsedSec: progress?.elapsedSeconds,
      data: task?.data.join('; '),
      initFrom: task?.initFrom,
      ...Object.fromEntries(SETTING_NAMES.map((setting) => [setting, task?.settings[setting]])),
      engine,
      device: task && (task.engine.gpu?.name ?? 'cpu'),
      folder,
    }),
  );
  return toCsv(
    Object.keys(rows[0]),
    rows.map((row) => Object.values(row)),
  );
}
