/** Reads the workspace's own finished runs, its imported ones, and the branches of its sweeps, as a source of rows. */
import fs from 'node:fs';
import type { Fields } from '../../formats/tables/json-layouts.ts';
import { ReadWarnings } from '../../formats/tables/warnings.ts';
import { jobFiles } from '../../jobs/store/folder.ts';
import { jobRegistry } from '../../jobs/store/registry.ts';
import { IMPORT_KIND } from '../../metrics/job-series.ts';
import { openStore } from '../../metrics/store/store.ts';
import { listSweeps, sweepReport } from '../../sweep/results/report.ts';
import { branchRecord } from '../../sweep/results/branch-records.ts';
import { toProblem } from '../../system/errors.ts';
import { machineName } from '../../system/processes.ts';
import { runLister } from '../../train/catalog.ts';
import { runFiles } from '../../train/run/files.ts';
import { readSummary } from '../../train/worker/summary.ts';
import { FileReader } from './read-file.ts';
import { fileReport, type ShardResult } from './read-shard.ts';
import { RowWriter, type SpoolJob } from './rows.ts';

/** The finished branches of every sweep that can be read, by the folders of their jobs. */
function branches(): Map<string, Fields> {
  const found = new Map<string, Fields>();
  for (const sweep of listSweeps())
    for (const branch of sweep.problem ? [] : sweepReport(sweep).branches) {
      const { state, checkpoint, ...record } = branchRecord(branch);
      if (state === 'done' && branch.job)
        found.set(branch.job.folder, { ...record, checkpoint, sweep: sweep.name });
    }
  return found;
}

/** Its hyperparameters, and the last value of each series. */
function importedRecord(folder: string): Fields {
  const { series, settings } = openStore(jobFiles(folder).importedSeries).describe();
  const finals = series.flatMap(({ name, last }) => (Number.isFinite(last) ? [[name, last] as const] : []));
  return { settings: Object.fromEntries(settings), final: Object.fromEntries(finals) };
}

/** Whether the workspace still links to the run, but its folder cannot be reached, as on a drive that is not mounted. */
export const isRunAbsent = (id: string): boolean =>
  !jobRegistry.byId(id) && fs.existsSync(`${jobRegistry.home(id)}.link.json`);

export function readOwnRuns(label: string, job: SpoolJob): ShardResult {
  const [reader, writer, inSweeps] = [new FileReader(job.profile, {}), new RowWriter(job), branches()];
  const files = runLister()().flatMap(({ id, name, kind, folder, state, endedAt, remote, sweep }) => {
    const { summary } = runFiles(folder);
    const hasSummary = fs.existsSync(summary);
    const isImported = kind === IMPORT_KIND;
    // A segment of a sweep's trunk is not a finished model.
    if (state !== 'done' || !(sweep ? inSweeps.has(folder) : hasSummary || isImported)) return [];
    const location = { label: `${label}/${id}`, folders: [], stem: '', machineLevel: null };
    const warnings = new ReadWarnings();
    const run = {
      run_id: id,
      run_name: name,
      machine: remote?.server ?? (isImported ? 'imported' : machineName()),
      timestamp_utc: endedAt,
      workload: 'training',
    };
    let rows = 0;
    try {
      const results = isImported ? importedRecord(folder) : hasSummary && readSummary(folder);
      const record = { ...inSweeps.get(folder), ...results, ...run };
      const reading = reader.records('json', [record], warnings);
      rows = reading ? writer.write(location, reading) : 0;
    } catch (error) {
      warnings.problem(toProblem(error).message);
    }
    const file = hasSummary ? summary : folder;
    return fileReport({ ...location, file }, rows > 0 ? 'anneal' : null, rows, warnings);
  });
  return { spool: writer.finish(), files };
}
