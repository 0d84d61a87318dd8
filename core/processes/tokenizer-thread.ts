/** The entry point of a thread that works on the shards of a corpus, one after the other. */
import { parentPort, workerData } from 'node:worker_threads';
import { runTask, type ThreadReply, type ThreadSetup } from '../data/shard-threads.ts';
import { tokenizerFromJson } from '../data/tokenizers/tokenizer-file.ts';
import { toProblem } from '../system/errors.ts';

const { task, tokenizer: json, eos } = workerData as ThreadSetup;
const tokenizer = json && tokenizerFromJson(json);
const reply = (message: ThreadReply) => parentPort?.postMessage(message);

parentPort?.on('message', (request: unknown) => {
  try {
    reply({ result: runTask(task, request, { tokenizer, eos, report: (bytes) => reply({ bytes }) }) });
  } catch (error) {
    reply({ problem: toProblem(error) });
  }
});
