/** The entry point of a worker: `worker.mjs JOB_FOLDER ATTEMPT`, or for one question `worker.mjs --ask NAME <QUESTION`. */
import { json } from 'node:stream/consumers';
import { runWeightJob } from '../api/sidecars/weights-job.ts';
import type { EngineChoice } from '../engines/interface/choice.ts';
import { ENGINES } from '../engines/registry.ts';
import { runAttempt, type Attempt } from '../jobs/attempt.ts';
import type { QueryResult } from '../launch/transfer/query.ts';
import { checkLoss } from '../metrics/alerts/loss.ts';
import { jobSources, readSeriesOnce } from '../metrics/job-series.ts';
import { findCheckpointStatus } from '../sweep/external/checkpoints.ts';
import { rereadOnServer } from '../sweep/external/result.ts';
import { COMMAND_KIND } from '../sweep/external/task.ts';
import { runExternalTrainer } from '../sweep/external/worker.ts';
import { holdAppCopy } from '../system/app-copy.ts';
import { toProblem } from '../system/errors.ts';
import { describeRemoteText } from '../train/plan.ts';
import { TRAIN_KIND } from '../train/run/files.ts';
import { compareWithCpu } from '../train/worker/self-check.ts';
import { train } from '../train/worker/trainer.ts';

const ANSWERS: Record<string, (question: never) => unknown> = {
  text: describeRemoteText,
  saved: findCheckpointStatus,
  results: rereadOnServer,
  probe: (choice: EngineChoice) => ENGINES[choice.name].probe(choice),
  adapters: async () => (await import('../engines/webgpu/adapter.ts')).listAdapters(),
  check: compareWithCpu,
};

async function answer(name: string): Promise<QueryResult> {
  try {
    return { value: await ANSWERS[name]((await json(process.stdin)) as never) };
  } catch (error) {
    return { problem: toProblem(error) };
  }
}

/** Before the exit record, so that whoever reads that finds the alerts. For a job on a server, the supervisor does it. */
function lastAlerts({ folder, number }: Attempt): void {
  if (process.env.ANNEAL_ON_SERVER) return;
  try {
    readSeriesOnce(jobSources(folder), (store) => checkLoss(folder, number, store.describe().series));
  } catch {
    // Series that cannot be read are reported to whoever opens them, and fail no job.
  }
}

holdAppCopy();
const [first, second] = process.argv.slice(2);
// Not a top-level await: the portable engine is loaded later, from a chunk that may import this one.
if (first === '--ask')
  void answer(second).then((said) => process.stdout.write(JSON.stringify(said), () => process.exit()));
else {
  const work = {
    [TRAIN_KIND]: train,
    [COMMAND_KIND]: (attempt: Attempt) => runExternalTrainer(attempt).finally(() => lastAlerts(attempt)),
    study: runWeightJob,
    pack: runWeightJob,
  };
  void runAttempt(first, Number(second), work).then((status) => process.exit(status));
}
