/** Every call that a host offers. The window, the terminal and both transports take their types from here. */
import { benchmarksContract } from './features/benchmarks.ts';
import { enginesContract } from './features/engines.ts';
import { filesContract } from './features/files.ts';
import { jobsContract } from './features/jobs.ts';
import { launchesContract } from './features/launches.ts';
import { modelsContract } from './features/models.ts';
import { runsContract } from './features/runs.ts';
import { scalingContract } from './features/scaling.ts';
import { serversContract } from './features/servers.ts';
import { sweepsContract } from './features/sweeps.ts';
import { textContract } from './features/text.ts';
import { timingsContract } from './features/timings.ts';
import { weightsContract } from './features/weights.ts';
import { workspaceContract } from './features/workspace.ts';

export const contract = {
  ...benchmarksContract,
  ...enginesContract,
  ...filesContract,
  ...jobsContract,
  ...launchesContract,
  ...modelsContract,
  ...runsContract,
  ...scalingContract,
  ...serversContract,
  ...sweepsContract,
  ...textContract,
  ...timingsContract,
  ...weightsContract,
  ...workspaceContract,
};
export type Api = typeof contract;
