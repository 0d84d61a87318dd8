/** The filters, sorting and other choices with which a table is viewed. The workspace stores them. */
import type { Filter, RowKind, RowsQuery, Selection } from '../../../core/benchmarks/query/requests.ts';
import type { View } from '../../../core/benchmarks/query/view.ts';
import type { TableRecord } from '../../../core/benchmarks/store/tables.ts';

export class TableView {
  readonly table: string;
  filters = $state.raw<Filter[]>([]);
  kind = $state<RowKind | ''>('');
  sort = $state.raw<RowsQuery['sort']>();
  /** The columns that the user has shown or hidden. Any other is shown unless it is empty. */
  shown = $state.raw<Partial<Record<string, boolean>>>({});
  charted = $state.raw<NonNullable<View['charted']>>({});
  groups = $state.raw<string[]>();
  metric = $state<string>();
  mix = $state(false);
  sql = $state('SELECT metric_family, count(*) AS rows\nFROM results\nGROUP BY ALL\nORDER BY rows DESC');

  /** The table may have lost columns since the view was stored. */
  constructor({ name, columns }: TableRecord, stored: View) {
    const has = (column?: string) => columns.some((each) => each.name === column);
    this.table = name;
    this.filters = stored.filters?.filter(({ column }) => has(column)) ?? [];
    this.kind = stored.kind ?? '';
    this.sort = has(stored.sort?.column) ? stored.sort : undefined;
    this.shown = stored.shown ?? {};
    this.charted = stored.charted ?? {};
    this.groups = stored.groups?.filter(has);
    this.metric = stored.metric;
    this.mix = stored.mix ?? false;
    this.sql = stored.sql ?? this.sql;
  }

  get selection(): Selection {
    return { table: this.table, from: 'results', filters: this.filters, kind: this.kind || undefined };
  }

  get stored(): View {
    const { filters, kind, sort, shown, charted, groups, metric, mix, sql } = this;
    return { filters, kind: kind || undefined, sort, shown, charted, groups, metric, mix, sql };
  }
}
