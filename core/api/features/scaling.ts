/** Calls on scaling laws. */
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { userPath } from '../../system/paths.ts';
import type { Services } from '../common.ts';
import { sidecarContract } from '../sidecar-contract.ts';

export const scalingContract = {
  'scaling.survey': sidecarContract.surveyTable,
  'scaling.read': sidecarContract.readPoints,
  'scaling.fit': sidecarContract.fitLaw,
} satisfies Contract;

export function scalingHandlers({ sidecars }: Services): Handlers<typeof scalingContract> {
  const fitter = () => sidecars.reader('fits');
  return {
    'scaling.survey': ({ file }, { signal }) => fitter()('surveyTable', { file: userPath(file) }, { signal }),
    'scaling.read': (input, { signal }) =>
      fitter()('readPoints', { ...input, file: userPath(input.file) }, { signal }),
    'scaling.fit': (input, { signal }) => fitter()('fitLaw', input, { signal }),
  };
}
