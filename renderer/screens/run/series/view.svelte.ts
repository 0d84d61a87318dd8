/** How the user has set up a job's charts. It outlives a reload, for the jobs that were last looked at. */
import { SvelteMap } from 'svelte/reactivity';
import { z } from 'zod';
import { AXES, type Axis } from '../../../../core/metrics/queries.ts';
import { attempt } from '../../../lib/attempt.ts';

const KEY = 'job-views';
const MOST_JOBS = 50;

const chartSchema = z.object({
  logX: z.boolean().optional(),
  logY: z.boolean().optional(),
  zoom: z.tuple([z.number(), z.number()]).optional(),
});
export type ChartView = z.infer<typeof chartSchema>;

const viewSchema = z.object({
  id: z.string(),
  search: z.string().default(''),
  smoothing: z.number().min(0).max(0.999).default(0),
  axis: z.enum(AXES).default('step'),
  enlarged: z.string().nullable().default(null),
  draft: z.string().nullable().default(null),
  opened: z.array(z.tuple([z.string(), z.boolean()])).default([]),
  charts: z.array(z.tuple([z.string(), chartSchema])).default([]),
});

/** The latest last. */
const storedViews = () =>
  attempt(() => z.array(viewSchema).parse(JSON.parse(localStorage.getItem(KEY) ?? '[]'))).value ?? [];

/** Make it while a component initialises. */
export class JobView {
  search = $state('');
  smoothing = $state(0);
  axis = $state<Axis>('step');
  /** A series' name. */
  enlarged = $state<string | null>(null);
  /** The text in the editor of patterns, while that is open. */
  draft = $state<string | null>(null);
  /** The sections that the user has folded or unfolded. */
  readonly opened: SvelteMap<string, boolean>;
  /** By the series' name. */
  readonly charts: SvelteMap<string, ChartView>;

  constructor(id: string) {
    const { opened, charts, ...rest } =
      storedViews().find((view) => view.id === id) ?? viewSchema.parse({ id });
    ({
      search: this.search,
      smoothing: this.smoothing,
      axis: this.axis,
      enlarged: this.enlarged,
      draft: this.draft,
    } = rest);
    [this.opened, this.charts] = [new SvelteMap(opened), new SvelteMap(charts)];
    $effect(() => {
      const { search, smoothing, axis, enlarged, draft } = this;
      const view = {
        id,
        search,
        smoothing,
        axis,
        enlarged,
        draft,
        opened: [...this.opened],
        charts: [...this.charts],
      };
      const views = [...storedViews().filter((other) => other.id !== id), view].slice(-MOST_JOBS);
      attempt(() => localStorage.setItem(KEY, JSON.stringify(views)));
    });
  }

  changeChart(name: string, change: ChartView): void {
    this.charts.set(name, { ...this.charts.get(name), ...change });
  }

  /** A zoom is in the units of its axis. */
  setAxis(axis: Axis): void {
    this.axis = axis;
    for (const name of [...this.charts.keys()]) this.changeChart(name, { zoom: undefined });
  }
}
