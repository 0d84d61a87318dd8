/** The product behind its contract. A host creates one, and only carries messages to it. */
import type { Caller } from '../rpc/protocol.ts';
import { dispatcher } from '../rpc/server.ts';
import { contract, type Api } from './contract.ts';
import { benchmarksHandlers } from './features/benchmarks.ts';
import type { Host } from './features/common.ts';
import { enginesHandlers } from './features/engines.ts';
import { filesHandlers } from './features/files.ts';
import { jobsHandlers } from './features/jobs.ts';
import { launchesHandlers } from './features/launches.ts';
import { modelsHandlers } from './features/models.ts';
import { runsHandlers } from './features/runs.ts';
import { scalingHandlers } from './features/scaling.ts';
import { serversHandlers } from './features/servers.ts';
import { sweepsHandlers } from './features/sweeps.ts';
import { textHandlers } from './features/text.ts';
import { timingsHandlers } from './features/timings.ts';
import { weightsHandlers } from './features/weights.ts';
import { workspaceHandlers } from './features/workspace.ts';
import { Sidecars } from './sidecars/pool.ts';

export type Call = Caller<Api>;

/** Closing ends the host's sidecars. Jobs go on. */
export function createApi(host: Host = {}): { call: Call; close: () => void } {
  const services = { host, sidecars: new Sidecars() };
  const call: Call = dispatcher(contract, {
    ...benchmarksHandlers(services),
    ...enginesHandlers(),
    ...filesHandlers(services),
    ...jobsHandlers,
    ...launchesHandlers,
    ...modelsHandlers(services),
    ...runsHandlers(services),
    ...scalingHandlers(services),
    ...serversHandlers,
    ...sweepsHandlers(services),
    ...textHandlers(services),
    ...timingsHandlers(() => call),
    ...weightsHandlers(services),
    ...workspaceHandlers(services),
  });
  return { call, close: () => services.sidecars.close() };
}
