/** The API's calls that read a table of runs and fit a scaling law to it. */
import { z } from 'zod';
import { noInput, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { appPath, userPath } from '../../system/paths.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export const scalingContract = {
  /** The path of a real table to try. */
  'scaling.example': { input: noInput, output: z.string() },
  'scaling.survey': sidecarContract.surveyTable,
  'scaling.read': sidecarContract.readPoints,
  'scaling.fit': sidecarContract.fitLaw,
  'scaling.compare': sidecarContract.fitGroups,
} satisfies Contract;

export function scalingHandlers({ sidecars }: Services): Handlers<typeof scalingContract> {
  const fitter = () => sidecars.reader('fits');
  return {
    'scaling.example': () => appPath('resources', 'shakespeare-sweep.csv'),
    'scaling.survey': ({ file }, { signal }) => fitter()('surveyTable', { file: userPath(file) }, { signal }),
    'scaling.read': (input, { signal }) =>
      fitter()('readPoints', { ...input, file: userPath(input.file) }, { signal }),
    'scaling.fit': (input, { signal }) => fitter()('fitLaw', input, { signal }),
    'scaling.compare': (input, { signal }) => fitter()('fitGroups', input, { signal }),
  };
}
