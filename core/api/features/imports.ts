/** The call that lists other tools' logs as runs. */
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { userPath } from '../../system/paths.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export const importsContract = {
  /** Imports, or imports again. Cancelling keeps the runs that are whole by then. */
  'imports.add': sidecarContract.importRuns,
} satisfies Contract;

export function importsHandlers({ sidecars }: Services): Handlers<typeof importsContract> {
  return {
    'imports.add': ({ paths }, context) =>
      sidecars.import(context.signal, (call) => call('importRuns', { paths: paths.map(userPath) }, context)),
  };
}
