/** Calls on training runs. */
import { z } from 'zod';
import type { InstallProgress } from '../../engine/install.ts';
import { forecastEngine, type EngineForecast } from '../../engine/select.ts';
import { deleteJob } from '../../jobs/control.ts';
import { isActive } from '../../jobs/job-state.ts';
import { requireJob, type JobEntry } from '../../jobs/registry.ts';
import { jobStatus } from '../../jobs/state.ts';
import { keepSupervisor } from '../../jobs/supervisor-client.ts';
import type { Contract, Handlers } from '../../rpc/protocol.ts';
import { COMMAND_KIND, RESULT_FILE } from '../../sweep/external/task.ts';
import { userPath } from '../../system/paths.ts';
import { runDetail, runLister, runRow, type RunDetail, type RunRow } from '../../train/catalog.ts';
import type { RunPlan } from '../../train/plan.ts';
import { RUN_OUTPUTS } from '../../train/run-files.ts';
import { runRequestSchema, type RunRequest } from '../../train/settings-schema.ts';
import { withDefaults } from '../../train/settings.ts';
import { resumeRun, startRun, type Planner } from '../../train/submit.ts';
import { absolute, byId, installConsent, nothing, pause, typed, type Services } from '../common.ts';
import { sidecarContract } from '../sidecar-contract.ts';

const WATCH_MS = 400;

export interface RunChanges {
  changed: RunRow[];
  removed: string[];
}

const queued = { output: typed<JobEntry>(), event: typed<InstallProgress>() };

export const runsContract = {
  'runs.plan': { input: runRequestSchema, output: typed<RunPlan & { forecast: EngineForecast }>() },
  'runs.start': { input: runRequestSchema.extend(installConsent), ...queued },
  'runs.resume': { input: z.object({ folder: z.string(), ...installConsent }), ...queued },
  'runs.delete': { input: byId, output: z.void() },
  /** Sends every run, and from then on what has changed. It never ends by itself. */
  'runs.watch': { input: nothing, output: z.void(), event: typed<RunChanges>() },
  'runs.get': { input: byId, output: typed<RunRow>() },
  'runs.detail': { input: byId, output: typed<RunDetail>() },
  'runs.series': sidecarContract.series,
  'runs.metricsCsv': sidecarContract.metricsCsv,
} satisfies Contract;

export function runsHandlers({ sidecars }: Services): Handlers<typeof runsContract> {
  const planner =
    (request: RunRequest, signal: AbortSignal): Planner =>
    (hardware) =>
      sidecars.reader('text')('plan', { request, hardware }, { signal });

  return {
    async 'runs.plan'(request, { signal }) {
      const forecast = await forecastEngine(withDefaults(request.settings));
      const { plan } = await planner(absolute(request), signal)(forecast.hardware);
      return { ...plan, forecast };
    },

    'runs.start'({ downloadMicromamba, ...given }, context) {
      const request = absolute(given);
      return startRun(request, planner(request, context.signal), { downloadMicromamba, ...context });
    },

    'runs.resume': ({ folder, downloadMicromamba }, context) =>
      resumeRun(userPath(folder), { downloadMicromamba, ...context }),

    'runs.delete'({ id }) {
      const entry = requireJob(id);
      return deleteJob(entry, jobStatus(entry).kind === COMMAND_KIND ? [RESULT_FILE] : RUN_OUTPUTS);
    },

    async 'runs.watch'(_, { signal, emit }) {
      const list = runLister();
      let sent: Map<string, RunRow> | undefined;
      do {
        const rows = new Map(list().map((row) => [row.id, row]));
        const differs = (row: RunRow, earlier = sent?.get(row.id)) =>
          row !== earlier && JSON.stringify(row) !== JSON.stringify(earlier);
        const changed = [...rows.values()].filter((row) => differs(row));
        const removed = [...(sent?.keys() ?? [])].filter((id) => !rows.has(id));
        if (!sent || changed.length + removed.length > 0) emit({ changed, removed });
        sent = rows;
        // Whoever starts or stops a job is told if the supervisor cannot run. The list must go on regardless.
        if ([...rows.values()].some(({ state }) => isActive(state))) await keepSupervisor().catch(() => {});
      } while (await pause(WATCH_MS, signal));
    },

    'runs.get': ({ id }) => runRow(requireJob(id)),
    'runs.detail': ({ id }) => runDetail(requireJob(id)),
    'runs.series': (input, { signal }) => sidecars.reader('metrics')('series', input, { signal }),
    'runs.metricsCsv': (input, { signal }) => sidecars.reader('metrics')('metricsCsv', input, { signal }),
  };
}
