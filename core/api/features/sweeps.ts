/** The calls that plan, start, show and manage sweeps. */
import { z } from 'zod';
import { byId } from '../../jobs/store/folder.ts';
import { isActive } from '../../jobs/store/job-state.ts';
import type { Entry } from '../../jobs/store/registry.ts';
import { keepSupervisorAlive } from '../../jobs/supervisor/client.ts';
import { typed, type Contract, type Handlers } from '../../rpc/protocol.ts';
import { openSweep, renameSweep, stopSweep } from '../../sweep/control.ts';
import { QUESTION_IDS } from '../../sweep/design/questions.ts';
import { sweepRequestSchema, type SweepRequest } from '../../sweep/design/schema.ts';
import { openSweepFile, type OpenedFile } from '../../sweep/dropped-file.ts';
import { saveExample } from '../../sweep/examples.ts';
import type { SweepPlanner } from '../../sweep/prepare.ts';
import { requireSweep } from '../../sweep/record.ts';
import type { SweepReport } from '../../sweep/results/report.ts';
import { dryRun, startSweep, type DryRun, type StartedSweep } from '../../sweep/start.ts';
import { userPath } from '../../system/paths.ts';
import type { StartEvent } from '../../train/submit.ts';
import { sidecarContract } from '../sidecars/contract.ts';
import {
  withAbsolutePaths,
  interactiveInput,
  requireValidName,
  installConsent,
  nonInteractive,
  type Services,
} from './common.ts';

export const sweepsContract = {
  'sweeps.readFile': {
    input: z.object({ file: z.string(), isTextRemote: z.boolean().optional() }),
    output: typed<SweepRequest>(),
  },
  /** As `readFile`, with what became of an upload's relative paths. They start at `folder`, if it is given. */
  'sweeps.openFile': {
    input: z.object({ file: z.string(), folder: z.string().optional() }),
    output: typed<OpenedFile>(),
  },
  /** Saves the text of a question's example into the workspace, and returns the request that answers it. */
  'sweeps.example': { input: z.object({ question: z.enum(QUESTION_IDS) }), output: typed<SweepRequest>() },
  /** What starting would do. */
  'sweeps.plan': { input: sweepRequestSchema, output: typed<DryRun>() },
  /** Starts a sweep, or adds to and resumes the one in `out`. */
  'sweeps.start': {
    input: sweepRequestSchema.extend({
      ...installConsent,
      ...interactiveInput,
      adoptEnvironment: z.boolean().default(false),
    }),
    output: typed<StartedSweep>(),
    event: typed<StartEvent>(),
  },
  'sweeps.open': { input: z.object({ folder: z.string() }), output: typed<Entry>() },
  'sweeps.list': sidecarContract.listSweeps,
  'sweeps.get': { input: byId, output: typed<SweepReport>() },
  'sweeps.curves': sidecarContract.sweepCurves,
  /** The run to make for a compute budget. Its prediction is stored. */
  'sweeps.next': sidecarContract.proposeRun,
  'sweeps.stop': { input: byId.extend({ force: z.boolean().default(false) }), output: z.void() },
  'sweeps.rename': { input: byId.extend({ name: z.string() }), output: z.void() },
} satisfies Contract;

export function sweepsHandlers({ sidecars }: Services): Handlers<typeof sweepsContract> {
  const planner =
    (signal: AbortSignal): SweepPlanner =>
    (request, hardware, texts) =>
      sidecars.reader('text')('planSweep', { request, hardware, texts }, { signal });
  const metrics = () => sidecars.reader('metrics');

  return {
    'sweeps.readFile': ({ file, isTextRemote }) =>
      openSweepFile(userPath(file), undefined, isTextRemote).request,
    'sweeps.openFile': ({ file, folder }) =>
      openSweepFile(userPath(file), folder === undefined ? undefined : userPath(folder)),

    'sweeps.example': ({ question }) => saveExample(question),

    'sweeps.plan': (request, { signal }) =>
      dryRun(withAbsolutePaths(request), planner(signal), nonInteractive(signal)),

    async 'sweeps.start'({ downloadMicromamba, adoptEnvironment, attended, ...request }, context) {
      const options = { downloadMicromamba, adoptEnvironment, attended, ...context };
      const started = await startSweep(withAbsolutePaths(request), planner(context.signal), options);
      await metrics()('refreshResults', { id: started.id });
      return started;
    },

    'sweeps.open': ({ folder }) => openSweep(userPath(folder)),

    async 'sweeps.list'(input, { signal }) {
      const sweeps = await metrics()('listSweeps', input, { signal });
      if (sweeps.some(({ state }) => isActive(state))) await keepSupervisorAlive();
      return sweeps;
    },

    async 'sweeps.get'(input, { signal }) {
      const report = await metrics()('sweepReport', input, { signal });
      if (isActive(report.state)) await keepSupervisorAlive();
      return report;
    },

    'sweeps.curves': (input, { signal }) => metrics()('sweepCurves', input, { signal }),
    'sweeps.next': (input, { signal }) => sidecars.reader('fits')('proposeRun', input, { signal }),
    'sweeps.stop': ({ id, force }) => stopSweep(requireSweep(id), force),
    'sweeps.rename': ({ id, name }) => renameSweep(requireSweep(id), requireValidName(name)),
  };
}
