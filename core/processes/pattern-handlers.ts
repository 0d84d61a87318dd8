/** What a sidecar does for the patterns that read series from a job's log. */
import type { patternsContract } from '../api/sidecars/patterns.ts';
import { readSpec } from '../jobs/store/folder.ts';
import { requireJob } from '../jobs/store/registry.ts';
import { IMPORT_KIND } from '../metrics/job-series.ts';
import { jobPatterns, previewPatterns } from '../metrics/patterns/preview.ts';
import { writePatterns } from '../metrics/patterns/sources.ts';
import type { Handlers } from '../rpc/protocol.ts';
import { refusal } from '../system/errors.ts';
import { TRAIN_KIND } from '../train/run/files.ts';
import { unlessCancelled } from './serve-host.ts';

const WITHOUT_PATTERNS = new Map([
  [IMPORT_KIND, 'An imported run has no log for a pattern to read.'],
  [TRAIN_KIND, "Anneal's trainer records all that it prints as series."],
]);

function folderOf(id: string): string {
  const { folder } = requireJob(id);
  const reason = WITHOUT_PATTERNS.get(readSpec(folder).kind);
  if (reason) throw refusal('no-patterns', reason, 'Patterns are for a job that runs a command of yours.');
  return folder;
}

export const patternHandlers: Handlers<typeof patternsContract> = {
  'patterns.get': ({ id }) => jobPatterns(folderOf(id)),

  'patterns.preview': ({ id, patterns }, { signal }) =>
    unlessCancelled(signal, () => previewPatterns(folderOf(id), patterns)),

  'patterns.save'({ id, patterns }) {
    const folder = folderOf(id);
    const preview = previewPatterns(folder, patterns);
    writePatterns(folder, patterns);
    return preview;
  },
};
