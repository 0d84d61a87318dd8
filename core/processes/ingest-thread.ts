/** The entry point of a thread that reads a share of an ingest's files. */
import { parentPort, workerData } from 'node:worker_threads';
import { gather, type Share } from '../benchmarks/collect/gather.ts';

parentPort?.postMessage(gather(workerData as Share));
