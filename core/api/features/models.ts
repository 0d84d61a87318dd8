/** Calls on checkpoints, ours and other people's. */
import { z } from 'zod';
import { inferenceChoice } from '../../engine/select.ts';
import { fetchedModels, fetchModel, type FetchedModel } from '../../hub/fetch.ts';
import { checkSampling } from '../../infer/sampling-options.ts';
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { teller, type Progress } from '../../system/progress.ts';
import { nothing, typed, type Services } from '../common.ts';
import { evaluationSchema, samplingSchema, sidecarContract } from '../sidecar-contract.ts';

export const engineWanted = { engine: z.enum(['auto', 'native', 'portable']).default('auto') };

export const modelsContract = {
  'models.describe': sidecarContract.describe,
  'models.fetch': {
    input: z.object({ name: z.string() }),
    output: typed<FetchedModel>(),
    event: typed<Progress>(),
  },
  'models.fetched': { input: nothing, output: typed<FetchedModel[]>() },
  'models.sample': { ...sidecarContract.sample, input: samplingSchema.extend(engineWanted) },
  'models.evaluate': { ...sidecarContract.evaluate, input: evaluationSchema.extend(engineWanted) },
} satisfies Contract;

export function modelsHandlers({ sidecars }: Services): Handlers<typeof modelsContract> {
  return {
    'models.describe': (input, { signal }) => sidecars.reader('text')('describe', input, { signal }),

    'models.fetch': ({ name }, { signal, emit }) => fetchModel(name, teller(emit), signal),
    'models.fetched': fetchedModels,

    'models.sample'({ engine, ...input }, context) {
      checkSampling(input);
      const choice = inferenceChoice(engine);
      return sidecars.inference(choice)('sample', { ...input, choice }, context);
    },

    'models.evaluate'({ engine, ...input }, context) {
      const choice = inferenceChoice(engine);
      return sidecars.inference(choice)('evaluate', { ...input, choice }, context);
    },
  };
}
