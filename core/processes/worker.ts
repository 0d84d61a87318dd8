/** The entry point of a worker: `worker.mjs JOB_FOLDER ATTEMPT`. */
import { runAttempt } from '../jobs/attempt.ts';
import { COMMAND_KIND } from '../sweep/external/task.ts';
import { runCommand } from '../sweep/external/work.ts';
import { TRAIN_KIND } from '../train/run-files.ts';
import { train } from '../train/trainer.ts';

const [folder, attempt] = process.argv.slice(2);
// Not a top-level await: the portable engine is loaded later, from a chunk that may import this one.
void runAttempt(folder, Number(attempt), { [TRAIN_KIND]: train, [COMMAND_KIND]: runCommand }).then((status) =>
  process.exit(status),
);
