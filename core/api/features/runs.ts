/** Calls on training runs. */
import { once } from 'node:events';
import { z } from 'zod';
import type { EnginePreview } from '../../engines/select.ts';
import { byId } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import { requireJob, type JobEntry } from '../../jobs/store/registry.ts';
import { keepSupervisorAlive } from '../../jobs/supervisor/client.ts';
import { noInput, typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { userPath } from '../../system/paths.ts';
import { runDetail, runLister, runRow, type RunDetail, type RunRow } from '../../train/catalog.ts';
import type { RunPlan } from '../../train/plan.ts';
import { withHeldCheckpoint } from '../../train/run/hold.ts';
import { tokenCountOf, tokenizerHashOf } from '../../train/run/tokens.ts';
import { runRequestSchema, type RunRequest } from '../../train/settings/schema.ts';
import {
  previewRun,
  resumeRun,
  startRun,
  type Planner,
  type StartedRun,
  type StartEvent,
} from '../../train/submit.ts';
import {
  presentViewSchema,
  runViewSchema,
  viewIdSchema,
  type PresentView,
} from '../../workspace/run-view.ts';
import {
  addView,
  changeView,
  deleteView,
  listViews,
  readPresentView,
  writePresentView,
  type SavedView,
  type SavedViews,
} from '../../workspace/saved-views.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import {
  withAbsolutePaths,
  interactiveInput,
  installConsent,
  pause,
  nonInteractive,
  requireValidName,
  type Services,
} from './common.ts';

const WATCH_MS = 400;

export interface RunChanges {
  changed: RunRow[];
  removed: string[];
}

const queued = { output: typed<JobEntry>(), event: typed<StartEvent>() };

export const runsContract = {
  'runs.plan': { input: runRequestSchema, output: typed<RunPlan & { forecast: EnginePreview }>() },
  'runs.start': {
    input: runRequestSchema.extend({ ...installConsent, ...interactiveInput }),
    ...queued,
    output: typed<StartedRun>(),
  },
  /** Sends the checkpoint that a path leads to, and keeps its run from rotating it out until the call is cancelled. */
  'runs.hold': { input: z.object({ checkpoint: z.string() }), output: z.void(), event: z.string() },
  'runs.resume': { input: z.object({ folder: z.string(), ...installConsent }), ...queued },
  /** Sends every run, and from then on what has changed. It never ends by itself. */
  'runs.watch': { input: noInput, output: z.void(), event: typed<RunChanges>() },
  /** For a host whose window is about to open: it reads the runs, and readies their charts, while that loads. */
  'runs.prepare': { input: noInput, output: z.void() },
  'runs.get': { input: byId, output: typed<RunRow>() },
  'runs.detail': { input: byId, output: typed<RunDetail>() },
  /** For runs of Anneal's own trainer: what decides whether their tokens can be compared. Each is null if it is not known. */
  'runs.tokens': {
    input: z.object({ ids: z.array(byId.shape.id) }),
    output: typed<Map<string, { tokenizerHash: string | null; startTokens: number | null }>>(),
  },
  'runs.series': sidecarContract.series,
  'runs.metricsCsv': sidecarContract.metricsCsv,
  'views.list': { input: noInput, output: typed<SavedViews>() },
  'views.add': { input: z.object({ name: z.string(), view: runViewSchema }), output: typed<SavedView>() },
  'views.change': {
    input: z.object({ id: viewIdSchema, name: z.string().optional(), view: runViewSchema.optional() }),
    output: typed<SavedView>(),
  },
  'views.delete': { input: z.object({ id: viewIdSchema }), output: z.void() },
  /** The view that the Runs screen was last left in, in any window. */
  'views.present': { input: noInput, output: typed<PresentView | null>() },
  'views.keep': { input: presentViewSchema, output: z.void() },
} satisfies Contract;

export function runsHandlers({ sidecars }: Services): Handlers<typeof runsContract> {
  const list = runLister();
  const planner =
    (request: RunRequest, signal: AbortSignal): Planner =>
    (hardware, text) =>
      sidecars.reader('text')('plan', { request, hardware, text }, { signal });

  return {
    async 'runs.plan'(given, { signal }) {
      const request = withAbsolutePaths(given);
      const { planned, forecast } = await previewRun(
        request,
        planner(request, signal),
        nonInteractive(signal),
      );
      return { ...planned.plan, forecast };
    },

    'runs.start'({ downloadMicromamba, attended, ...given }, context) {
      const request = withAbsolutePaths(given);
      const options = { downloadMicromamba, attended, ...context };
      const start = (held: RunRequest) => startRun(held, planner(held, context.signal), options);
      if (request.initFrom === undefined) return start(request);
      return withHeldCheckpoint(request.initFrom, (initFrom) => start({ ...request, initFrom }));
    },

    'runs.hold': ({ checkpoint }, { signal, emit }) =>
      withHeldCheckpoint(userPath(checkpoint), async (held) => {
        emit(held);
        if (!signal.aborted) await once(signal, 'abort');
      }),

    'runs.resume': ({ folder, downloadMicromamba }, context) =>
      resumeRun(userPath(folder), { downloadMicromamba, ...context }),

    async 'runs.watch'(_, { signal, emit }) {
      let sent: Map<string, RunRow> | undefined;
      do {
        const rows = new Map(list().map((row) => [row.id, row]));
        const differs = (row: RunRow, earlier = sent?.get(row.id)) =>
          !earlier || (row !== earlier && JSON.stringify(row) !== JSON.stringify(earlier));
        const changed = [...rows.values()].filter((row) => differs(row));
        const removed = [...(sent?.keys() ?? [])].filter((id) => !rows.has(id));
        if (!sent || changed.length + removed.length > 0) emit({ changed, removed });
        sent = rows;
        // Whoever starts or stops a job is told if the supervisor cannot run. The list must go on regardless.
        if ([...rows.values()].some(({ state }) => isActive(state)))
          await keepSupervisorAlive().catch(() => {});
      } while (await pause(WATCH_MS, signal));
    },

    'runs.prepare': () => void (list().length > 0 && sidecars.reader('metrics')),
    'runs.get': ({ id }) => runRow(requireJob(id)),
    'runs.detail': ({ id }) => runDetail(requireJob(id)),
    'runs.tokens': ({ ids }) =>
      new Map(
        ids
          .map(requireJob)
          .map(({ id, folder }) => [
            id,
            { tokenizerHash: tokenizerHashOf(folder), startTokens: tokenCountOf(folder).startTokens },
          ]),
      ),
    'runs.series': (input, { signal }) => sidecars.reader('metrics')('series', input, { signal }),
    'runs.metricsCsv': (input, { signal }) => sidecars.reader('metrics')('metricsCsv', input, { signal }),

    'views.list': listViews,
    'views.add': ({ name, view }) => addView(requireValidName(name), view),
    'views.change': ({ id, name, view }) =>
      changeView(id, { name: name === undefined ? name : requireValidName(name), view }),
    'views.delete': ({ id }) => deleteView(id),
    'views.present': readPresentView,
    'views.keep': writePresentView,
  };
}
