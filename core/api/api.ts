/** Every call that Anneal offers, with its handler. A host creates the API, and only carries messages to it. */
import type { Caller } from '../rpc/protocol.ts';
import { dispatcher } from '../rpc/server.ts';
import { benchmarksContract, benchmarksHandlers } from './features/benchmarks.ts';
import { chartsContract, chartsHandlers } from './features/charts.ts';
import type { Host } from './features/common.ts';
import { deletionContract, deletionHandlers } from './features/deletion.ts';
import { enginesContract, enginesHandlers } from './features/engines.ts';
import { exportContract, exportHandlers } from './features/export.ts';
import { filesContract, filesHandlers } from './features/files.ts';
import { importsContract, importsHandlers } from './features/imports.ts';
import { jobsContract, jobsHandlers } from './features/jobs.ts';
import { launchesContract, launchesHandlers } from './features/launches.ts';
import { modelsContract, modelsHandlers } from './features/models.ts';
import { patternsContract, patternsHandlers } from './features/patterns.ts';
import { runsContract, runsHandlers } from './features/runs.ts';
import { scalingContract, scalingHandlers } from './features/scaling.ts';
import { seriesContract, seriesHandlers } from './features/series.ts';
import { serversContract, serversHandlers } from './features/servers.ts';
import { sweepsContract, sweepsHandlers } from './features/sweeps.ts';
import { textContract, textHandlers } from './features/text.ts';
import { timingsContract, timingsHandlers } from './features/timings.ts';
import { weightsContract, weightsHandlers } from './features/weights.ts';
import { workspaceContract, workspaceHandlers } from './features/workspace.ts';
import { Sidecars } from './sidecars/pool.ts';

const contract = {
  ...benchmarksContract,
  ...chartsContract,
  ...deletionContract,
  ...enginesContract,
  ...exportContract,
  ...filesContract,
  ...importsContract,
  ...jobsContract,
  ...launchesContract,
  ...modelsContract,
  ...patternsContract,
  ...runsContract,
  ...scalingContract,
  ...seriesContract,
  ...serversContract,
  ...sweepsContract,
  ...textContract,
  ...timingsContract,
  ...weightsContract,
  ...workspaceContract,
};
export type Api = typeof contract;
export type Call = Caller<Api>;

/** Closing ends the host's sidecars. Jobs go on. */
export function createApi(host: Host = {}): { call: Call; close: () => void } {
  const services = { host, sidecars: new Sidecars() };
  const call: Call = dispatcher(contract, {
    ...benchmarksHandlers(services),
    ...chartsHandlers(services),
    ...deletionHandlers,
    ...enginesHandlers,
    ...exportHandlers(services),
    ...filesHandlers(services),
    ...importsHandlers(services),
    ...jobsHandlers,
    ...launchesHandlers,
    ...modelsHandlers(services),
    ...patternsHandlers(services),
    ...runsHandlers(services),
    ...scalingHandlers(services),
    ...seriesHandlers(services),
    ...serversHandlers,
    ...sweepsHandlers(services),
    ...textHandlers(services),
    ...timingsHandlers(() => call),
    ...weightsHandlers(services),
    ...workspaceHandlers(services),
  });
  return { call, close: () => services.sidecars.close() };
}
