/** The work on benchmark tables that hosts hand to sidecars. */
import { z } from 'zod';
import type { SourcePreview } from '../../benchmarks/plan.ts';
import type { Comparison } from '../../benchmarks/query/comparison.ts';
import {
  EXPORT_FORMATS,
  ROW_KINDS,
  rowsSchema,
  selectionSchema,
  sqlSchema,
  summarySchema,
  type Rows,
} from '../../benchmarks/query/requests.ts';
import type { Page } from '../../benchmarks/query/results.ts';
import { typed, type Contract } from '../../rpc/protocol.ts';
import type { Progress } from '../../system/progress.ts';

const request = z.object({
  paths: z.array(z.string()).default([]),
  runs: z.boolean().default(false),
  remove: z.array(z.string()).default([]),
  table: z.string().optional(),
  machineLevel: z.int().nonnegative().nullable().optional(),
  profile: z.string().optional(),
  encoding: z.string().optional(),
  decimal: z.enum(['.', ',']).optional(),
});

/** `staging` is a hidden folder beside `out`. */
export const ingestWork = {
  preview: { input: request, output: typed<{ sources: SourcePreview[]; replaces: string[] }>() },
  ingest: {
    input: request.extend({ out: z.string().optional(), staging: z.string().optional() }),
    /** The report as JSON, which for many files crosses several times faster than it would as objects. */
    output: z.string(),
    event: typed<Progress>(),
  },
} satisfies Contract;

const shown = typed<Rows & { isCut: boolean }>();
const experiment = z.object({ key: z.array(z.string().nullable()), kind: z.enum(ROW_KINDS) });

export const exportSchema = z.object({
  what: z.union([sqlSchema, summarySchema, rowsSchema]),
  format: z.enum(EXPORT_FORMATS),
});

export const queryWork = {
  page: {
    input: rowsSchema.extend({ first: z.int().nonnegative(), count: z.int().min(1).max(1000) }),
    output: typed<Page>(),
  },
  filled: { input: selectionSchema, output: z.array(z.string()) },
  choices: { input: selectionSchema.extend({ column: z.string() }), output: z.array(z.string()) },
  summary: { input: summarySchema, output: shown },
  comparison: {
    input: selectionSchema.extend({
      experiment: experiment.optional(),
      metric: z.string().optional(),
      axis: z.string().optional(),
    }),
    output: typed<Comparison | null>(),
  },
  sql: { input: sqlSchema, output: shown },
  /** A row's file: its line of the report, and the start of its text if that is still there. */
  source: {
    input: z.object({ table: z.string(), label: z.string() }),
    output: typed<{ path: string; format: string | null; remarks: string[]; text: string | null }>(),
  },
  export: { input: exportSchema.extend({ file: z.string() }), output: z.object({ rows: z.int() }) },
} satisfies Contract;
