/** What the two kinds of trainer have in common: a request becomes the jobs that are still to do. */
import path from 'node:path';
import type { NewJob } from '../jobs/store/create.ts';
import { hasJob } from '../jobs/store/folder.ts';
import { attemptState } from '../jobs/store/state.ts';
import { refusal, type AnnealError } from '../system/errors.ts';
import { abridge } from '../system/units.ts';
import type { SweepRequest } from './design/request.ts';
import type { Saved } from './external/saved.ts';
import type { Branch, SweepRecord } from './record.ts';

export interface Order {
  folder: string;
  record: SweepRecord;
  wanted: Branch[];
  only: SweepRequest['only'];
  /** For another trainer on servers: what each has said of its trunks' checkpoints, by trunk. */
  saved?: Map<string, Saved>;
}

export interface SweepJob extends NewJob {
  folder: string;
  /** What a dry run prints for it. */
  command: string[];
  /** The job that is in its folder now cannot serve, and is deleted first. */
  replaces?: boolean;
}

export interface Graph {
  /** Each after those that it needs. */
  jobs: SweepJob[];
  /** Branch checkpoints that are not there, and that nothing would make. */
  missing: MissingPoints[];
}

export interface MissingPoints {
  where: string;
  wanted: string[];
  present: string[];
}

/** With slashes on every system, so that a sweep can be copied between them. */
export const relativeFolder = (from: string, to: string): string =>
  path.relative(from, to).split(path.sep).join('/');

export const stateIn = (folder: string) => (hasJob(folder) ? attemptState(folder) : null);

export function missingCheckpoints(missing: MissingPoints[], hint: string): AnnealError {
  const lines = missing.slice(0, 10).map(({ where, wanted, present }) => {
    const there = present.length > 0 ? `It has ${abridge(present, 40)}.` : 'It has none.';
    return `${where} has no branch checkpoint ${abridge(wanted, 40)}. ${there}`;
  });
  if (missing.length > lines.length) lines.push(`${missing.length - lines.length} more trunks lack some.`);
  return refusal('no-branch-checkpoint', lines.join('\n'), hint);
}
