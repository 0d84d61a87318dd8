/** The listed runs as CSV: the columns that every export has, and then those that the user has added. */
import { toCsv, type CsvValue } from '../../../core/formats/tables/csv-export.ts';
import { SETTING_NAMES, snakeCased } from '../../../core/train/settings/settings.ts';
import { keyOf } from '../../../core/system/wording.ts';
import { columnOf, isFixed, type Column } from './columns.ts';
import type { ListedRun } from './listed-run.ts';

const SETTING_HEADINGS = new Set(['data', 'init_from', ...SETTING_NAMES.map(keyOf)]);
const [STEP, BEST_LOSS] = ['Step', 'Best loss'].map((key) => columnOf(key, []) as Column);

function usualCells(run: ListedRun): Map<string, CsvValue> {
  const { id, name, state, createdAt, folder, engine, task, progress, annotations } = run;
  const cells = snakeCased({
    id,
    name,
    state,
    createdAt,
    step: STEP.of(run),
    bestVal: BEST_LOSS.of(run),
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
    tags: annotations.tags.join(', '),
    note: annotations.note,
  });
  return new Map(Object.entries(cells));
}

/** Another trainer's `lr` goes into the column that Anneal's own has, and its `name` into `setting.name`. */
export function runsCsv(runs: ListedRun[], columns: Column[]): string {
  const rows = runs.map((run) => {
    const cells = usualCells(run);
    for (const { key, title, setting, of } of columns) {
      if (isFixed(key)) continue;
      const isTaken = setting !== undefined && cells.has(setting) && !SETTING_HEADINGS.has(setting);
      const heading = isTaken ? `setting.${setting}` : (setting ?? title);
      cells.set(heading, cells.get(heading) ?? of(run));
    }
    return cells;
  });
  return toCsv(
    [...rows[0].keys()],
    rows.map((cells) => [...cells.values()]),
  );
}
