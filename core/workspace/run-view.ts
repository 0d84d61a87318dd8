/** A view of the Runs screen: all that the user has chosen there. */
import { z } from 'zod';
import { AXES } from '../metrics/queries.ts';

export const MAX_VIEWS = 200;
export const MAX_COLUMNS = 60;
export const MAX_CHARTS = 12;
export const MAX_CHARTED_RUNS = 300;

/** What every kind of job has beside its name. */
export const FIXED_COLUMNS = [
  'State',
  'Step',
  'Best loss',
  'Tags',
  'Note',
  'Text',
  'Where',
  'Parameters',
  'Created',
] as const;

export const runViewSchema = z.object({
  search: z.string().default(''),
  state: z.string().default(''),
  tag: z.string().default(''),
  /** A sweep has dozens of jobs, and a page of its own. */
  withSweeps: z.boolean().default(false),
  /** From left to right: a fixed column's title, `setting:NAME`, or `last:`, `min:` or `max:` and a series' name. */
  columns: z
    .array(z.string())
    .max(MAX_COLUMNS)
    .default(() => [...FIXED_COLUMNS]),
  sortBy: z.string().default('Created'),
  descending: z.boolean().default(true),
  /** Columns, which need not be shown. */
  groupBy: z.array(z.string()).default([]),
  /** Groups by every setting that differs, but the seed, in the place of `groupBy`. */
  overSeeds: z.boolean().default(false),
  /** The keys of the groups whose runs are listed. */
  unfolded: z.array(z.string()).default([]),
  /** Ids, in the order that gives the runs their colours. */
  ticked: z.array(z.string()).default([]),
  /** Names of series. With none, the runs' loss is charted. */
  charts: z.array(z.string()).max(MAX_CHARTS).default([]),
  /** The charts that have a log scale. */
  logX: z.array(z.string()).default([]),
  logY: z.array(z.string()).default([]),
  axis: z.enum(AXES).default('step'),
  smoothing: z.number().min(0).max(0.9999).default(0),
  /** Whether a group is charted as one mean with a band, or as its runs. */
  bands: z.boolean().default(true),
});
export type RunView = z.infer<typeof runViewSchema>;

export const defaultView = (): RunView => runViewSchema.parse({});

export const viewIdSchema = z.string().regex(/^\d{6}-[0-9a-f]{6}$/, 'is not the id of a view');

/** What the screen shows, and the saved view that it was opened from or saved as. */
export const presentViewSchema = z.object({ view: runViewSchema, savedAs: viewIdSchema.nullable() });
export type PresentView = z.infer<typeof presentViewSchema>;
