/** Stores a job's tags and note in its folder, so that they go wherever the job goes. */
import fs from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { readIfIntact, writeRecord, type RecordFormat } from '../../formats/json-file.ts';
import { toProblem } from '../../system/errors.ts';
import { withLock } from '../../system/lock.ts';
import { workspacePath } from '../../system/paths.ts';
import { jobFiles, readName } from './folder.ts';
import type { JobEntry } from './registry.ts';
import type { JobStatus } from './state.ts';
import { changeAnnotations, type AnnotationChange, type Annotations } from './tags.ts';

const FORMAT: RecordFormat<Annotations> = {
  version: 1,
  schema: z.object({
    tags: z.array(z.string()).transform((tags) => [...new Set(tags)]),
    note: z.string(),
  }),
};
const NONE: Annotations = { tags: [], note: '' };

export interface AnnotatedJob extends JobStatus {
  annotations: Annotations;
}

/** Never throws: a job whose tags cannot be read is listed without them. */
export function annotated(job: JobStatus): AnnotatedJob {
  const file = jobFiles(job.folder).annotations;
  // Most jobs have none, and a list of them should not pay for an exception each.
  if (!fs.existsSync(file)) return { ...job, annotations: NONE };
  const damage = [...job.damage];
  const onDamage = (sentence: string) => damage.push(`${sentence} A new tag or note replaces it.`);
  try {
    const annotations = readIfIntact(file, FORMAT, onDamage) ?? NONE;
    return { ...job, annotations, damage };
  } catch (error) {
    return { ...job, annotations: NONE, damage: [...damage, toProblem(error).message] };
  }
}

/** If the change is refused for one job, no job changes. */
export function annotateJobs(jobs: JobEntry[], change: AnnotationChange): Promise<Annotations[]> {
  return withLock(workspacePath('.annotations.lock'), () => {
    const edits = jobs.map(({ id, folder }) => {
      const file = jobFiles(folder).annotations;
      const before = readIfIntact(file, FORMAT) ?? NONE;
      return { file, before, after: changeAnnotations(before, change, readName(folder) ?? id) };
    });
    for (const { file, before, after } of edits)
      if (!isDeepStrictEqual(before, after)) writeRecord(file, FORMAT, after);
    return edits.map(({ after }) => after);
  });
}
