/** Calls on sweeps. */
import { z } from 'zod';
import type { InstallProgress } from '../../engine/install.ts';
import type { Entry } from '../../jobs/folder-registry.ts';
import { isActive } from '../../jobs/job-state.ts';
import { keepSupervisor } from '../../jobs/supervisor-client.ts';
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { deleteSweep, openSweep, renameSweep, stopSweep } from '../../sweep/control.ts';
import { dryRun, startSweep, type DryRun, type StartedSweep, type SweepPlanner } from '../../sweep/launch.ts';
import { requireSweep } from '../../sweep/record.ts';
import type { SweepReport } from '../../sweep/report.ts';
import { sweepRequestSchema, type SweepRequest } from '../../sweep/request.ts';
import { readSweepFile } from '../../sweep/sweep-file.ts';
import { userPath } from '../../system/paths.ts';
import { absolute, byId, checkedName, installConsent, typed, type Services } from '../common.ts';
import { sidecarContract } from '../sidecar-contract.ts';

export const sweepsContract = {
  'sweeps.readFile': { input: z.object({ file: z.string() }), output: typed<SweepRequest>() },
  /** What starting would do. */
  'sweeps.plan': { input: sweepRequestSchema, output: typed<DryRun>() },
  /** Starts a sweep, or adds to and resumes the one in `out`. */
  'sweeps.start': {
    input: sweepRequestSchema.extend({ ...installConsent, adoptEnvironment: z.boolean().default(false) }),
    output: typed<StartedSweep>(),
    event: typed<InstallProgress>(),
  },
  'sweeps.open': { input: z.object({ folder: z.string() }), output: typed<Entry>() },
  'sweeps.list': sidecarContract.listSweeps,
  'sweeps.get': { input: byId, output: typed<SweepReport>() },
  'sweeps.curves': sidecarContract.sweepCurves,
  'sweeps.stop': { input: byId.extend({ force: z.boolean().default(false) }), output: z.void() },
  'sweeps.rename': { input: byId.extend({ name: z.string() }), output: z.void() },
  'sweeps.delete': { input: byId, output: z.void() },
} satisfies Contract;

export function sweepsHandlers({ sidecars }: Services): Handlers<typeof sweepsContract> {
  const planner =
    (request: SweepRequest, signal: AbortSignal): SweepPlanner =>
    (hardware) =>
      sidecars.reader('text')('planSweep', { request, hardware }, { signal });
  const metrics = () => sidecars.reader('metrics');

  return {
    'sweeps.readFile': ({ file }) => readSweepFile(userPath(file)),

    'sweeps.plan'(given, { signal }) {
      const request = absolute(given);
      return dryRun(request, planner(request, signal));
    },

    async 'sweeps.start'({ downloadMicromamba, adoptEnvironment, ...given }, context) {
      const request = absolute(given);
      const options = { downloadMicromamba, adoptEnvironment, ...context };
      const started = await startSweep(request, planner(request, context.signal), options);
      await metrics()('refreshResults', { id: started.id });
      return started;
    },

    'sweeps.open': ({ folder }) => openSweep(userPath(folder)),

    async 'sweeps.list'(input, { signal }) {
      const sweeps = await metrics()('listSweeps', input, { signal });
      if (sweeps.some(({ state }) => isActive(state))) await keepSupervisor();
      return sweeps;
    },

    async 'sweeps.get'(input, { signal }) {
      const report = await metrics()('sweepReport', input, { signal });
      if (isActive(report.state)) await keepSupervisor();
      return report;
    },

    'sweeps.curves': (input, { signal }) => metrics()('sweepCurves', input, { signal }),
    'sweeps.stop': ({ id, force }) => stopSweep(requireSweep(id), force),
    'sweeps.rename': ({ id, name }) => renameSweep(requireSweep(id), checkedName(name)),
    'sweeps.delete': ({ id }) => deleteSweep(requireSweep(id)),
  };
}
