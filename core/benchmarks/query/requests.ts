/** The requests that can be made of a stored table, and the shape of their results. */
import { z } from 'zod';
import { OPERATORS } from './operators.ts';

const filterSchema = z.object({
  column: z.string(),
  operator: z.enum(OPERATORS),
  value: z.string().default(''),
});
export type Filter = z.infer<typeof filterSchema>;

const ROW_KINDS = ['repetitions', 'aggregates', 'failed'] as const;
export type RowKind = (typeof ROW_KINDS)[number];

export const selectionSchema = z.object({
  table: z.string(),
  from: z.enum(['results', 'files']).default('results'),
  filters: z.array(filterSchema).default([]),
  kind: z.enum(ROW_KINDS).optional(),
});
export type Selection = z.infer<typeof selectionSchema>;

export const rowsSchema = selectionSchema.extend({
  /** All columns if absent. */
  columns: z.array(z.string()).optional(),
  sort: z.object({ column: z.string(), descending: z.boolean() }).optional(),
});
export type RowsQuery = z.infer<typeof rowsSchema>;

export const pageSchema = rowsSchema.extend({
  first: z.int().nonnegative(),
  count: z.int().min(1).max(1000),
});
export type PageQuery = z.infer<typeof pageSchema>;

export const summarySchema = selectionSchema.extend({
  groups: z.array(z.string()),
  metric: z.string(),
  /** Whether kinds of rows, and metric families, may share a group. */
  mix: z.boolean().default(false),
});
export type SummaryQuery = z.infer<typeof summarySchema>;

/** What the user has chosen to chart. The comparison chooses the rest. */
export const comparisonSchema = selectionSchema.extend({
  experiment: z.object({ key: z.array(z.string().nullable()), kind: z.enum(ROW_KINDS) }).optional(),
  metric: z.string().optional(),
  axis: z.string().optional(),
  /** Which value of the metric ranks first. */
  best: z.enum(['lowest', 'highest']).optional(),
});
export type ComparisonQuery = z.infer<typeof comparisonSchema>;

export const sqlSchema = z.object({ table: z.string(), sql: z.string() });

export const EXPORT_FORMATS = ['csv', 'parquet', 'json'] as const;
export const exportSchema = z.object({
  what: z.union([sqlSchema, summarySchema, rowsSchema]),
  format: z.enum(EXPORT_FORMATS),
});
export type ExportQuery = z.infer<typeof exportSchema>;

/** An integer that a double cannot hold is given as text. */
export type Cell = string | number | boolean | null;

export interface Rows {
  columns: { name: string; isNumeric: boolean }[];
  rows: Cell[][];
}
