/** `anneal bench`: times a machine with short, ordinary training runs, and adds the results to a benchmark table. */
import fs from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { saveGenerated } from '../../data/examples.ts';
import { describeMethod } from '../../engines/interface/method.ts';
import { jsonText } from '../../formats/json-file.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { whereSchema, type Where } from '../../launch/spec/where.ts';
import { isRemote } from '../../launch/spec/where-flags.ts';
import { freshConfig, networkOf } from '../../models/registry.ts';
import { typed, type CallContext, type Caller, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { AnnealError, cancellation, failure } from '../../system/errors.ts';
import { replaceFile } from '../../system/files.ts';
import { workspacePath } from '../../system/paths.ts';
import { machineName } from '../../system/processes.ts';
import { plural } from '../../system/units.ts';
import type { Settings } from '../../train/settings/settings.ts';
import {
  TIMINGS_TABLE,
  TIMING_MODEL_NAMES,
  TIMING_MODELS,
  type TimingModelName,
} from '../../train/settings/timing-models.ts';
import type { StartEvent } from '../../train/submit.ts';
import { stepFlops } from '../../train/worker/speed.ts';
import type { Summary } from '../../train/worker/summary.ts';
import type { benchmarksContract } from './benchmarks.ts';
import { interactiveInput, requireValidName, installConsent } from './common.ts';
import type { deletionContract } from './deletion.ts';
import type { enginesContract } from './engines.ts';
import type { jobsContract } from './jobs.ts';
import type { launchesContract } from './launches.ts';
import { computeOptions } from './models.ts';
import type { runsContract } from './runs.ts';

type Call = Caller<
  typeof benchmarksContract &
    typeof deletionContract &
    typeof enginesContract &
    typeof jobsContract &
    typeof launchesContract &
    typeof runsContract
>;

// prettier-ignore
const SUMMARY_KEYS = ['device', 'gpu', 'cpu', 'cores', 'engine', 'compiler', 'precision', 'params', 'config', 'step_ms', 'notes'] as const;
const GPU_STEPS = 200;
const TENSORFLOW_VARIANTS: Partial<Settings>[] = [{ precision: 'bf16' }, { xla: 'off' }];

const requestSchema = z.object({
  sizes: z
    .array(z.enum(TIMING_MODEL_NAMES))
    .min(1)
    .default([...TIMING_MODEL_NAMES]),
  where: whereSchema.optional(),
  table: z.string().default(TIMINGS_TABLE),
  ...computeOptions,
  ...installConsent,
  ...interactiveInput,
});
type Request = z.infer<typeof requestSchema>;

function timingOf(size: TimingModelName, summary: Summary, server: string | null) {
  const { batchSize, blockSize } = TIMING_MODELS[size];
  const method = summary.engine === 'portable' ? 'the portable engine' : describeMethod(summary);
  const network = networkOf(freshConfig({ ...TIMING_MODELS[size], vocabSize: summary.vocab_size }));
  const seconds = (summary.step_ms as number) / 1000;
  return {
    machine: server ?? machineName(),
    size,
    // Charts keep rows apart by this and by their GPU.
    test_case: summary.gpu ? method : `${summary.cpu}, ${plural(summary.cores, 'core')}, ${method}`,
    method,
    ...(Object.fromEntries(SUMMARY_KEYS.map((key) => [key, summary[key]])) as Pick<
      Summary,
      (typeof SUMMARY_KEYS)[number]
    >),
    args: { batch_size: batchSize, block_size: blockSize },
    tokens_per_second: Math.round((batchSize * blockSize) / seconds),
    gflops: Number(
      (stepFlops({ network, sequences: batchSize, length: blockSize }) / seconds / 1e9).toPrecision(4),
    ),
    timestamp_utc: new Date().toISOString(),
  };
}
export type Timing = ReturnType<typeof timingOf>;

export const timingsContract = {
  'timings.measure': {
    input: requestSchema,
    output: typed<{ table: string; file: string; results: Timing[] }>(),
    event: typed<StartEvent>(),
  },
} satisfies Contract;

/** A run that fails is kept for its log. Any other is deleted. */
async function timeRun(
  call: Call,
  { engine, device, where, attended, downloadMicromamba }: Request,
  size: TimingModelName,
  variant: Partial<Settings>,
  context: CallContext<StartEvent>,
) {
  const settings = {
    ...TIMING_MODELS[size],
    evalIters: 1,
    evalInterval: GPU_STEPS,
    engine,
    device,
    ...variant,
  };
  const run = { name: `Timing the ${size} model`, data: [saveGenerated('fables.txt')], settings, where };
  const { id } = await call('runs.start', { ...run, attended, downloadMicromamba }, context);
  const ended = (signal?: AbortSignal) => call('jobs.log', { id, follow: true, untilLost: true }, { signal });
  try {
    await call('launches.handOver', { id, attended }, context);
    context.emit({ status: run.name });
    const { state, problem, remote } = await ended(context.signal);
    if (context.signal.aborted) throw cancellation();
    const { summary } = await call('runs.detail', { id });
    if (problem && state === 'failed') throw new AnnealError(problem);
    if (isActive(state) || !summary)
      throw failure(state, `"${run.name}" is ${state}.`, 'Time the machine again.');
    await call('runs.delete', { id, attended }, context);
    return { summary, server: remote?.server ?? null };
  } catch (error) {
    if (!context.signal.aborted) throw error;
    await call('jobs.stop', { id, force: true });
    await ended();
    await call('runs.delete', { id });
    throw cancellation();
  }
}

/** The timing is made of other calls, which it makes through `api`. */
export function timingsHandlers(api: () => Call): Handlers<typeof timingsContract> {
  return {
    async 'timings.measure'(request, context) {
      const call = api();
      const table = requireValidName(request.table);
      const stamp = new Date().toISOString().replace(/\D/g, '');
      const file = workspacePath('benchmarks', 'timings', `${stamp}.json`);
      const results: Timing[] = [];
      // The text is Anneal's own example, so nobody need agree to its upload.
      let where: Where | undefined = isRemote(request.where)
        ? { ...request.where, upload: true }
        : request.where;

      async function measure(size: TimingModelName, variant: Partial<Settings>): Promise<Timing> {
        const { summary, server } = await timeRun(call, { ...request, where }, size, variant, context);
        // The first run has picked the server for all.
        if (server) where = { ...where, on: undefined, server };
        const timing = timingOf(size, summary, server);
        results.push(timing);
        fs.mkdirSync(path.dirname(file), { recursive: true });
        replaceFile(file, jsonText(results));
        return timing;
      }

      const { engine: wanted, device } = request;
      const onGpu = isRemote(where)
        ? device !== 'cpu' && wanted !== 'portable'
        : (await call('engines.forecast', { engine: wanted, device })).hardware.device === 'gpu';
      const length = onGpu ? { steps: GPU_STEPS } : {};
      for (const size of new Set(request.sizes)) {
        const { gpu, precision, engine } = await measure(size, length);
        if (!gpu) continue;
        // XLA and WebGPU take 16 bits by themselves where the GPU has them. TensorFlow does so only when asked.
        if (precision !== 'fp32') await measure(size, { ...length, precision: 'fp32' });
        if (engine === 'native')
          for (const variant of TENSORFLOW_VARIANTS) await measure(size, { ...length, ...variant });
      }
      context.emit({ status: `Adding the results to ${table}` });
      await call('benchmarks.ingest', { paths: [path.dirname(file)], table, machineLevel: null });
      return { table, file, results };
    },
  };
}
