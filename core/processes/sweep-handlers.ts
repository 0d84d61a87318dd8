/** What a sidecar does for sweeps and scaling laws. */
import type { sweepSidecarContract } from '../api/sidecars/contract.ts';
import { hasJob, readSpec } from '../jobs/store/folder.ts';
import { MetricsReader } from '../metrics/log.ts';
import type { Handlers } from '../rpc/protocol.ts';
import { fitLaw } from '../scaling/fit.ts';
import { fitGroups } from '../scaling/groups.ts';
import { readPoints, describeTable } from '../scaling/points.ts';
import { refreshLogFolder } from '../sweep/external/log-folder.ts';
import { refreshResult } from '../sweep/external/result.ts';
import { stageTrainer } from '../sweep/placeholders.ts';
import { proposeAndStore } from '../sweep/next/propose.ts';
import { planSweep } from '../sweep/plan.ts';
import { requireSweep } from '../sweep/record.ts';
import { sweepCurves } from '../sweep/results/curves.ts';
import { loggedCurves } from '../sweep/results/job-logs.ts';
import { listSweeps, sweepReport } from '../sweep/results/report.ts';
import { unlessCancelled } from './serve-host.ts';

/** The metrics readers of the sweep that was last asked for, by folder and job id, so that each line is read once. */
let readers = new Map<string, MetricsReader>();

export const sweepHandlers: Handlers<typeof sweepSidecarContract> = {
  planSweep: ({ request, hardware, texts }, { signal }) =>
    unlessCancelled(signal, () => planSweep(request, hardware, texts)),
  listSweeps,
  sweepReport: ({ id }) => sweepReport(requireSweep(id)),

  sweepCurves({ id, series }) {
    const report = sweepReport(requireSweep(id));
    const { trainer } = report.record;
    if ('command' in trainer) return loggedCurves(report, trainer.command, series);
    const known = readers;
    readers = new Map();
    return sweepCurves(report, (folder) => {
      if (!hasJob(folder)) return [];
      const key = `${folder} ${readSpec(folder).id}`;
      const reader = known.get(key) ?? new MetricsReader(folder);
      readers.set(key, reader);
      return reader.catchUp().rows;
    });
  },

  refreshResults({ id }) {
    const { record, trunks, branches } = sweepReport(requireSweep(id));
    // On a server, the start has done this.
    if (!('command' in record.trainer) || record.remote) return;
    const {
      trainer: { command },
      stages = [],
    } = record;
    for (const job of trunks.flatMap(({ jobs }) => jobs))
      if (job.state === 'done') refreshLogFolder(job.folder, command);
    for (const branch of branches) {
      if (branch.job?.state === 'done') refreshLogFolder(branch.job.folder, command);
      if (branch.job?.state === 'done') refreshResult(branch.job.folder, command);
      for (const [index, { job }] of branch.stages.entries())
        if (job?.state === 'done') refreshResult(job.folder, stageTrainer(command, stages[index]));
    }
  },

  proposeRun: ({ id, compute }, { signal }) =>
    unlessCancelled(signal, () => proposeAndStore(sweepReport(requireSweep(id)), compute)),

  surveyTable: ({ file }) => describeTable(file),
  readPoints: ({ file, ...choice }) => readPoints(file, choice),
  fitLaw: ({ points }, { signal }) => unlessCancelled(signal, () => fitLaw(points)),
  fitGroups: ({ points, groups }, { signal }) => unlessCancelled(signal, () => fitGroups(points, groups)),
};
