/** What can be asked of a table. */
import { z } from 'zod';
import { OPERATORS } from './operators.ts';

const filterSchema = z.object({
  column: z.string(),
  operator: z.enum(OPERATORS),
  value: z.string().default(''),
});
export type Filter = z.infer<typeof filterSchema>;

export const ROW_KINDS = ['repetitions', 'aggregates', 'failed'] as const;
export type RowKind = (typeof ROW_KINDS)[number];

export const selectionSchema = z.object({
  table: z.string(),
  from: z.enum(['results', 'files']).default('results'),
  filters: z.array(filterSchema).default([]),
  kind: z.enum(ROW_KINDS).optional(),
});
export type Selection = z.infer<typeof selectionSchema>;

export const rowsSchema = selectionSchema.extend({
  /** All, if absent. */
  columns: z.array(z.string()).optional(),
  sort: z.object({ column: z.string(), descending: z.boolean() }).optional(),
});
export type RowsQuery = z.infer<typeof rowsSchema>;

export const summarySchema = selectionSchema.extend({
  groups: z.array(z.string()),
  metric: z.string(),
  /** Whether kinds of rows, and metric families, may share a group. */
  mix: z.boolean().default(false),
});
export type SummaryQuery = z.infer<typeof summarySchema>;

export const sqlSchema = z.object({ table: z.string(), sql: z.string() });

export const EXPORT_FORMATS = ['csv', 'parquet', 'json'] as const;
export type ExportFormat = (typeof EXPORT_FORMATS)[number];

/** An integer that a double cannot hold is its text. */
export type Cell = string | number | boolean | null;

export interface Rows {
  columns: { name: string; isNumeric: boolean }[];
  rows: Cell[][];
}
