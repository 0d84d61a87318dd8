/** Lists runs and their checkpoints, as the window and the terminal show them. */
import type { EngineName } from '../engines/interface/names.ts';
import { readIfIntact } from '../formats/json-file.ts';
import { jobFiles } from '../jobs/store/folder.ts';
import { readProgress } from '../jobs/store/log.ts';
import { listJobs, type JobEntry } from '../jobs/store/registry.ts';
import { jobStatus, type JobStatus } from '../jobs/store/state.ts';
import { AnnealError, toProblem } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { checkpointFolder, pointedCheckpoint, readState, savedSteps } from './run/checkpoints.ts';
import { CORPUS_FORMAT } from '../data/corpus-info.ts';
import {
  METHOD_FORMAT,
  parseTask,
  progressSchema,
  runFiles,
  TRAIN_KIND,
  type RunProgress,
  type TrainTask,
} from './run/files.ts';
import { readSummaryIfIntact, type Summary } from './worker/summary.ts';

export interface RunRow extends JobStatus {
  /** Null if the job runs another trainer, or if its folder is damaged; `problem` then says how. */
  task: TrainTask | null;
  engine: EngineName | null;
  progress: RunProgress | null;
  latestCheckpoint: string | null;
}

export interface CheckpointRow {
  step: number;
  folder: string;
  /** Null if it was saved between evaluations. */
  valLoss: number | null;
  best: boolean;
}

export interface RunDetail {
  /** Newest first. */
  checkpoints: CheckpointRow[];
  notes: string[];
  summary: Summary | null;
}

export function runRow(entry: JobEntry): RunRow {
  const status = jobStatus(entry);
  const bare = { ...status, task: null, engine: null, progress: null, latestCheckpoint: null };
  if (status.kind !== TRAIN_KIND) return bare;
  try {
    const task = parseTask(entry.folder);
    return {
      ...status,
      task,
      engine: task.engine.name,
      progress: readProgress(entry.folder, progressSchema),
      latestCheckpoint: pointedCheckpoint(entry.folder, 'latest'),
    };
  } catch (error) {
    return { ...bare, problem: status.problem ?? toProblem(error) };
  }
}

/** Lists runs again and again, reading an ended one anew only when it is renamed, resumed or moved. */
export function runLister(): () => RunRow[] {
  let known = new Map<string, { fingerprint: string; row: RunRow }>();
  return () => {
    const current = listJobs().map((entry) => {
      const { label, attempts } = jobFiles(entry.folder);
      const fingerprint = [
        entry.folder,
        statIfPresent(label)?.mtimeMs,
        statIfPresent(attempts)?.mtimeMs,
      ].join();
      const earlier = known.get(entry.id);
      const isUnchanged = earlier?.row.endedAt && earlier.fingerprint === fingerprint;
      return [entry.id, isUnchanged ? earlier : { fingerprint, row: runRow(entry) }] as const;
    });
    known = new Map(current);
    return current.map(([, { row }]) => row);
  };
}

function checkpointRows(run: string): CheckpointRow[] {
  const best = pointedCheckpoint(run, 'best');
  return savedSteps(run).flatMap((step) => {
    const folder = checkpointFolder(run, step);
    try {
      const last = readState(folder)?.last;
      return { step, folder, valLoss: last?.step === step ? last.loss : null, best: folder === best };
    } catch (error) {
      if (error instanceof AnnealError) return [];
      throw error;
    }
  });
}

export function runDetail({ folder }: JobEntry): RunDetail {
  const files = runFiles(folder);
  const damage: string[] = [];
  const onDamage = (sentence: string) => void damage.push(sentence);
  const summary = readSummaryIfIntact(folder, onDamage);
  const notes = summary?.notes ?? [
    ...parseTask(folder).notes,
    ...(readIfIntact(files.corpus, CORPUS_FORMAT, onDamage)?.notes ?? []),
    ...(readIfIntact(files.method, METHOD_FORMAT, onDamage)?.notes ?? []),
  ];
  return { checkpoints: checkpointRows(folder), notes: [...damage, ...notes], summary };
}
