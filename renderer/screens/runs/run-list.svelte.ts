/** The runs as the present view shows them: filtered, sorted, grouped and ticked. */
import { workspace } from '../../lib/workspace.svelte.ts';
import { columnOf, seriesIn, sortedBy, VALIDATION_LOSSES, withColumn, type Column } from './columns.ts';
import { Facts } from './facts.svelte.ts';
import { runFilter } from './filter.ts';
import { grouperFor, groupRuns, sortGroups } from './groups.ts';
import { listedRun, type ListedRun } from './listed-run.ts';
import { toggled, views } from './views.svelte.ts';

const without = (items: string[], gone: string[]) => {
  const set = new Set(gone);
  return items.filter((item) => !set.has(item));
};

class RunList {
  readonly facts = new Facts();
  /** The columns are being chosen, among the names of all runs' series. */
  needsNames = $state(false);

  // Apart, so that a change to one part of the view leaves alone what does not depend on it.
  private readonly withSweeps = $derived(views.present.withSweeps);
  private readonly keys = $derived(views.present.columns);
  private readonly tickedIds = $derived(views.present.ticked);

  private readonly rows = $derived(
    [...workspace.runs.values()]
      .filter(({ sweep }) => this.withSweeps || !sweep)
      .sort((a, b) => Number(a.createdAt < b.createdAt) - Number(a.createdAt > b.createdAt)),
  );
  private readonly tickedRows = $derived(this.tickedIds.flatMap((id) => workspace.runs.get(id) ?? []));

  /** Anneal's own runs tell their settings, step and best loss without their series being read. */
  readonly wanted = $derived.by(() => {
    const series = seriesIn(this.keys);
    const all = [...new Set([...this.rows, ...this.tickedRows])];
    const runs = series.length > 0 || this.needsNames ? all : all.filter(({ task }) => !task);
    return { runs, finals: [...VALIDATION_LOSSES, ...series] };
  });
  readonly unread = $derived(this.facts.unread(this.wanted.runs, this.wanted.finals).length);

  readonly listed = $derived(this.rows.map((row) => listedRun(row, this.facts.of(row))));
  readonly compared = $derived(this.tickedRows.map((row) => listedRun(row, this.facts.of(row))));
  readonly ticked = $derived(new Set(this.tickedIds));

  readonly columns = $derived(
    [...new Set(['Name', ...this.keys])]
      .flatMap((key) => columnOf(key, this.listed) ?? [])
      .filter(({ isOptional, of }) => !isOptional || this.listed.some((run) => of(run) !== undefined)),
  );
  private readonly order = $derived(
    columnOf(views.present.sortBy, this.listed) ?? (columnOf('Created', []) as Column),
  );

  readonly shown = $derived(
    sortedBy(
      this.listed.filter(runFilter(views.present, this.columns)),
      this.order.of,
      views.present.descending,
    ),
  );

  private readonly grouper = $derived(grouperFor(views.present, [...this.shown, ...this.compared]));
  readonly groups = $derived(
    this.grouper && sortGroups(groupRuns(this.shown, this.grouper), this.order, views.present.descending),
  );
  readonly comparedGroups = $derived(this.grouper && groupRuns(this.compared, this.grouper));

  /** Each ticked run's place in the palette, which in groups is its group's. */
  readonly colours = $derived(
    new Map(
      (this.comparedGroups?.map(({ runs }) => runs) ?? this.compared.map((run) => [run])).flatMap(
        (runs, colour) => runs.map(({ id }) => [id, colour] as const),
      ),
    ),
  );

  tick(runs: ListedRun[], isTicked: boolean): void {
    const ids = runs.map(({ id }) => id);
    const before = this.tickedRows.map(({ id }) => id);
    views.change({ ticked: isTicked ? [...new Set([...before, ...ids])] : without(before, ids) });
  }

  sortBy(key: string): void {
    views.change({ sortBy: key, descending: key === views.present.sortBy && !views.present.descending });
  }

  showColumn(key: string, isShown: boolean): void {
    if (isShown) return views.change({ columns: withColumn(this.keys, key) });
    const order = key === views.present.sortBy && { sortBy: 'Created', descending: true };
    views.change({ columns: without(this.keys, [key]), ...order });
  }

  unfold(key: string, isUnfolded: boolean): void {
    views.change({ unfolded: toggled(views.present.unfolded, key, isUnfolded) });
  }
}

export const runList = new RunList();
