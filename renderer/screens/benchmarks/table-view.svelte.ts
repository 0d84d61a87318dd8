/** The filters, sorting and other choices with which each table is viewed. They outlast the screen. */
import type {
  ComparisonQuery,
  Filter,
  RowKind,
  RowsQuery,
  Selection,
} from '../../../core/benchmarks/query/requests.ts';

export class TableView {
  readonly table: string;
  filters = $state.raw<Filter[]>([]);
  kind = $state<RowKind | ''>('');
  sort = $state.raw<RowsQuery['sort']>();
  /** The columns that the user has shown or hidden. Any other is shown unless it is empty. */
  shown = $state.raw<Partial<Record<string, boolean>>>({});
  charted = $state.raw<Pick<ComparisonQuery, 'experiment' | 'metric' | 'axis'>>({});
  groups = $state.raw<string[]>();
  metric = $state<string>();
  mix = $state(false);
  sql = $state('SELECT metric_family, count(*) AS rows\nFROM results\nGROUP BY ALL\nORDER BY rows DESC');

  constructor(table: string) {
    this.table = table;
  }

  get selection(): Selection {
    return { table: this.table, from: 'results', filters: this.filters, kind: this.kind || undefined };
  }
}

// eslint-disable-next-line svelte/prefer-svelte-reactivity -- One is made while a screen derives it.
const all = new Map<string, TableView>();

export function tableView(table: string): TableView {
  if (!all.has(table)) all.set(table, new TableView(table));
  return all.get(table) as TableView;
}
