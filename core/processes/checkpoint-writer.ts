/** The entry point of a thread that saves one checkpoint. */
import { parentPort, workerData } from 'node:worker_threads';
import { toProblem } from '../system/errors.ts';
import { saveInProcess, type SaveReply, type SaveRequest } from '../train/worker/saver.ts';

void saveInProcess(workerData as SaveRequest)
  .then(
    (saved): SaveReply => ({ saved }),
    (error: unknown): SaveReply => ({ problem: toProblem(error) }),
  )
  .then((answer) => parentPort?.postMessage(answer));
