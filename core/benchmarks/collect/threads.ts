/** Reads the shares of a source side by side. */
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { appPath } from '../../system/paths.ts';
import { gather, type Gathered, type Share } from './gather.ts';

async function inThread(share: Share): Promise<Gathered> {
  const thread = new Worker(appPath('dist', 'node', 'ingest-thread.mjs'), { workerData: share });
  const [gathered] = (await once(thread, 'message')) as [Gathered];
  return gathered;
}

/** This thread reads the first, whose progress stands for all. None is still writing when this ends, even in a fault. */
export async function gatherAll(
  [own, ...others]: Share[],
  onProgress: (fraction: number) => void,
): Promise<Gathered[]> {
  const elsewhere = others.map(inThread);
  const all = [Promise.resolve().then(() => gather(own, onProgress)), ...elsewhere];
  await Promise.allSettled(all);
  return Promise.all(all);
}
