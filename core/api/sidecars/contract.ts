/** The work that hosts hand to sidecars, because it computes or reads a lot. */
import { z } from 'zod';
import type { Ranking } from '../../charts/bars.ts';
import type { Figure } from '../../charts/figure.ts';
import type { TextOverview } from '../../data/sources.ts';
import type { Hardware } from '../../engines/choose-layout.ts';
import { engineChoiceSchema } from '../../engines/interface/choice.ts';
import type { ModelEvaluation } from '../../infer/tasks/evaluate-model.ts';
import type { Sample } from '../../infer/sample.ts';
import { byId } from '../../jobs/store/folder.ts';
import type { ImportProgress, ImportResult } from '../../metrics/import/result.ts';
import type { RunSeries } from '../../metrics/series.ts';
import { noInput, typed, type Contract } from '../../rpc/protocol.ts';
import type { Fit } from '../../scaling/fit.ts';
import type { GroupedFits } from '../../scaling/groups.ts';
import type { TableDescription, TablePoints } from '../../scaling/points.ts';
import { sweepRequestSchema } from '../../sweep/design/schema.ts';
import type { RemoteTexts } from '../../sweep/input-planner.ts';
import type { Proposal } from '../../sweep/next/propose.ts';
import type { SweepPlan } from '../../sweep/plan.ts';
import type { SweepCurves } from '../../sweep/results/figures.ts';
import type { SweepReport, SweepRow } from '../../sweep/results/report.ts';
import type { ModelInfo } from '../../train/describe-model.ts';
import type { RunPlan, RemoteTextInfo } from '../../train/plan.ts';
import type { RunSources } from '../../train/run/files.ts';
import { runRequestSchema, textSchema } from '../../train/settings/schema.ts';
import { CLEANUP_KIND_NAMES } from '../../workspace/cleanup-kinds.ts';
import type { DiskUsage } from '../../workspace/disk-usage.ts';
import type { DropKind } from './drop-kind.ts';
import { patternsContract } from './patterns.ts';
import { seriesContract } from './series.ts';

export const samplingSchema = z.object({
  checkpoint: z.string(),
  prompt: z.string().max(1_000_000).default(''),
  /** A chat to reply to, in the place of the prompt. */
  messages: z
    .array(z.object({ role: z.string(), content: z.string().max(1_000_000) }))
    .min(1)
    .optional(),
  ignoreEos: z.boolean().default(false),
  maxTokens: z.number(),
  temperature: z.number(),
  topK: z.number(),
  seed: z.number(),
});

export const evaluationSchema = textSchema.extend({
  checkpoint: z.string(),
  data: textSchema.shape.data.default([]),
  tasks: z.array(z.string()).optional(),
  logSamples: z.boolean().optional(),
  eos: z.enum(['on', 'off']).optional(),
  blockSize: z.number().optional(),
});

const planning = { hardware: typed<Hardware>(), text: typed<RemoteTextInfo>().optional() };
const onEngine = { choice: engineChoiceSchema };

const positive = z.number().positive();
const byPoints = z.object({
  points: z.array(z.object({ params: positive, tokens: positive, loss: positive })),
});
const byFile = z.object({ file: z.string() });

export const sweepSidecarContract = {
  planSweep: {
    input: z.object({
      request: sweepRequestSchema,
      hardware: planning.hardware,
      texts: typed<RemoteTexts>().optional(),
    }),
    output: typed<SweepPlan>(),
  },
  listSweeps: { input: noInput, output: typed<SweepRow[]>() },
  sweepReport: { input: byId, output: typed<SweepReport>() },
  /** `series` chooses among an external trainer's. Without it, that of the loss is drawn. */
  sweepCurves: { input: byId.extend({ series: z.string().optional() }), output: typed<SweepCurves>() },
  refreshResults: { input: byId, output: z.void() },
  proposeRun: { input: byId.extend({ compute: positive.optional() }), output: typed<Proposal>() },
  surveyTable: { input: byFile, output: typed<TableDescription>() },
  readPoints: {
    input: byFile.extend({
      columns: z.object({ params: z.string(), tokens: z.string(), loss: z.string() }).partial().optional(),
      where: z.array(z.object({ column: z.string(), value: z.string() })).optional(),
      by: z.object({ column: z.string(), control: z.string().optional() }).optional(),
    }),
    output: typed<TablePoints>(),
  },
  fitLaw: { input: byPoints, output: typed<Fit>() },
  fitGroups: { input: byPoints.extend({ groups: z.array(z.string()) }), output: typed<GroupedFits>() },
} satisfies Contract;

export const sidecarContract = {
  ...sweepSidecarContract,
  ...seriesContract,
  ...patternsContract,
  recognise: { input: z.object({ paths: z.array(z.string()).min(1) }), output: typed<DropKind>() },
  overview: { input: textSchema, output: typed<TextOverview>() },
  plan: {
    input: z.object({ request: runRequestSchema, ...planning }),
    output: typed<{ plan: RunPlan; sources: RunSources }>(),
  },
  series: { input: byId.extend({ points: z.int().min(2).max(10_000) }), output: typed<RunSeries>() },
  metricsCsv: { input: z.object({ ids: z.array(byId.shape.id) }), output: z.string() },
  importRuns: {
    input: z.object({ paths: z.array(z.string()).min(1) }),
    output: typed<ImportResult>(),
    event: typed<ImportProgress>(),
  },
  drawPdf: {
    input: z.object({ figures: z.array(typed<Figure | Ranking>()).min(1) }),
    output: typed<Uint8Array>(),
  },
  describe: { input: z.object({ checkpoint: z.string() }), output: typed<ModelInfo>() },
  sample: { input: samplingSchema.extend(onEngine), output: typed<Sample>(), event: z.string() },
  evaluate: { input: evaluationSchema.extend(onEngine), output: typed<ModelEvaluation>(), event: z.number() },
  disk: { input: z.object({}), output: typed<DiskUsage>() },
  /** Returns the bytes that it has freed. */
  clean: {
    input: z.object({ kinds: z.array(z.enum(CLEANUP_KIND_NAMES)) }),
    output: z.number(),
    event: z.string(),
  },
} satisfies Contract;
