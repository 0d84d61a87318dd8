/** The entry point of a thread that saves one checkpoint. */
import { parentPort, workerData } from 'node:worker_threads';
import { toProblem } from '../system/errors.ts';
import { saveHere, type Saved, type Saving } from '../train/worker/saver.ts';

void saveHere(workerData as Saving)
  .then(
    (saved): Saved => ({ saved }),
    (error: unknown): Saved => ({ problem: toProblem(error) }),
  )
  .then((answer) => parentPort?.postMessage(answer));
