/** Splits the files of a source into shards, and reads each in a thread of its own. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { appPath } from '../../system/paths.ts';
import { isVllmSweepRun } from './duplicates.ts';
import type { SourceFile } from './files.ts';
import { readShard, type Shard, type ShardResult } from './read-shard.ts';

/** With fewer files than this, a thread takes longer to start than it saves. */
const SMALLEST_SHARD = 1000;
/** The first thread reads about this many while the others start. */
const HEAD_START = 400;

/** The runs of a vLLM sweep and its summaries stay in one shard, so that their duplicates are noticed. */
export function splitIntoShards(files: SourceFile[], threads: number): SourceFile[][] {
  const count = Math.max(1, Math.min(threads, Math.floor(files.length / SMALLEST_SHARD)));
  const first = files.findIndex(({ stem }) => isVllmSweepRun(stem));
  const last = first < 0 ? -1 : files.findLastIndex(({ stem }) => stem === 'summary');
  const cuts = Array.from(
    { length: count },
    (_, shard) => shard && HEAD_START + Math.floor((shard * (files.length - HEAD_START)) / count),
  ).filter((cut) => cut <= first || cut > last);
  return cuts.map((cut, shard) => files.slice(cut, cuts.at(shard + 1)));
}

async function readInThread(shard: Shard): Promise<ShardResult> {
  const thread = new Worker(appPath('dist', 'node', 'ingest-thread.mjs'), { workerData: shard });
  return (await once(thread, 'message'))[0] as ShardResult;
}

/** This thread reads the first shard, whose progress stands for all. Even after an error, no thread is still writing. */
export async function readShards(
  [first, ...others]: Shard[],
  onProgress: (fraction: number) => void,
): Promise<ShardResult[]> {
  const all = [Promise.resolve().then(() => readShard(first, onProgress)), ...others.map(readInThread)];
  await Promise.allSettled(all);
  return Promise.all(all);
}
