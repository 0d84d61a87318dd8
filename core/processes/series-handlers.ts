/** What a sidecar does for jobs' series. It holds the points of one series at a time, however many runs are asked for. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { seriesContract } from '../api/sidecars/series.ts';
import { readCopyNotes } from '../jobs/store/copy-notes.ts';
import { readSpec } from '../jobs/store/folder.ts';
import { jobRegistry, requireJob, type JobEntry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { drawBand } from '../metrics/band.ts';
import { seriesCsv } from '../metrics/csv.ts';
import { seriesOf } from '../metrics/job-series.ts';
import { TOKEN_SERIES, type Axis, type RunFacts } from '../metrics/queries.ts';
import type { Setting } from '../metrics/readers/reader.ts';
import { runTokens, totalTokens } from '../metrics/series.ts';
import type { SeriesStore } from '../metrics/store/store.ts';
import { alongAxis, drawCurve, type Samples } from '../metrics/thin.ts';
import type { Handlers } from '../rpc/protocol.ts';
import { AnnealError, cancellation } from '../system/errors.ts';
import { TRAIN_KIND } from '../train/run/files.ts';
import { tokenCountOf } from '../train/run/tokens.ts';

let scratch = new Float64Array(0);
function inScratch(length: number): Float64Array {
  if (scratch.length < length) scratch = new Float64Array(Math.ceil(1.25 * length));
  return scratch;
}

/** Replaces steps by tokens, or by NaN where those are not known. */
function toTokens({ folder }: JobEntry, store: SeriesStore, steps: Float64Array): Float64Array {
  if (readSpec(folder).kind === TRAIN_KIND) {
    const count = tokenCountOf(folder);
    return steps.map((step) => totalTokens(count, step) ?? runTokens(count, step));
  }
  const counter = store.describe().series.find(({ name }) => TOKEN_SERIES.test(name));
  if (!counter) return steps.fill(NaN);
  const { steps: counted, values } = store.points(counter.name);
  let next = 0;
  return steps.map((step) => {
    while (next < counted.length && counted[next] < step) next++;
    if (counted[next] === step) return values[next];
    const share = (step - counted[next - 1]) / (counted[next] - counted[next - 1]);
    return values[next - 1] + share * (values[next] - values[next - 1]);
  });
}

/** They are valid until the next call. */
function samplesOf(job: JobEntry, store: SeriesStore, name: string, axis: Axis): Samples {
  const { steps, values, seconds } = store.points(name, inScratch);
  if (axis === 'step') return { x: steps, y: values };
  if (axis === 'seconds') return alongAxis(seconds, values);
  return alongAxis(
    store.info(name)?.format === 'gpus' ? steps.fill(NaN) : toTokens(job, store, steps),
    values,
  );
}

/** Opens jobs one after another, and lets other calls in between. */
async function eachJob<T>(
  ids: string[],
  signal: AbortSignal,
  work: (id: string) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  for (const id of ids) {
    if (signal.aborted) throw cancellation();
    results.push(await work(id));
    await nextTurn();
  }
  return results;
}

async function open(id: string) {
  const job = requireJob(id);
  return { job, store: await seriesOf(job) };
}

async function describeIfReadable(id: string) {
  try {
    const job = jobRegistry.byId(id);
    return job && (await seriesOf(job)).describe();
  } catch (error) {
    if (error instanceof AnnealError) return null;
    throw error;
  }
}

export const seriesHandlers: Handlers<typeof seriesContract> = {
  async 'series.list'({ id }) {
    const { job, store } = await open(id);
    const described = store.describe();
    return { ...described, notes: [...readCopyNotes(job.folder), ...described.notes] };
  },

  async 'series.points'({ id, name }) {
    const { steps, values, seconds } = (await open(id)).store.points(name, inScratch);
    return { steps: steps.slice(), values: values.slice(), seconds: seconds.slice() };
  },

  async 'series.curves'({ ids, names, axis, ...drawing }, { signal }) {
    const curves = await eachJob(ids, signal, async (id) => {
      const { job, store } = await open(id);
      return names.map((name) => ({ id, name, ...drawCurve(samplesOf(job, store, name, axis), drawing) }));
    });
    return curves.flat();
  },

  async 'series.bands'({ groups, name, axis, ...drawing }, { signal }) {
    const bands = [];
    for (const ids of groups) {
      const runs = await eachJob(ids, signal, open);
      bands.push(
        drawBand(
          runs.map(
            ({ job, store }) =>
              () =>
                samplesOf(job, store, name, axis),
          ),
          drawing,
        ),
      );
    }
    return bands;
  },

  async 'series.overview'({ ids, finals }, { signal }) {
    const [names, wanted] = [new Set<string>(), new Set(finals)];
    const runs = await eachJob(ids, signal, async (id): Promise<RunFacts> => {
      const { series = [], settings = new Map<string, Setting>() } = (await describeIfReadable(id)) ?? {};
      for (const { name } of series) names.add(name);
      const steps = series.flatMap(({ format, lastStep }) => (format === 'gpus' ? [] : lastStep));
      const asked = series.filter(({ name }) => wanted.has(name));
      return {
        id,
        settings,
        finals: new Map(asked.map(({ name, last, min, max }) => [name, { last, min, max }])),
        lastStep: steps.length > 0 ? Math.max(...steps) : null,
      };
    });
    return { names: [...names], runs };
  },

  async 'series.csv'({ ids, names }, { signal }) {
    const runs = await eachJob(ids, signal, open);
    return seriesCsv(
      runs.map(({ job, store }) => ({ id: job.id, name: jobStatus(job).name, store })),
      names,
    );
  },
};
