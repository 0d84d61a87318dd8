/** Deletes a sweep: its record, its inputs and its jobs go, and whatever else the user keeps in its folder stays. */
import path from 'node:path';
import { stillActiveError, type DeletionOptions } from '../jobs/deletion.ts';
import { killLeftoverProcesses } from '../jobs/program.ts';
import { hasJob, seriesCache } from '../jobs/store/folder.ts';
import { clearFolder, JOB_LOCKS, ownJobFiles, removeEmptied, surveyFolder } from '../jobs/store/own-files.ts';
import { OWNER_FILE, unmarkOwner } from '../jobs/store/owner.ts';
import { jobRegistry, type Entry } from '../jobs/store/registry.ts';
import { jobStatus } from '../jobs/store/state.ts';
import { WRITTEN_FILE, writtenInto } from '../jobs/store/written.ts';
import { LAUNCH_KIND } from '../launch/placement/submit.ts';
import { OUTPUT_FOLDER } from '../launch/spec/artifacts.ts';
import { listFolder, remove } from '../system/files.ts';
import { withLock } from '../system/lock.ts';
import type { OwnFiles, Survey } from '../system/own-files.ts';
import { RUN_OUTPUTS, TRAIN_KIND } from '../train/run/files.ts';
import { sweepOwnership } from './copies.ts';
import { COMMAND_KIND, COMMAND_OUTPUTS } from './external/task.ts';
import { INPUT_FILES } from './inputs.ts';
import {
  environmentFile,
  jobFolderTest,
  readSweepIfIntact,
  storageId,
  sweepFiles,
  sweepJobFolders,
  sweepRegistry,
} from './record.ts';
import { PREDICTION_FILE } from './stored-predictions.ts';

const nameOf = (key: keyof ReturnType<typeof sweepFiles>) => path.basename(sweepFiles('')[key]);
const LOCKS = [nameOf('lock')];

/** What a job of that kind writes; of any kind, if its spec is damaged. A command's output is the job's too. */
export function jobOutputs(kind: string): OwnFiles {
  const ofKind = { [TRAIN_KIND]: RUN_OUTPUTS, [COMMAND_KIND]: COMMAND_OUTPUTS, [LAUNCH_KIND]: [] }[kind];
  const output = { folder: OUTPUT_FOLDER, holds: (out: string) => writtenInto(out, [path.dirname(out)]) };
  const outputs = [...(ofKind ?? [...RUN_OUTPUTS, ...COMMAND_OUTPUTS]), WRITTEN_FILE];
  // Anneal's trainer writes no output folder, so one in a run is the user's.
  return kind === TRAIN_KIND || !ofKind ? outputs : [...outputs, output];
}

/** Without the record, which goes last, so that a deletion that is cut short can be repeated. */
function sweepContents(folder: string): OwnFiles {
  const record = readSweepIfIntact(folder);
  const isJobFolder = jobFolderTest(folder);
  const jobs = sweepJobFolders(folder);
  const { trunks, branches } = sweepFiles(folder);
  const sweepsKind = record && ('command' in record.trainer ? COMMAND_KIND : TRAIN_KIND);

  function jobsIn(parent: string): OwnFiles {
    return listFolder(parent).flatMap((name) => {
      const inner = path.join(parent, name);
      if (isJobFolder(inner)) {
        const kind = sweepsKind ?? jobStatus({ id: name, folder: inner }).kind;
        return { folder: name, holds: [...ownJobFiles(jobOutputs(kind)), ...JOB_LOCKS] };
      }
      // The `{out}` of a trunk, which its jobs share.
      const writers = jobs.filter((job) => job.startsWith(`${inner}_to_`));
      const isOut =
        parent === trunks && (writers.length > 0 || record?.trunks.some((trunk) => trunk.name === name));
      return isOut ? { folder: name, holds: (out: string) => writtenInto(out, writers) } : [];
    });
  }
  return [
    { folder: nameOf('inputs'), holds: INPUT_FILES },
    { folder: nameOf('trunks'), holds: [WRITTEN_FILE, ...jobsIn(trunks)] },
    { folder: nameOf('branches'), holds: jobsIn(branches) },
    { folder: nameOf('predictions'), holds: [PREDICTION_FILE] },
  ];
}

const RECORDS = [nameOf('record'), OWNER_FILE];

export const surveySweep = (folder: string): Survey =>
  surveyFolder(folder, [...sweepContents(folder), ...RECORDS], LOCKS);

/** Returns the paths that stay. */
export async function deleteSweep(
  { id, folder }: Entry,
  { forget, first }: DeletionOptions = {},
): Promise<string[]> {
  const kept = await withLock(sweepFiles(folder).lock, async () => {
    const entryAt = jobRegistry.locator();
    const jobs = sweepJobFolders(folder).map((job) => {
      return { ...jobStatus({ id: path.basename(job), folder: job }), entry: entryAt(job) };
    });
    const active = jobs.find(
      ({ entry, state }) =>
        state === 'running' || (entry && state === 'queued') || (state === 'unreachable' && !forget),
    );
    if (active) throw stillActiveError('The sweep', active.state);
    for (const job of jobs) killLeftoverProcesses(job.folder);
    await first?.();

    // A copy that has never been started names the original's environment, unless the workspace was copied too.
    const record = readSweepIfIntact(folder);
    if (sweepOwnership(folder) !== 'copy' || folder === sweepRegistry.home(id))
      remove(environmentFile(record ? storageId(record) : id));

    const contents = sweepContents(folder);
    for (const job of jobs) unmarkOwner(job.folder);
    clearFolder(folder, contents, LOCKS);
    for (const { entry, folder: job } of jobs) {
      if (!entry || hasJob(job)) continue;
      jobRegistry.unregister(entry.id);
      remove(seriesCache(entry.id));
    }
    return clearFolder(folder, [...contents, ...RECORDS], LOCKS);
  });
  removeEmptied(folder, LOCKS);
  sweepRegistry.unregister(id);
  return kept;
}
