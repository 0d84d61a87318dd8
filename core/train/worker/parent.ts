/** What a part of a sweep takes over from the job before it. */
import path from 'node:path';
import { CORPUS_FORMAT, type CorpusInfo } from '../../data/corpus-info.ts';
import { readRecord } from '../../formats/json-file.ts';
import { refusal } from '../../system/errors.ts';
import { checkpointFolder, verifiedState, type SavedState } from '../run/checkpoints.ts';
import { runFiles, type TrainTask } from '../run/files.ts';
import { readSummary } from './summary.ts';

export const parentFolder = (folder: string, { part }: TrainTask): string | null =>
  part?.after ? path.resolve(folder, part.after.folder) : null;

export const parentCorpus = (parent: string | null): CorpusInfo | null =>
  parent === null ? null : readRecord(runFiles(parent).corpus, CORPUS_FORMAT);

export function parentCheckpoint(parent: string, step: number): { checkpoint: string; state: SavedState } {
  const checkpoint = checkpointFolder(parent, step);
  const state = verifiedState(checkpoint);
  if (state) return { checkpoint, state };
  throw refusal(
    'no-branch-checkpoint',
    `The checkpoint ${checkpoint}, which this job starts from, is missing, or does not match its checksums.`,
    `Delete the run in ${parent}{terminal: with \`anneal delete\`}, and start the sweep again: it trains that part anew.`,
  );
}

/** The checkpoint with which the job in `parent` has ended. */
export const finalCheckpoint = (parent: string): ReturnType<typeof parentCheckpoint> =>
  parentCheckpoint(parent, readSummary(parent).total_steps);
