/** Tells other tools' logs by their file names. */
import { hparamsReader } from './hparams-yaml.ts';
import type { LogReader } from './reader.ts';
import { stepTableReader } from './step-table.ts';
import { tensorboardReader } from './tensorboard.ts';
import { trainerStateReader } from './trainer-state.ts';

const READERS = new Map<string, LogReader>([
  ['metrics.csv', stepTableReader],
  ['trainer_state.json', trainerStateReader],
  ['hparams.yaml', hparamsReader],
]);

/** For `find -name`. They match every name that has a reader. */
export const LOG_FILE_GLOBS: string[] = ['*tfevents*', ...READERS.keys()];

/** Hidden files are the copies that macOS and rsync make, and the profiler's placeholder has no events. */
const isEventFile = (name: string) =>
  name.includes('tfevents') && !/^\.|\.(profile-empty|gz|zip|zst|tar|tgz|crc|csv|json|lock)$/.test(name);

export function readerOf(fileName: string): LogReader | undefined {
  return READERS.get(fileName) ?? (isEventFile(fileName) ? tensorboardReader : undefined);
}
