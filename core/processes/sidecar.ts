/** The entry point of a sidecar. */
import { sidecarContract } from '../api/sidecars/contract.ts';
import { detectDropKind } from '../api/sidecars/drop-kind.ts';
import { figurePdf } from '../charts/pdf.ts';
import { describeSources } from '../data/sources.ts';
import type { EngineChoice } from '../engines/interface/choice.ts';
import { evaluateModel } from '../infer/tasks/evaluate-model.ts';
import { loadForInference, type LoadedEngine } from '../infer/loaded-model.ts';
import { sample } from '../infer/sample.ts';
import { requireJob, type JobEntry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { MetricColumns } from '../metrics/columns.ts';
import { importRuns } from '../metrics/import/import-runs.ts';
import { MetricsReader } from '../metrics/log.ts';
import { metricsCsv, toSeries } from '../metrics/series.ts';
import { dispatcher } from '../rpc/server.ts';
import { describeModel } from '../train/describe-model.ts';
import { planRun } from '../train/plan.ts';
import { tokenCountOf, tokenizerHashOf } from '../train/run/tokens.ts';
import { unpackIfPack } from '../weights/pack/cache.ts';
import { cleanUp, diskUsage } from '../workspace/disk-usage.ts';
import { patternHandlers } from './pattern-handlers.ts';
import { seriesHandlers } from './series-handlers.ts';
import { serveHost, unlessCancelled } from './serve-host.ts';
import { sweepHandlers } from './sweep-handlers.ts';

const MAX_FOLLOWED_RUNS = 24;

/** A host sends a sidecar one choice only: TensorFlow loads once per process. */
let loading: Promise<LoadedEngine> | undefined;
const engineFor = (choice: EngineChoice) =>
  (loading ??= loadForInference(choice).catch((error: unknown) => {
    // A card that is busy now may be free at the next call.
    loading = undefined;
    throw error;
  }));

/** By id, the most recently used last. */
const followed = new Map<string, MetricColumns>();

function columnsOf({ id, folder }: JobEntry): MetricColumns {
  const columns = followed.get(id) ?? new MetricColumns(folder);
  followed.delete(id);
  followed.set(id, columns);
  for (const stale of [...followed.keys()].slice(0, -MAX_FOLLOWED_RUNS)) followed.delete(stale);
  return columns.catchUp();
}

const call = dispatcher(sidecarContract, {
  ...sweepHandlers,
  ...seriesHandlers,
  ...patternHandlers,
  recognise: ({ paths }) => detectDropKind(paths),
  overview: (text) => describeSources(text.data, text),

  plan: ({ request, hardware, text }, { signal }) =>
    unlessCancelled(signal, () => planRun(request, hardware, text)),

  series({ id, points }) {
    const job = requireJob(id);
    const count = tokenCountOf(job.folder);
    const curves = toSeries(columnsOf(job), count.tokensPerStep, points);
    return { ...curves, ...count, tokenizerHash: tokenizerHashOf(job.folder) };
  },

  metricsCsv: ({ ids }) =>
    metricsCsv(
      ids.map(requireJob).map((job) => {
        const { rows } = new MetricsReader(job.folder).catchUp();
        return { id: job.id, name: jobStatus(job).name, count: tokenCountOf(job.folder), rows };
      }),
    ),

  importRuns: ({ paths }, { emit }) => importRuns(paths, emit),
  drawPdf: ({ figures }) => figurePdf(figures),
  disk: diskUsage,
  clean: ({ kinds }, { emit }) => cleanUp(kinds, emit),
  describe: async ({ checkpoint }) => describeModel(await unpackIfPack(checkpoint)),

  sample: async (input, context) =>
    sample(await engineFor(input.choice), await unpackIfPack(input.checkpoint), input, context),

  evaluate: async (input, context) =>
    evaluateModel(await engineFor(input.choice), await unpackIfPack(input.checkpoint), input, context),
});

serveHost(call);
