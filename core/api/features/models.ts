/** Calls on checkpoints, ours and other people's, and fetches from Hugging Face. */
import { z } from 'zod';
import { DEVICE_OPTIONS, ENGINE_OPTIONS } from '../../engines/interface/names.ts';
import { inferenceChoice } from '../../engines/select.ts';
import { fetchDataset, type FetchedDataset } from '../../hub/datasets.ts';
import { fetchedModels, fetchModel, fetchTokenizer, type FetchedModel } from '../../hub/fetch.ts';
import type { ModelEvaluation } from '../../infer/tasks/evaluate-model.ts';
import type { Sample } from '../../infer/sample.ts';
import { checkSampling } from '../../infer/sampling-options.ts';
import { saveExampleTask } from '../../infer/tasks/example.ts';
import { noInput, typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { throttleProgress, type Progress } from '../../system/progress.ts';
import { withHeldCheckpoint } from '../../train/run/hold.ts';
import { evaluationSchema, samplingSchema, sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export const engineInput = { engine: z.literal(ENGINE_OPTIONS).default('auto') };
export const computeOptions = { ...engineInput, device: z.literal(DEVICE_OPTIONS).default('auto') };

export const modelsContract = {
  'models.describe': sidecarContract.describe,
  'models.fetch': {
    input: z.object({ name: z.string() }),
    output: typed<FetchedModel>(),
    event: typed<Progress>(),
  },
  'models.fetchTokenizer': {
    input: z.object({ name: z.string() }),
    output: typed<FetchedModel>(),
    event: typed<Progress>(),
  },
  'datasets.fetch': {
    input: z.object({ name: z.string(), maxSize: z.number().optional(), subset: z.string().optional() }),
    output: typed<FetchedDataset>(),
    event: typed<Progress>(),
  },
  'models.fetched': { input: noInput, output: typed<FetchedModel[]>() },
  'models.sample': {
    ...sidecarContract.sample,
    input: samplingSchema.extend(computeOptions),
    output: typed<Sample & { checkpoint: string }>(),
  },
  'models.evaluate': {
    ...sidecarContract.evaluate,
    input: evaluationSchema.extend(computeOptions),
    output: typed<ModelEvaluation & { checkpoint: string }>(),
  },
  'models.exampleTask': { input: noInput, output: z.string() },
} satisfies Contract;

export function modelsHandlers({ sidecars }: Services): Handlers<typeof modelsContract> {
  return {
    'models.describe': (input, { signal }) =>
      withHeldCheckpoint(input.checkpoint, (checkpoint) =>
        sidecars.reader('text')('describe', { checkpoint }, { signal }),
      ),

    'models.fetch': ({ name }, { signal, emit }) => fetchModel(name, throttleProgress(emit), signal),
    'models.fetchTokenizer': ({ name }, { signal, emit }) =>
      fetchTokenizer(name, throttleProgress(emit), signal),
    'datasets.fetch': (request, { signal, emit }) => fetchDataset(request, throttleProgress(emit), signal),
    'models.fetched': fetchedModels,

    async 'models.sample'({ engine, device, ...input }, context) {
      checkSampling(input);
      const choice = await inferenceChoice({ engine, device });
      return withHeldCheckpoint(input.checkpoint, async (checkpoint) => ({
        ...(await sidecars.inference(choice)('sample', { ...input, checkpoint, choice }, context)),
        checkpoint,
      }));
    },

    async 'models.evaluate'({ engine, device, ...input }, context) {
      const choice = await inferenceChoice({ engine, device });
      return withHeldCheckpoint(input.checkpoint, async (checkpoint) => ({
        ...(await sidecars.inference(choice)('evaluate', { ...input, checkpoint, choice }, context)),
        checkpoint,
      }));
    },

    'models.exampleTask': saveExampleTask,
  };
}
