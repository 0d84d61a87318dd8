/** Does the work on a corpus's shards in several threads, or with a count of 1 in this one. */
import { Worker } from 'node:worker_threads';
import { AnnealError, type Problem } from '../system/errors.ts';
import { SHARD_TASKS, type ShardContext } from './shards.ts';
import { wholeTokenizerJson } from './tokenizers/tokenizer-file.ts';

type Tasks = typeof SHARD_TASKS;
export type TaskName = keyof Tasks;
type Request<Name extends TaskName> = Parameters<Tasks[Name]>[0];
type Result<Name extends TaskName> = ReturnType<Tasks[Name]>;

export interface ThreadSetup {
  task: TaskName;
  tokenizer: object | null;
  eos: boolean;
}
export type ThreadReply = { bytes: number } | { result: unknown } | { problem: Problem };

/** A file's encoding is found before any of it is reported, and a stop must not wait for that. */
const TICK_MS = 250;
/** V8 would let each thread's young generation grow by another 100 MB, and be no faster. */
const resourceLimits = { maxYoungGenerationSizeMb: 48 };

export interface Pass<Name extends TaskName> extends Omit<ShardContext, 'report'> {
  task: Name;
  /** They are begun in this order. */
  requests: Request<Name>[];
  /** These two may throw to end the pass. */
  onProgress: (request: Request<Name>, bytes: number) => void;
  onResult: (request: Request<Name>, result: Result<Name>) => void;
}

export const runTask = (task: TaskName, request: unknown, context: ShardContext): unknown =>
  SHARD_TASKS[task](request as never, context);

/** When it has ended, well or not, no thread is still writing. */
export async function runPass<Name extends TaskName>(pass: Pass<Name>, count: number): Promise<void> {
  const { task, requests, tokenizer, eos, onProgress, onResult } = pass;
  if (count === 1 || requests.length === 0) {
    for (const request of requests) {
      const report = (bytes: number) => onProgress(request, bytes);
      onResult(request, runTask(task, request, { tokenizer, eos, report }) as Result<Name>);
    }
    return;
  }
  const workerData: ThreadSetup = { task, tokenizer: tokenizer && wholeTokenizerJson(tokenizer), eos };
  // A job keeps its own copy of the bundle, so the script is looked for beside this code.
  const script = new URL('tokenizer-thread.mjs', import.meta.url);
  const threads = requests.slice(0, count).map(() => new Worker(script, { workerData, resourceLimits }));
  const waiting = requests.values();
  const ticks: NodeJS.Timeout[] = [];

  const work = (thread: Worker) =>
    new Promise<void>((resolve, reject) => {
      let request: Request<Name>;
      let bytes = 0;
      const startNext = () => {
        const next = waiting.next();
        if (next.done) return resolve();
        [request, bytes] = [next.value, 0];
        thread.postMessage(request);
      };
      const take = (reply: ThreadReply) => {
        try {
          if ('problem' in reply) throw new AnnealError(reply.problem);
          if ('bytes' in reply) return onProgress(request, (bytes = reply.bytes));
          onResult(request, reply.result as Result<Name>);
          startNext();
        } catch (error) {
          thread.emit('error', error);
        }
      };
      thread.on('message', take).on('error', reject);
      startNext();
      ticks.push(setInterval(() => request && take({ bytes }), TICK_MS));
    });
  try {
    await Promise.all(threads.map(work));
  } finally {
    ticks.forEach(clearInterval);
    await Promise.all(threads.map((thread) => thread.terminate()));
  }
}
