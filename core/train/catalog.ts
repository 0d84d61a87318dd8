/** Lists runs and their checkpoints, as the window and the terminal show them. */
import { z } from 'zod';
import type { EngineName } from '../engines/interface/names.ts';
import { readIfIntact } from '../formats/json-file.ts';
import { annotated, type AnnotatedJob } from '../jobs/store/annotations.ts';
import { jobFiles, readSpec } from '../jobs/store/folder.ts';
import { readProgress } from '../jobs/store/log.ts';
import { listJobs, type JobEntry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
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

/** What the list needs of the task of a launched command, an imported run, or a sweep's job with another trainer. */
const givenSchema = z.object({
  argv: z.array(z.string()).optional(),
  values: z.record(z.string(), z.union([z.string(), z.number(), z.array(z.number())])).optional(),
  phase: z.string().optional(),
  place: z.string().optional(),
});

export interface RunRow extends AnnotatedJob {
  /** Null if the job runs another trainer, or if its folder is damaged; `problem` then says how. */
  task: TrainTask | null;
  engine: EngineName | null;
  progress: RunProgress | null;
  latestCheckpoint: string | null;
  /** A launched command's. */
  argv?: string[];
  /** The values of the placeholders in a sweep's command. */
  variables?: Map<string, string | number | number[]>;
  /** The end of an imported run's path, which tells it from others of its name. */
  place?: string;
  /** Changes when a job that has ended gets other series: by an import, or a pattern for its log. */
  seriesStamp: string;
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

const changedAt = (...files: string[]) => files.map((file) => statIfPresent(file)?.mtimeMs).join();

function seriesStampOf(folder: string): string {
  const { patterns, importedSeries } = jobFiles(folder);
  return changedAt(patterns, importedSeries);
}

function givenTo(folder: string): Pick<RunRow, 'argv' | 'variables' | 'place'> {
  const { argv, values, phase, place } = givenSchema.safeParse(readSpec(folder).task).data ?? {};
  return {
    argv,
    place,
    variables: values && new Map(Object.entries({ ...(phase && { phase }), ...values })),
  };
}

export function runRow(entry: JobEntry): RunRow {
  const status = { seriesStamp: seriesStampOf(entry.folder), ...annotated(jobStatus(entry)) };
  const bare = { ...status, task: null, engine: null, progress: null, latestCheckpoint: null };
  try {
    if (status.kind !== TRAIN_KIND) return { ...bare, ...givenTo(entry.folder) };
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

/** Lists runs again and again, reading an ended one anew only when it is renamed, tagged, resumed, moved or given other series. */
export function runLister(): () => RunRow[] {
  let known = new Map<string, { fingerprint: string; row: RunRow }>();
  return () => {
    const current = listJobs().map((entry) => {
      const { label, annotations, attempts } = jobFiles(entry.folder);
      const fingerprint = [entry.folder, changedAt(label, annotations, attempts)].join();
      const earlier = known.get(entry.id);
      // Anneal's trainer has no series but its own, which saves two looks at the disk for each of its runs.
      const isUnchanged =
        earlier?.row.endedAt &&
        earlier.fingerprint === fingerprint &&
        (earlier.row.task !== null || earlier.row.seriesStamp === seriesStampOf(entry.folder));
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
