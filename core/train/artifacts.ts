/** What a training run uploads to a server, and what is downloaded from it. */
import fs from 'node:fs';
import path from 'node:path';
import type { Source } from '../data/source.ts';
import { jsonText, requireRecord } from '../formats/json-file.ts';
import { attemptFiles, attemptsOf } from '../jobs/store/folder.ts';
import type { Artifacts, Destination, Upload } from '../launch/spec/artifacts.ts';
import { folderUploads, hashFile } from '../launch/transfer/upload.ts';
import { refusal } from '../system/errors.ts';
import { statIfPresent } from '../system/files.ts';
import { isOwnFile } from '../system/own-files.ts';
import {
  registerFetchedCheckpoints,
  checkpointFolder,
  verifiedState,
  savedSteps,
} from './run/checkpoints.ts';
import { parseTask, RUN_NAMES, RUN_OUTPUTS, runFiles, SOURCES_FORMAT } from './run/files.ts';

/** Named by content, so that a file which the server has is never sent again. */
async function dataUpload({ path: file }: Source): Promise<Upload> {
  if (!fs.existsSync(file))
    throw refusal('no-such-path', `${file} is gone.`, 'Put it back, and resume the run.');
  const sha256 = await hashFile(file);
  const name = path
    .basename(file)
    .replace(/[^\w.-]+/g, '_')
    .slice(-100);
  return { to: `data/${sha256.slice(0, 16)}-${name}`, file, sha256 };
}

async function textUploads(folder: string, { work, path: job, upload }: Destination): Promise<Upload[]> {
  const to = `${job}/${RUN_NAMES.sources}`;
  if (!upload) return [{ to, file: runFiles(folder).sources }];
  const sources = requireRecord(runFiles(folder).sources, SOURCES_FORMAT);
  const files: Upload[] = [];
  for (const source of [...sources.train, ...sources.val]) {
    const item = await dataUpload(source);
    source.path = `${work}/${item.to}`;
    files.push(item);
  }
  return [...files, { to, text: jsonText({ version: SOURCES_FORMAT.version, ...sources }) }];
}

/** The run's files in `inner`, without any that the user has put there. */
function ownUploads(folder: string, inner: string, job: string): Upload[] {
  const to = path.posix.join(job, ...path.relative(folder, inner).split(path.sep));
  const isOwn = (item: Upload) =>
    isOwnFile(folder, path.posix.relative(job, item.to).split('/'), RUN_OUTPUTS);
  return folderUploads(inner, to).filter(isOwn);
}

/** What the run has reached, so that it can go on although the server's copy was deleted. */
function progressUploads(folder: string, job: string): Upload[] {
  const placeOf = (file: string) => `${job}/${path.relative(folder, file).split(path.sep).join('/')}`;
  const { corpus, method, summary, tasks } = runFiles(folder);
  const metrics = attemptsOf(folder).map((attempt) => attemptFiles(folder, attempt).metrics);
  return [
    ...[corpus, method, summary, tasks, ...metrics].flatMap((file) =>
      statIfPresent(file)?.size ? { to: placeOf(file), file } : [],
    ),
    ...savedSteps(folder)
      .map((step) => checkpointFolder(folder, step))
      .flatMap((checkpoint) => ownUploads(folder, checkpoint, job)),
  ];
}

export const runArtifacts: Artifacts = {
  inputs: async (folder, destination) => [
    ...(await textUploads(folder, destination)),
    ...ownUploads(folder, runFiles(folder).init, destination.path),
    ...progressUploads(folder, destination.path),
  ],
  forDependents: progressUploads,
  files: RUN_OUTPUTS,
  results: [RUN_NAMES.corpus, RUN_NAMES.method, RUN_NAMES.metrics, RUN_NAMES.summary, RUN_NAMES.scores],
  snapshots: {
    folder: RUN_NAMES.checkpoints,
    pattern: /^step-\d+$/,
    isWhole: (checkpoint) => verifiedState(checkpoint) !== null,
    afterDownload: (folder) => registerFetchedCheckpoints(folder, parseTask(folder).settings.keep),
  },
};
