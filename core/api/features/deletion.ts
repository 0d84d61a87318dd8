/** The calls that delete jobs and sweeps, here and on their servers. */
import path from 'node:path';
import { z } from 'zod';
import { deleteJob } from '../../jobs/control.ts';
import { byId } from '../../jobs/store/folder.ts';
import { requireJob } from '../../jobs/store/registry.ts';
import { jobStatus } from '../../jobs/store/state.ts';
import { placementsOf, removeFromServers, type RemoteEvent } from '../../launch/client.ts';
import { LAUNCH_KIND } from '../../launch/placement/submit.ts';
import { OUTPUT_FOLDER } from '../../launch/spec/artifacts.ts';
import { typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { deleteSweep } from '../../sweep/control.ts';
import { COMMAND_KIND, RESULT_FILE } from '../../sweep/external/task.ts';
import { requireSweep, sweepJobFolders } from '../../sweep/record.ts';
import { RUN_OUTPUTS } from '../../train/run/files.ts';
import { interactiveInput } from './common.ts';

const OUTPUTS: Partial<Record<string, string[]>> = {
  [COMMAND_KIND]: [RESULT_FILE],
  [LAUNCH_KIND]: [OUTPUT_FOLDER],
};

/** It returns notes on what had to stay. */
const deletion = {
  input: byId.extend({ forget: z.boolean().default(false), ...interactiveInput }),
  output: typed<string[]>(),
  event: typed<RemoteEvent>(),
};

/** `runs.delete` takes a job of any kind. */
export const deletionContract = { 'runs.delete': deletion, 'sweeps.delete': deletion } satisfies Contract;

export const deletionHandlers: Handlers<typeof deletionContract> = {
  async 'runs.delete'({ id, forget, attended }, context) {
    const entry = requireJob(id);
    const places = placementsOf([entry.folder]);
    await deleteJob(entry, OUTPUTS[jobStatus(entry).kind] ?? RUN_OUTPUTS, forget);
    return removeFromServers(places, { attended, ...context });
  },

  async 'sweeps.delete'({ id, forget, attended }, context) {
    const entry = requireSweep(id);
    // A job's folder lies two levels below its sweep's.
    const places = placementsOf(sweepJobFolders(entry.folder)).map((place) => ({
      ...place,
      folder: path.posix.resolve(place.folder, '../..'),
    }));
    await deleteSweep(entry, forget);
    return removeFromServers(places, { attended, ...context });
  },
};
