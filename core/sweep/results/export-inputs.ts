/** The files from which a sweep's results are made. An export replaces none of them unless it is told to. */
import path from 'node:path';
import { readRecord } from '../../formats/json-file.ts';
import { jobFiles } from '../../jobs/store/folder.ts';
import { jobSources } from '../../metrics/job-series.ts';
import { listFolder } from '../../system/files.ts';
import { runFiles, SOURCES_FORMAT } from '../../train/run/files.ts';
import { isMetricSource } from '../external/check.ts';
import { filesUnder, findFiles } from '../external/find-files.ts';
import { COMMAND_OUTPUTS, parseCommandTask, resolveTask } from '../external/task.ts';
import type { CommandTrainer } from '../external/trainer.ts';
import { SOURCES_INPUT } from '../inputs.ts';
import { sweepFiles } from '../record.ts';
import { unlessDamaged } from '../trainer-files.ts';
import type { SweepReport } from './report.ts';
import { allJobs } from './summary.ts';

/** Not the whole folder, where an earlier export may lie. */
function filesOfJob(folder: string): string[] {
  const outputs = COMMAND_OUTPUTS.map((name) => path.join(folder, name));
  return [...Object.values(jobFiles(folder)), ...Object.values(runFiles(folder)), ...outputs];
}

function textFiles(list: string): string[] {
  const sources = readRecord(list, SOURCES_FORMAT);
  return [...(sources?.train ?? []), ...(sources?.val ?? [])].map((source) => source.path);
}

/** The logs and tables that a decay's or a stage's values are read from, by the keys that it ran with and by the present ones. */
function trainerFiles(folder: string, present: CommandTrainer): string[] {
  const task = parseCommandTask(folder);
  const { values, cwd } = resolveTask(folder, { ...task, values: { ...present.variables, ...task.values } });
  const tables = [task.trainer, present]
    .flatMap(({ loss, params, tokens }) => [loss, params, tokens])
    .flatMap((source) =>
      isMetricSource(source) && 'csv' in source ? findFiles(source.csv, values, cwd) : [],
    );
  const logs = jobSources(folder).map(({ file }) => file);
  return [...logs, ...tables.map((found) => found.path), values.checkpoint as string];
}

export function exportInputs(report: SweepReport): string[] {
  const { folder, record, branches } = report;
  const { trainer, file, tasks = [] } = record;
  const { record: recordFile, inputs, predictions } = sweepFiles(folder);
  const runs = branches.flatMap((branch) => [branch, ...branch.stages]);
  const jobs = allJobs(report).flatMap((job) => filesOfJob(job.folder));
  const checkpoints = runs.flatMap(({ checkpoint }) => checkpoint ?? []);
  const read =
    'own' in trainer
      ? listFolder(inputs)
          .filter((name) => SOURCES_INPUT.test(name))
          .flatMap((name) => unlessDamaged(() => textFiles(path.join(inputs, name))))
      : runs.flatMap(({ job }) =>
          job ? unlessDamaged(() => trainerFiles(job.folder, trainer.command)) : [],
        );
  return [
    recordFile,
    inputs,
    predictions,
    ...tasks,
    ...jobs,
    ...checkpoints,
    ...read,
    ...(file ? [file] : []),
  ].flatMap(filesUnder);
}
