/** How the user is looking at each table. It outlasts the screen. */
import type { Wanted } from '../../../core/benchmarks/query/comparison.ts';
import type { Filter, Kind, RowsQuery, Selection } from '../../../core/benchmarks/query/view.ts';

export class Exploring {
  readonly table: string;
  filters = $state.raw<Filter[]>([]);
  kind = $state<Kind | ''>('');
  sort = $state.raw<RowsQuery['sort']>();
  /** The columns that the user has shown or hidden. Any other is shown unless it is empty. */
  shown = $state.raw<Partial<Record<string, boolean>>>({});
  wanted = $state.raw<Wanted>({});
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
const all = new Map<string, Exploring>();

export function exploring(table: string): Exploring {
  if (!all.has(table)) all.set(table, new Exploring(table));
  return all.get(table) as Exploring;
}
