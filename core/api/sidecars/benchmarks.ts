/** The calls on benchmark tables that hosts hand to sidecars. */
import { z } from 'zod';
import type { previewIngest } from '../../benchmarks/plan.ts';
import type { Comparison } from '../../benchmarks/query/comparison.ts';
import * as requests from '../../benchmarks/query/requests.ts';
import type { firstRows, readPage, sourceFileDetails } from '../../benchmarks/query/results.ts';
import { typed, type Contract } from '../../rpc/protocol.ts';
import { replaceInput } from '../../system/output-rules.ts';
import type { Progress } from '../../system/progress.ts';

const request = z.object({
  paths: z.array(z.string()).default([]),
  runs: z.boolean().default(false),
  remove: z.array(z.string()).default([]),
  table: z.string().optional(),
  machineLevel: z.int().nonnegative().nullable().optional(),
  defaultLevel: z.int().nonnegative().optional(),
  replace: z.record(z.string(), z.boolean()).optional(),
  profile: z.string().optional(),
  encoding: z.string().optional(),
  decimal: z.enum(['.', ',']).optional(),
});

/** `staging` is a hidden folder beside `out`. */
export const ingestContract = {
  preview: { input: request, output: typed<ReturnType<typeof previewIngest>>() },
  ingest: {
    input: request.extend({ ...replaceInput, out: z.string().optional(), staging: z.string().optional() }),
    /** The report as JSON, which for many files crosses several times faster than it would as objects. */
    output: z.string(),
    event: typed<Progress>(),
  },
} satisfies Contract;

const resultOf = <Query extends (...args: never[]) => unknown>() => typed<Awaited<ReturnType<Query>>>();

export const queryContract = {
  page: { input: requests.pageSchema, output: resultOf<typeof readPage>() },
  filled: { input: requests.selectionSchema, output: z.array(z.string()) },
  choices: { input: requests.selectionSchema.extend({ column: z.string() }), output: z.array(z.string()) },
  summary: { input: requests.summarySchema, output: resultOf<typeof firstRows>() },
  comparison: { input: requests.comparisonSchema, output: typed<Comparison | null>() },
  sql: { input: requests.sqlSchema, output: resultOf<typeof firstRows>() },
  source: {
    input: z.object({ table: z.string(), label: z.string() }),
    output: resultOf<typeof sourceFileDetails>(),
  },
  export: { input: requests.exportSchema.extend({ file: z.string() }), output: z.object({ rows: z.int() }) },
} satisfies Contract;
