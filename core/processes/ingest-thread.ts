/** The entry point of a thread that reads a shard of an ingest's files. */
import { parentPort, workerData } from 'node:worker_threads';
import { readShard, type Shard } from '../benchmarks/collect/read-shard.ts';

parentPort?.postMessage(readShard(workerData as Shard));
