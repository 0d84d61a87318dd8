/** A sweep runs as a graph of jobs. This is what the graphs of Anneal's trainer and of an external one share. */
import path from 'node:path';
import type { NewJob } from '../jobs/store/create.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { isActive } from '../jobs/store/job-state.ts';
import { attemptState } from '../jobs/store/state.ts';
import type { Branch, SweepRequest } from './design/schema.ts';
import type { SweepRecord } from './record.ts';

/** A sweep, and what is asked of it now. */
export interface GraphInput {
  folder: string;
  record: SweepRecord;
  wanted: Branch[];
  only: SweepRequest['only'];
}

export interface SweepJob extends NewJob {
  folder: string;
  stage: 'trunk' | 'decay' | 'stage' | 'scoring';
  /** What a dry run prints for it. */
  command: string[];
  /** The job that is in its folder now is outdated, and is deleted first. */
  replaces?: boolean;
}

/** What is still to do for one trunk and its branches. */
export interface TrunkGraph {
  /** Each after those that it needs. */
  jobs: SweepJob[];
  /** Names the branch checkpoints that are not there, and that no job would make. */
  missing?: string;
  /** The folders of the trunk's jobs that would be needed, and that have diverged. */
  diverged?: string[];
}

/** With slashes on every system, so that a sweep can be copied between them. */
export const relativeFolder = (from: string, to: string): string =>
  path.relative(from, to).split(path.sep).join('/');

export const jobStateIn = (folder: string) => (hasJob(folder) ? attemptState(folder) : null);
export const isJobDone = (folder: string): boolean => jobStateIn(folder)?.state === 'done';
export const isJobActive = (folder: string): boolean => isActive(jobStateIn(folder)?.state ?? 'stopped');
