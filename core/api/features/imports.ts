/** The calls that list other tools' logs as runs. */
import { byId, readSpec } from '../../jobs/store/folder.ts';
import { requireJob } from '../../jobs/store/registry.ts';
import { importTaskSchema, type ImportTask } from '../../metrics/import/task.ts';
import { typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { refusal } from '../../system/errors.ts';
import { userPath } from '../../system/paths.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import type { Services } from './common.ts';

export const importsContract = {
  /** Imports, or imports again. Cancelling keeps the runs that are whole by then. */
  'imports.add': sidecarContract.importRuns,
  'imports.task': { input: byId, output: typed<ImportTask>() },
} satisfies Contract;

export function importsHandlers({ sidecars }: Services): Handlers<typeof importsContract> {
  return {
    'imports.add': ({ paths }, context) =>
      sidecars.import(context.signal, (call) => call('importRuns', { paths: paths.map(userPath) }, context)),

    'imports.task'({ id }) {
      const { folder } = requireJob(id);
      const task = importTaskSchema.safeParse(readSpec(folder).task).data;
      if (task) return task;
      const message = `The job in ${folder} is not an imported run, or its job.json is damaged.`;
      throw refusal('damaged-file', message, 'Restore it from a copy, or import its logs again.');
    },
  };
}
