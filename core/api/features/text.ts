/** The API's calls about training text: an overview of chosen files, and the examples. */
import { z } from 'zod';
import { saveDataset, saveGenerated, tinyShakespeare } from '../../data/examples.ts';
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export const textContract = {
  'text.overview': sidecarContract.overview,
  /** Saves an example into the workspace and returns its path. A download reports how far it is. */
  'text.example': {
    input: z.object({ name: z.enum(['fables', 'shakespeare']) }),
    output: z.string(),
    event: z.number().nullable(),
  },
} satisfies Contract;

export function textHandlers({ sidecars }: Services): Handlers<typeof textContract> {
  return {
    'text.overview': (input, { signal }) => sidecars.reader('text')('overview', input, { signal }),
    'text.example': ({ name }, { signal, emit }) =>
      name === 'fables' ? saveGenerated('fables.txt') : saveDataset(tinyShakespeare(), emit, signal),
  };
}
